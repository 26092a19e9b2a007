// The lists under the timeline.

import { find, html, refill } from "./dom.js";
import { isUnderWay } from "./instant.js";
import { duration, lastUpTo, seconds } from "./numbers.js";
import { isSilent } from "./run.js";

/** @import { Entry, Run } from "./run.js" */
/** @import { Moment, Steps } from "./steps.js" */

const LOG_ROWS = 9;
const MAX_LISTED = 30;

/**
 * @param {Run} run
 * @param {Moment} moment
 * @param {Entry[]} messages
 * @param {boolean} isLive Whether they can be poked.
 */
export function showMessages(run, { time }, messages, isLive) {
  const items = messages.slice(0, MAX_LISTED).map((sent) => {
    const route = [sent.node, sent.to].map((node) => run.nodes[node ?? -1]).join(" → ");
    const left = sent.until > time ? `in ${duration(sent.until - time)}` : "now";
    let fate = sent.lost ? `lost ${left} (${sent.lost})` : `arrives ${left}`;
    if (sent.until === Infinity) fate = "never arrives";
    else if (sent.until < time) fate = `has waited ${duration(time - sent.until)} to be read`;
    const words = [html("b", {}, route), ` ${sent.text} `, html("span", { class: "muted" }, fate)];
    if (!isLive || !isUnderWay(sent, time)) return html("li", {}, ...words);
    return html("li", {}, html("button", { "data-message": sent.index }, ...words));
  });
  const more = messages.length - items.length;
  if (more > 0 || items.length === 0)
    items.push(html("li", { class: "muted" }, more > 0 ? `and ${more} more` : "None."));
  refill(find("#flying", HTMLElement), items, "data-message");
}

/** @typedef {{entry: Entry | undefined, time: number, sentence: string, emphasis: string}} Row */

/** @type {(run: Run, entry: Entry, emphasis?: string) => Row} */
const rowOf = (run, entry, emphasis = "") => {
  return { entry, time: entry.time, sentence: run.sentence(entry), emphasis };
};

/**
 * Fills a list with entries to click.
 * @param {string} selector
 * @param {Run} run
 * @param {Row[]} rows
 */
function list(selector, run, rows) {
  const items = rows.map(({ entry, time, sentence, emphasis }) => {
    const attributes = { class: `${entry?.kind} ${emphasis}`, "data-entry": entry?.index ?? -1 };
    const parts = [html("time", {}, seconds(time, run.decimals)), html("span", {}, sentence)];
    return html("li", {}, html("button", attributes, ...parts));
  });
  refill(find(selector, HTMLElement), items, "data-entry");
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
