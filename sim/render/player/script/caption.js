// The sentence for one moment.

import { nodesAt } from "./instant.js";
import { seconds } from "./numbers.js";
import { isSilent } from "./run.js";

/** @import { Entry, Run } from "./run.js" */
/** @import { Moment } from "./steps.js" */

/**
 * What happens at the moment, if anything does.
 * @param {Run} run
 * @param {Moment} moment
 * @param {Entry | undefined} current The step that was taken last.
 */
export function happening(run, { index, time }, current) {
  if (current?.time === time) return current;
  let at = index;
  while (run.entries[at]?.time === time && isSilent(run.entries[at])) at -= 1;
  return at >= run.first && run.entries[at].time === time ? run.entries[at] : undefined;
}

/**
 * A step stays up while the player moves on from it, with its own time. At rest between steps, the
 * caption says how things stand.
 * @param {Run} run
 * @param {Moment} moment
 * @param {Entry | undefined} step
 */
export function captionOf(run, moment, step) {
  if (step) {
    const since = step.time === moment.time ? "" : `At ${seconds(step.time, run.decimals)}: `;
    return since + run.sentence(step);
  }
  if (moment.time === 0) return "The run begins.";
  const states = nodesAt(run, moment).flatMap(({ name, troubles, bars }) => {
    const words = [...troubles, ...bars.filter((it) => it.kind === "belief").map((it) => it.label)];
    return words.length > 0 ? [`${name}: ${words.join(", ")}.`] : [];
  });
  const isEnd = moment.time >= run.end && !run.excerpt;
  return [isEnd ? "The run ends." : "Between steps.", ...states].join(" ");
}
