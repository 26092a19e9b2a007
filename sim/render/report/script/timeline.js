// Draws one window of a run. The number of shapes depends on the width, not on the run's length.

import { svg } from "./dom.js";
import { Labels, measure, shortened } from "./labels.js";
import { HEADER, ROW_HEIGHT } from "./lanes.js";
import { clamp, duration, lastUpTo, seconds } from "./numbers.js";
import { isSilent } from "./run.js";

/** @import { Axis, Moment } from "./axis.js" */
/** @import { Lane } from "./lanes.js" */
/** @import { Entry } from "./run.js" */
/** @typedef {{from: number, to: number}} View Two places on the axis. */

/** With fewer pixels than this for each step, steps are drawn as ticks. */
const CROWDED = 2;
const MAX_LIT = 300;
/** This many of an entry's causes are drawn even if they are folded. */
const NEAREST_CAUSES = 5;
const MAX_BANDS = 150;
const MAX_FLYING = 60;

/** @type {(left: number, top: number, right: number, bottom: number) => string} */
const box = (left, top, right, bottom) => `M${left} ${top}H${right}V${bottom}H${left}Z`;

export class Timeline {
  /**
   * @param {Axis} axis
   * @param {Map<number, Lane>} lanes
   * @param {View} view
   * @param {number} width
   * @param {Entry[]} lit An entry and its causes, or nothing.
   */
  constructor(axis, lanes, view, width, lit) {
    this.axis = axis;
    this.run = axis.run;
    this.lanes = lanes;
    this.view = view;
    const names = [...lanes.keys()].map((node) => measure(this.run.nodes[node]));
    this.left = Math.min(Math.max(0, ...names) + 18, width / 3);
    this.right = width - 10;
    this.bottom = [...lanes.values()].at(-1)?.bottom ?? HEADER;
    this.labels = new Labels(this.left, width - 2);
    this.shapes = svg("g");
    this.lit = new Set(lit);
    this.cursor = svg("g", { class: "cursor" });
    /** The marks that were drawn, by which the legend explains no more than it must. */
    this.marks = new Set(lit.length > 0 ? ["lit"] : []);

    const steps = axis.stepsWithin(view.from, view.to).map((index) => this.run.entries[index]);
    this.isCrowded = steps.length * CROWDED > this.right - this.left;
    this.#drawLanes();
    this.#drawViolations();
    this.#drawTimes(steps);
    this.#drawFaults();
    for (const lane of lanes.values()) this.#drawBars(lane);
    this.#drawTicks(steps);
    this.#drawSteps(steps, lit);
  }

  /** @param {number} place */
  x(place) {
    const { from, to } = this.view;
    return this.left + ((place - from) / (to - from)) * (this.right - this.left);
  }

  /** @param {number} x */
  placeAt(x) {
    const { from, to } = this.view;
    return from + ((x - this.left) / (this.right - this.left)) * (to - from);
  }

