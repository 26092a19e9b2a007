// The tables and lists under the timeline.

import { find, html } from "./dom.js";
import { nodesAt } from "./instant.js";
import { counted, duration, lastUpTo, seconds } from "./numbers.js";
import { isSilent } from "./run.js";

/** @import { Axis, Moment } from "./axis.js" */
/** @import { Entry, Run } from "./run.js" */

const LOG_ROWS = 9;
const MAX_LISTED = 30;

/**
 * @param {Axis} axis
 * @param {Moment} moment
 */
export function showNodes({ run, decimals }, moment) {
  const clock = (/** @type {number} */ reading, rate = 1) => {
    const lead = reading - moment.time;
    const notes = [
      ...(lead === 0 ? [] : [`${duration(lead)} ${lead > 0 ? "ahead" : "behind"}`]),
      ...(rate === 1 ? [] : [`runs at ×${Number(rate.toPrecision(6))}`]),
    ];
    const small = notes.map((note) => html("small", {}, note));
    return html("td", { class: "clock" }, seconds(reading, decimals), ...small);
  };
  const rows = nodesAt(run, moment).map(
    ({ name, troubles, bars, facts, wall, monotonic, rate }) => {
      const chips = [
        ...troubles.map((trouble) => html("span", { class: "chip fault" }, trouble)),
        ...bars
          .slice(0, MAX_LISTED)
          .map((bar) => html("span", { class: `chip ${bar.kind}` }, bar.label)),
        ...more(bars.length, "span"),
        ...facts.map((fact) => html("span", { class: "chip" }, fact)),
      ];
      const state = html(
        "td",
        {},
        ...(chips.length > 0 ? chips : [html("span", { class: "chip" }, "up")]),
      );
      return html(
        "tr",
        {},
        html("th", { scope: "row" }, name),
        state,
        clock(wall),
        clock(monotonic, rate),
      );
    },
  );
  find("#nodes", HTMLElement).replaceChildren(...rows);
}

/** @type {(count: number, tag: string) => HTMLElement[]} */
const more = (count, tag) =>
  count > MAX_LISTED ? [html(tag, { class: "muted" }, `and ${count - MAX_LISTED} more`)] : [];

/**
 * @param {Run} run
 * @param {Moment} moment
 * @param {Entry[]} messages
 */
export function showMessages(run, { time }, messages) {
  const items = messages.slice(0, MAX_LISTED).map((sent) => {
    const route = [sent.node, sent.to].map((node) => run.nodes[node ?? -1]).join(" → ");
    const left = sent.until > time ? `in ${duration(sent.until - time)}` : "now";
    let fate = sent.lost ? `lost ${left} (${sent.lost})` : `arrives ${left}`;
    if (sent.until === Infinity) fate = "never arrives";
    else if (sent.until < time) fate = `has waited ${duration(time - sent.until)} to be read`;
    return html(
      "li",
      {},
      html("b", {}, route),
      ` ${sent.text} `,
      html("span", { class: "muted" }, fate),
    );
  });
  const none = items.length > 0 ? [] : [html("li", { class: "muted" }, "None.")];
  find("#flying", HTMLElement).replaceChildren(...items, ...more(messages.length, "li"), ...none);
}

/**
 * Fills a list with entries to click. The keyboard's focus stays on the entry that had it.
 * @param {string} selector
 * @param {Axis} axis
 * @param {Entry[]} entries
 * @param {(entry: Entry) => string} emphasis
 */
function list(selector, { run, decimals }, entries, emphasis) {
  const element = find(selector, HTMLElement);
  const active = document.activeElement;
  const focused = element.contains(active) ? active?.getAttribute("data-entry") : undefined;
  const items = entries.map((entry) => {
    const attributes = { class: `${entry.kind} ${emphasis(entry)}`, "data-entry": entry.index };
    const time = html("time", {}, seconds(entry.time, decimals));
    return html("li", {}, html("button", attributes, time, html("span", {}, run.sentence(entry))));
  });
  element.replaceChildren(...items);
  if (!focused) return;
  const again = element.querySelector(`[data-entry="${focused}"]`);
  (again instanceof HTMLElement ? again : find("#stage", HTMLElement)).focus({
    preventScroll: true,
  });
}

/**
 * The steps just before and after the moment.
 * @param {Axis} axis
 * @param {Moment} moment
 */
export function showLog(axis, { index }) {
  const { steps, run } = axis;
  const step = lastUpTo(steps, index);
  const from = Math.max(0, Math.min(step - (LOG_ROWS >> 1), steps.length - LOG_ROWS));
  const entries = steps.slice(from, from + LOG_ROWS).map((at) => run.entries[at]);
  list("#log", axis, entries, (entry) => {
    if (entry.index === steps[step]) return "current";
    return entry.index > index ? "future" : "";
  });
  const latest = run.entries[steps[step]];
  find("#now", HTMLElement).textContent = latest ? run.sentence(latest) : "The run begins.";
}

/**
 * @param {Axis} axis
 * @param {Entry[]} lit An entry and its causes, latest first.
 */
export function showCauses(axis, lit) {
  // A message's sending says all that its receipt would.
  const told = lit.filter((it, at) => at === 0 || !(isSilent(it) || it.kind === "received"));
  const shown = told.filter((it, at) => at === 0 || !it.routine || axis.folded === 0);
  const entries = shown.slice(0, LOG_ROWS).reverse();
  list("#causes", axis, entries, (entry) => (entry === lit[0] ? "current" : ""));
  const rest = told.length - entries.length;
  let note = rest > 0 ? `Not listed: ${counted(rest, "earlier or routine step")}.` : "";
  if (lit.length === 0) note = "Click an event or a message to light up what led to it.";
  if (lit.length === 1) note = "Nothing in this recording led to it.";
  find("#causes-note", HTMLElement).textContent = note;
}

/** @param {Axis} axis */
export function showViolations(axis) {
  list("#violations", axis, axis.run.firstViolations, () => "");
}
