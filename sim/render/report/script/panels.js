// The tables and lists under the timeline.

import { find, html } from "./dom.js";
import { nodesAt } from "./instant.js";
import { duration, lastUpTo, seconds } from "./numbers.js";
import { isSilent } from "./run.js";
import { chipOf } from "./sketches.js";

/** @import { Entry, Run } from "./run.js" */
/** @import { Moment, Steps } from "./steps.js" */

const LOG_ROWS = 9;
const MAX_LISTED = 30;

/**
 * @param {Run} run
 * @param {Moment} moment
 */
export function showNodes(run, moment) {
  const clock = (/** @type {number} */ reading, rate = 1) => {
    const lead = reading - moment.time;
    const notes = [
      ...(lead === 0 ? [] : [`${duration(lead)} ${lead > 0 ? "ahead" : "behind"}`]),
      ...(rate === 1 ? [] : [`runs at ×${Number(rate.toPrecision(6))}`]),
    ];
    const small = notes.map((note) => html("small", {}, note));
    return html("td", { class: "clock" }, seconds(reading, run.decimals), ...small);
  };
  const rows = nodesAt(run, moment).map(
    ({ name, troubles, bars, facts, wall, monotonic, rate }) => {
      const chips = [
        ...troubles.map((trouble) => html("span", { class: "chip fault" }, trouble)),
        ...bars
          .slice(0, MAX_LISTED)
          .map((bar) => html("span", { class: `chip ${bar.kind}` }, bar.label)),
        ...more(bars.length, "span"),
        ...facts.map((fact) => chipOf(fact, { wall, monotonic })),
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

/** @typedef {{entry: Entry | undefined, time: number, sentence: string, emphasis: string}} Row */

/** @type {(run: Run, entry: Entry, emphasis?: string) => Row} */
const rowOf = (run, entry, emphasis = "") => {
  return { entry, time: entry.time, sentence: run.sentence(entry), emphasis };
};

/**
 * Fills a list with entries to click. The keyboard's focus stays on the entry that had it.
 * @param {string} selector
 * @param {Run} run
 * @param {Row[]} rows
 */
function list(selector, run, rows) {
  const element = find(selector, HTMLElement);
  const active = document.activeElement;
  const focused = element.contains(active) ? active?.getAttribute("data-entry") : undefined;
  const items = rows.map(({ entry, time, sentence, emphasis }) => {
    const attributes = { class: `${entry?.kind} ${emphasis}`, "data-entry": entry?.index ?? -1 };
    const parts = [html("time", {}, seconds(time, run.decimals)), html("span", {}, sentence)];
    return html("li", {}, html("button", attributes, ...parts));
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
 * @param {Steps} steps
 * @param {Moment} moment
 */
export function showLog({ indexes, run }, { index }) {
  const step = lastUpTo(indexes, index);
  const from = Math.max(0, Math.min(step - (LOG_ROWS >> 1), indexes.length - LOG_ROWS));
  const rows = indexes.slice(from, from + LOG_ROWS).map((at) => {
    const emphasis = at === indexes[step] ? "current" : at > index ? "future" : "";
    return rowOf(run, run.entries[at], emphasis);
  });
  list("#log", run, rows);
  const latest = run.entries[indexes[step]];
  find("#now", HTMLElement).textContent = latest ? run.sentence(latest) : "The run begins.";
}

/**
 * Lists what led to an entry: for a violation its account, and else the chain of its causes.
 * @param {Run} run
 * @param {Entry | undefined} lit
 * @returns {Entry[]} The entries to light up.
 */
export function showCauses(run, lit) {
  const isFirst = lit && run.firstViolations.includes(lit);
  const reason = isFirst ? run.reasons.find(({ invariant }) => invariant === lit.name) : undefined;
  const chain = lit ? run.causes(lit.index) : [];
  // A message's sending says all that its receipt would.
  const told = chain.slice(1).filter((it) => !isSilent(it) && it.kind !== "received");
  const rows = reason
    ? reason.steps.map(([record, time, sentence]) => {
        return { entry: run.ofRecord.get(record), time, sentence, emphasis: "" };
      })
    : told
        .slice(0, LOG_ROWS - 1)
        .map((entry) => rowOf(run, entry))
        .reverse();
  list("#causes", run, lit ? [...rows, rowOf(run, lit, "current")] : []);
  let note = told.length > rows.length ? "Earlier steps are not listed." : "";
  if (told.length === 0) note = "Nothing in this recording led to it.";
  if (reason) note = reason.needs ?? "";
  if (!lit) note = "Click a step, a message or a violation to light up what led to it.";
  find("#causes-note", HTMLElement).textContent = note;
  return [...rows.flatMap(({ entry }) => entry ?? []), ...chain.slice(0, 1)];
}

/** @param {Run} run */
export function showViolations(run) {
  const rows = run.firstViolations.map((entry) => rowOf(run, entry));
  list("#violations", run, rows);
}
