// How things stand at one moment of a run.

import { isSilent } from "./run.js";

/** @import { Entry, Run } from "./run.js" */
/** @import { Moment } from "./steps.js" */

/**
 * Takes in the changes of state that belong to the moment's last step.
 * @param {Run} run
 * @param {Moment} moment
 */
function settled(run, { index, time }) {
  const belongs = (/** @type {Entry | undefined} */ entry) =>
    entry?.time === time && (isSilent(entry) || entry.kind === "violation");
  let last = index;
  while (belongs(run.entries[last + 1])) last += 1;
  return last;
}

/** @type {(run: Run, moment: Moment) => Entry[]} */
export const faultsAt = (run, { index, time }) =>
  run.faults.filter((fault) => fault.index <= index && time < fault.until);

/** Whether a message has yet to arrive. @type {(sent: Entry, time: number) => boolean} */
export const isUnderWay = (sent, time) => time < sent.until;

/**
 * Each node's faults, state and clocks.
 * @param {Run} run
 * @param {Moment} moment
 */
export function nodesAt(run, moment) {
  const { time } = moment;
  const index = settled(run, moment);
  const bars = run.bars.filter((bar) => bar.start <= time && time < (bar.end ?? Infinity));
  const faults = faultsAt(run, { index, time });
  return run.nodes.map((name, node) => {
    const crashed = run.latest(node, "echo:node.crashed", index)?.index ?? -1;
    const hits = faults.filter((fault) => fault.nodes?.includes(node));
    const facts = [...run.changes[node].keys()].flatMap((part) => {
      const entry = /^(state|value):/.test(part) ? run.latest(node, part, index) : undefined;
      const isKept = entry && (entry.disk || entry.index > crashed);
      return isKept && entry.sketch?.form !== "nothing" ? [entry] : [];
    });
    const set = run.latest(node, "clock:", index);
    const [wall, monotonic, rate] = set?.clock ?? [0, 0, 1];
    const passed = Math.round((time - (set?.time ?? 0)) * rate);
    return {
      name,
      troubles: [...new Set(hits.map((fault) => fault.name ?? ""))],
      bars: bars.filter((bar) => bar.node === node),
      facts,
      wall: wall + passed,
      monotonic: monotonic + passed,
      rate,
    };
  });
}

/**
 * The messages on their way, and those that have arrived but wait to be read.
 * @param {Run} run
 * @param {Moment} moment
 * @returns {Entry[]}
 */
export function messagesAt(run, { index, time }) {
  return run.messages.filter(
    (sent) => sent.index <= index && (sent.taken >= 0 ? sent.taken > index : sent.until > time),
  );
}
