// The cluster as a diagram: a card for each node, with the messages and the cuts between them.

import { find, html, refill, svg } from "./dom.js";
import { faultsAt, isUnderWay, nodesAt } from "./instant.js";
import { duration, seconds } from "./numbers.js";
import { chipOf } from "./sketches.js";

/** @import { Entry, Run } from "./run.js" */
/** @import { Moment } from "./steps.js" */
/** @typedef {[x: number, y: number]} Point */

const MOST_BARS = 8;
const MOST_WIRES = 60;
const MOST_NAMED = 6;

/**
 * How many nodes stand on the left: about half, and whole kinds of them if that is near enough.
 * @param {string[]} names
 */
function leftColumn(names) {
  const kinds = names.map((name) => name.replace(/-?\d+$/, ""));
  const off = (/** @type {number} */ at) => Math.abs(at - names.length / 2);
  const seams = [...kinds.keys()].filter(
    (at) => at > 0 && kinds[at] !== kinds[at - 1] && off(at) <= names.length / 6,
  );
  return seams.sort((one, other) => off(one) - off(other))[0] ?? Math.ceil(names.length / 2);
}

export class Cluster {
  /**
   * @param {Run} run
   * @param {boolean} isLive Whether nodes and messages can be poked.
   */
  constructor(run, isLive) {
    this.run = run;
    this.isLive = isLive;
    this.states = run.nodes.map(() => html("div"));
    this.cards = run.nodes.map((name, node) => {
      const title = html(isLive ? "button" : "b", { class: "name", "data-name": name }, name);
      return html("li", { class: "node", "data-node": node }, title, this.states[node]);
    });
    this.left = leftColumn(run.nodes);
    const columns = [this.cards.slice(0, this.left), this.cards.slice(this.left)];
    const lists = columns.map((cards) => html("ul", {}, ...cards));
    refill(find("#nodes", HTMLElement), lists, "data-name");
  }

  /**
   * @param {Moment} moment
   * @param {Entry[]} messages Those in flight.
   * @param {Entry | undefined} step What happens at this moment.
   */
  show(moment, messages, step) {
    const violations = this.run.violations.filter(
      (it) => it.index <= moment.index && (it === step || moment.time < it.until),
    );
    nodesAt(this.run, moment).forEach((state, node) => {
      this.states[node].replaceChildren(...this.#contents(state, moment.time));
      const { classList } = this.cards[node];
      classList.toggle("acting", step?.node === node);
      classList.toggle("troubled", state.troubles.length > 0);
      classList.toggle(
        "violating",
        violations.some((it) => it.nodes?.includes(node)),
      );
    });
    const taken =
      step?.kind === "received" || step?.kind === "lost" ? [this.run.entries[step.cause]] : [];
    const drawn = [...taken, ...messages].slice(0, MOST_WIRES);
    const tokens = drawn.map((sent) => this.#token(sent, moment, drawn.length <= MOST_NAMED));
    find("#wires", SVGElement).replaceChildren(...this.#cuts(moment), ...tokens);
  }

  /**
   * A clock is shown only when it is wrong.
   * @param {ReturnType<typeof nodesAt>[number]} state
   * @param {number} time
   */
  #contents({ troubles, bars, facts, wall, monotonic, rate }, time) {
    const clock = (/** @type {string} */ name, /** @type {number} */ reading, speed = 1) => {
      const lead = reading - time;
      const notes = [
        ...(lead === 0 ? [] : [`${duration(lead)} ${lead > 0 ? "ahead" : "behind"}`]),
        ...(speed === 1 ? [] : [`runs at ×${Number(speed.toPrecision(6))}`]),
      ];
      const words = [`${name} ${seconds(reading, this.run.decimals)}`, ...notes].join(", ");
      return notes.length > 0 ? [html("div", { class: "clock" }, words)] : [];
    };
    return [
      ...troubles.map((trouble) => html("span", { class: "chip fault" }, trouble)),
      ...bars
        .slice(0, MOST_BARS)
        .map((bar) => html("span", { class: `chip ${bar.kind}` }, bar.label)),
      ...(bars.length > MOST_BARS ? [`and ${bars.length - MOST_BARS} more`] : []),
      ...facts.map((fact) => chipOf(fact, { wall, monotonic })),
      ...(wall === monotonic
        ? clock("clocks", wall, rate)
        : [...clock("wall clock", wall), ...clock("monotonic", monotonic, rate)]),
    ];
  }

  /**
   * The curve from one card's inner edge to another's. The two ways of a link lie apart.
   * @param {number} from
   * @param {number} to
   */
  #wire(from, to) {
    const [start, end] = [from, to].map((node) => {
      const { offsetLeft, offsetTop, offsetWidth, offsetHeight } = this.cards[node];
      return [offsetLeft + (node < this.left ? offsetWidth : 0), offsetTop + offsetHeight / 2];
    });
    const middle = find("#board", HTMLElement).clientWidth / 2;
    const side = from < to ? 1 : -1;
    const isAcross = from < this.left !== to < this.left;
    const bend = [middle + 14 * side, (start[1] + end[1]) / 2 - (isAcross ? 24 * side : 0)];
    /** @type {(share: number) => Point} */
    const at = (share) => {
      const mix = (/** @type {number} */ axis) =>
        (1 - share) ** 2 * start[axis] +
        2 * share * (1 - share) * bend[axis] +
        share ** 2 * end[axis];
      return [mix(0), mix(1)];
    };
    return { path: svg("path", { d: `M${start}Q${bend} ${end}` }), at };
  }

  /**
   * A message that is lost gets half way.
   * @param {Entry} sent
   * @param {Moment} moment
   * @param {boolean} isNamed
   */
  #token(sent, { time }, isNamed) {
    const { path, at } = this.#wire(sent.node ?? 0, sent.to ?? 0);
    const share = time >= sent.until ? 1 : (time - sent.time) / (sent.until - sent.time);
    const [x, y] = at(0.08 + share * (sent.lost ? 0.42 : 0.84));
    const poked =
      this.isLive && isUnderWay(sent, time) ? { "data-message": sent.index } : undefined;
    return svg(
      "g",
      { class: `token ${sent.lost ? "doomed" : sent.routine ? "routine" : ""}`, ...poked },
      path,
      sent.lost && share === 1 ? cross([x, y]) : svg("circle", { cx: x, cy: y, r: 6 }),
      ...(isNamed ? [svg("text", { x, y: y - 10 }, sent.name ?? "")] : []),
    );
  }

  /** @param {Moment} moment */
  #cuts(moment) {
    const links = new Map();
    for (const { cut: [near, far] = [[], []] } of faultsAt(this.run, moment)) {
      for (const pair of near.flatMap((one) =>
        far.map((other) => [one, other].sort((a, b) => a - b)),
      ))
        if (pair[0] !== pair[1] && links.size < MOST_WIRES) links.set(String(pair), pair);
    }
    return [...links.values()].map(([from, to]) => {
      const { path, at } = this.#wire(from, to);
      return svg("g", { class: "cut" }, path, cross(at(0.5)));
    });
  }
}

/** @type {(point: Point) => SVGElement} */
const cross = ([x, y]) => svg("text", { class: "cross", x, y }, "✗");