  /** @param {Moment} moment */
  #xOf(moment) {
    return this.x(this.axis.placeOf(moment));
  }

  /** @param {number} time */
  #xOfTime(time) {
    return this.x(this.axis.placeOfTime(Math.min(time, this.run.end + 1)));
  }

  /**
   * The part of a stretch that is in view, at least 2 pixels wide.
   * @param {number} from
   * @param {number} to
   */
  #cropped(from, to) {
    if (Math.max(from, to) < this.left || from > this.right) return undefined;
    const left = Math.max(from, this.left);
    return { left, right: Math.max(Math.min(to, this.right), left + 2) };
  }

  /**
   * @param {string} mark
   * @param {string} outline
   * @param {string} [hint]
   */
  #path(mark, outline, hint) {
    if (!outline) return;
    this.marks.add(mark);
    const title = hint ? [svg("title", {}, hint)] : [];
    this.shapes.append(svg("path", { class: mark, d: outline }, ...title));
  }

  #drawLanes() {
    for (const { node, line, bottom } of this.lanes.values()) {
      this.#path("rule", `M0 ${bottom}H${this.right}`);
      this.#path("lifeline", `M${this.left} ${line}H${this.right}`);
      const name = shortened(this.run.nodes[node], this.left - 10);
      this.shapes.append(svg("text", { class: "node", x: 2, y: line + 4 }, name));
    }
  }

  /** @param {Entry} entry */
  #lanesOf({ nodes = [] }) {
    return [...new Set(nodes)].flatMap((node) => this.lanes.get(node) ?? []);
  }

  #drawViolations() {
    let bands = "";
    for (const violation of this.run.violations) {
      const band = this.#cropped(this.#xOf(violation), this.#xOfTime(violation.until));
      if (!band) continue;
      // A repeat marks only the lanes that it concerns.
      const isFirst = this.run.firstViolations.includes(violation);
      const lanes = isFirst ? [] : this.#lanesOf(violation);
      if (lanes.length === 0) bands += box(band.left, 18, band.right, this.bottom);
      for (const { top, bottom } of lanes) bands += box(band.left, top, band.right, bottom);
      if (!isFirst && band.right - band.left < 40) continue;
      const attributes = { class: "violation", "data-entry": violation.index };
      this.labels.place(`✗ ${violation.name}`, band.left + 3, [13], attributes);
    }
    this.#path("violation", bands);
  }

  /** @param {Entry[]} steps */
  #drawTimes(steps) {
    const { breaks, places, times, decimals } = this.axis;
    const y = HEADER - 8;
    let [zigzags, grid] = ["", ""];
    for (const knot of this.isCrowded ? [] : breaks) {
      const x = this.x((places[knot] + places[knot + 1]) / 2);
      if (x < this.left || x > this.right) continue;
      for (const { line } of this.lanes.values())
        zigzags += `M${x - 5} ${line + 5}l4 -10m2 10l4 -10`;
      const wait = `+${duration(times[knot + 1] - times[knot])}`;
      this.labels.place(wait, x, [y], { class: "wait" }, true);
    }
    const moments = [this.axis.momentAt(this.view.from), ...steps];
    let [free, shown] = [-Infinity, ""];
    for (const moment of moments) {
      const x = this.#xOf(moment);
      if (x < free) continue;
      const text = seconds(moment.time, decimals);
      if (text === shown || !this.labels.place(text, x, [y], { class: "time" }, true)) continue;
      grid += `M${x} ${HEADER - 4}V${this.bottom}`;
      [free, shown] = [x + 110, text];
    }
    this.#path("rule", grid);
    this.#path("break", zigzags);
  }

  #drawFaults() {
    const bands = this.run.faults.flatMap((fault) => {
      const band = this.#cropped(this.#xOf(fault), this.#xOfTime(fault.until));
      return band ? [{ fault, ...band }] : [];
    });
    let merged = "";
    for (const { fault, left, right } of bands) {
      const lanes = this.#lanesOf(fault);
      const outline = lanes.map((lane) => box(left, lane.top + 1, right, lane.bottom)).join("");
      if (bands.length > MAX_BANDS) {
        merged += outline;
        continue;
      }
      this.#path("fault", outline, this.run.sentence(fault));
      const attributes = { class: "fault", "data-entry": fault.index };
      const isWhole = lanes.length === 1 && this.labels.fits(fault.text ?? "");
      const text = (isWhole ? fault.text : fault.name) ?? "";
      for (const { top } of lanes) this.labels.place(text, left + 7, [top + 14], attributes);
    }
    this.#path("fault", merged);
  }

  /** @param {Lane} lane */
  #drawBars({ rows, line }) {
    rows.forEach((row, level) => {
      const top = line + 9 + level * ROW_HEIGHT;
      const bottom = top + ROW_HEIGHT - 3;
      /** Bars too thin to label share one path for each kind. @type {Map<string, string>} */
      const thin = new Map();
      let drawn = -Infinity;
      for (const { kind, label, start, end } of row) {
        const bar = this.#cropped(this.#xOfTime(start), this.#xOfTime(end ?? Infinity));
        if (!bar || bar.right < drawn + 1) continue;
        drawn = bar.right;
        const outline = box(bar.left, top, bar.right, bottom);
        if (bar.right - bar.left < 12) {
          thin.set(kind, (thin.get(kind) ?? "") + outline);
          continue;
        }
        this.#path(kind, outline, label);
        const text = shortened(label, bar.right - bar.left - 8);
        const [x, y] = [bar.left + 4, top + 13.5];
        this.labels.layer.append(svg("text", { class: `bar on-${kind}`, x, y }, text));
        this.labels.reserve(bar.left, bar.right, y);
      }
      for (const [kind, outline] of thin) this.#path(kind, outline);
    });
  }

  /**
   * One tick for each few pixels in which a node did something that is not drawn by itself.
   * @param {Entry[]} steps
   */
  #drawTicks(steps) {
    const { entries, first } = this.run;
    const from = Math.max(first, this.axis.momentAt(this.view.from).index + 1);
    const drawn = new Set(this.isCrowded ? [] : steps);
    /** @type {Map<Lane, number>} */
    const lastTick = new Map();
    let ticks = "";
    for (const entry of entries.slice(from, this.axis.momentAt(this.view.to).index + 1)) {
      const lane = this.lanes.get(entry.node ?? -1);
      if (!lane || isSilent(entry) || entry.kind === "lost" || drawn.has(entry)) continue;
      const x = this.#xOf(entry);
      if (x < (lastTick.get(lane) ?? -Infinity) + 3) continue;
      lastTick.set(lane, x);
      ticks += `M${x.toFixed(1)} ${lane.line - 3}v6`;
    }
    this.#path("ticks", ticks);
  }

  /**
   * @param {Entry[]} steps
   * @param {Entry[]} lit
   */
  #drawSteps(steps, lit) {
    const [from, to] = [this.view.from, this.view.to].map((place) => this.axis.momentAt(place));
    const isInView = (/** @type {Entry} */ entry) => {
      const x = this.#xOf(entry);
      return entry.index >= this.run.first && x >= this.left && x <= this.right;
    };
    const crosses = (/** @type {Entry} */ sent) => sent.time <= to.time && sent.until >= from.time;
    const isStep = (/** @type {Entry} */ { index }) =>
      index < this.run.first || this.axis.steps[lastUpTo(this.axis.steps, index)] === index;
    const litHere = lit.filter((it) => (it.kind === "sent" ? crosses(it) : isInView(it)));
    const nearest = lit.slice(0, NEAREST_CAUSES);
    const shown = new Set(
      litHere.filter((it) => isStep(it) || nearest.includes(it)).slice(0, MAX_LIT),
    );
    if (!this.isCrowded) {
      const messages = this.run.messages.filter((sent) => crosses(sent) && isStep(sent));
      for (const entry of [...steps, ...messages.slice(-(this.right - this.left))])
        shown.add(entry);
    }
    const arrows = [...shown]
      .filter(({ kind }) => kind === "sent")
      .map((it) => this.#drawArrow(it));

    // Labels go first to what is lit. From the right, they rise like stairs and no leaders cross.
    const events = [...shown].filter((entry) => entry.kind === "event");
    const rank = (/** @type {Entry} */ entry) => entry.index + (this.lit.has(entry) ? 1e9 : 0);
    events.sort((one, other) => rank(other) - rank(one));
    for (const event of events) this.#drawEvent(event);
    if (arrows.length * 30 < this.right - this.left) for (const label of arrows) label?.();
  }

  /**
   * Where a message sets out, and where it arrives or is lost.
   * @param {Entry} sent
   */
  #course(sent) {
    const [from, to] = [sent.node, sent.to].map((node) => this.lanes.get(node ?? -1));
    if (!from || !to) return undefined;
    const taken = this.run.entries[sent.taken];
    const x1 = this.#xOf(sent);
    const x2 = Math.max(
      x1,
      taken?.time === sent.until ? this.#xOf(taken) : this.#xOfTime(sent.until),
    );
    // A lost message stops short of its lane.
    const y2 = from.line + (to.line - from.line) * (sent.lost ? 0.7 : 1);
    const y = (/** @type {number} */ x) =>
      x2 > x1 ? from.line + ((y2 - from.line) * (x - x1)) / (x2 - x1) : y2;
    return { x1, y1: from.line, x2, y2, y };
  }

  /**
   * @param {Entry} sent
   * @returns {(() => void) | undefined} Labels it, once the events have had their turn.
   */
  #drawArrow(sent) {
    const course = this.#course(sent);
    if (!course || course.x2 < this.left || course.x1 > this.right) return undefined;
    const [x1, x2] = [course.x1, course.x2].map((x) => clamp(x, this.left, this.right));
    const [y1, y2] = [x1 === course.x1 ? course.y1 : course.y(x1), course.y(x2)];
    const angle = Math.atan2(y2 - y1, x2 - x1);
    const barb = (/** @type {number} */ turn) =>
      `M${x2} ${y2}l${-8 * Math.cos(angle + turn)} ${-8 * Math.sin(angle + turn)}`;
    const head = sent.lost ? `M${x2 - 4} ${y2 - 4}l8 8m0 -8l-8 8` : barb(0.35) + barb(-0.35);
    const hasEnded = x2 === course.x2 && sent.until < Infinity;
    const outline = `M${x1} ${y1}L${x2} ${y2}${hasEnded ? head : ""}`;
    const mark = sent.lost ? "lost" : "message";
    const paths = [svg("path", { class: "reach", d: outline }), svg("path", { d: outline })];
    this.#clickable(sent, mark, ...paths);
    const attributes = { class: `message ${this.#emphasis(sent)}`, "data-entry": sent.index };
    // Beside a steep arrow, a label could as well be its neighbour's.
    if (x2 - x1 < 36) return undefined;
    const text = sent.text ?? "";
    const lines = [...this.lanes.values()].map(({ line }) => line);
    const spots = [0.5, 0.7, 0.3, 0.85]
      .map((share) => ({ x: x1 + share * (x2 - x1), y: y1 + share * (y2 - y1) }))
      .filter(({ y }) => lines.every((line) => Math.abs(line - y) > 12));
    if (measure(text) > 160 + (x2 - x1) / 2) return undefined;
    return () =>
      void spots.some(({ x, y }) => this.labels.place(text, x, [y + 4], attributes, true));
  }

  /** @param {Entry} event */
  #drawEvent(event) {
    const lane = this.lanes.get(event.node ?? -1);
    if (!lane) return;
    const [cx, cy] = [this.#xOf(event), lane.line];
    const baselines = [cy - 10, cy - 25, cy - 40].filter((y) => y > lane.top + 12);
    const attributes = { class: this.#emphasis(event), "data-entry": event.index };
    const y = this.labels.place(event.text ?? "", cx, baselines, attributes);
    if (y !== undefined) this.#path("leader", `M${cx} ${cy}V${y + 2}`);
    const dots = [
      svg("circle", { class: "reach", cx, cy, r: 6 }),
      svg("circle", { cx, cy, r: 3.5 }),
    ];
    this.#clickable(event, "event", ...dots);
  }

  /** @param {Entry} entry */
  #emphasis(entry) {
    if (this.lit.size === 0) return "";
    return this.lit.has(entry) ? "lit" : "unlit";
  }

  /**
   * @param {Entry} entry
   * @param {string} mark
   * @param {SVGElement[]} shapes
   */
  #clickable(entry, mark, ...shapes) {
    this.marks.add(mark);
    const attributes = { class: `${mark} ${this.#emphasis(entry)}`, "data-entry": entry.index };
    this.shapes.append(svg("g", attributes, svg("title", {}, this.run.sentence(entry)), ...shapes));
  }

  /**
   * Moves the cursor, and a dot along each message in flight.
   * @param {number} place
   * @param {Entry[]} messages
   */
  point(place, messages) {
    const x = this.x(place);
    if (x < this.left - 0.5 || x > this.right + 0.5) return this.cursor.replaceChildren();
    const dots = messages.slice(0, MAX_FLYING).flatMap((sent) => {
      const course = this.#course(sent);
      return course ? svg("circle", { cx: x, cy: course.y(Math.min(x, course.x2)), r: 4.5 }) : [];
    });
    const line = `M${x} ${HEADER}V${this.bottom}M${x - 5} ${HEADER - 5}h10l-5 7z`;
    return this.cursor.replaceChildren(svg("path", { d: line }), ...dots);
  }
}
