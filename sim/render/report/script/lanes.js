// Which nodes get a lane, and where each lane's line and rows of bars lie.

import { append } from "./run.js";

/** @import { Bar, Run } from "./run.js" */
/** @typedef {{node: number, top: number, line: number, bottom: number, rows: Bar[][]}} Lane */

const MAX_LANES = 24;
const MAX_ROWS = 4;
export const ROW_HEIGHT = 21;
/** Above the lanes: one line for violations, one for times. */
export const HEADER = 44;

/**
 * @param {Run} run
 * @returns {Map<number, Lane>} By node.
 */
export function lanesOf(run) {
  /** @type {Map<number, Bar[]>} */
  const bars = new Map();
  for (const bar of run.bars) append(bars, bar.node, bar);
  const nodes = chosenNodes(run);
  const labelRoom = nodes.length > 6 ? 39 : 54;
  let top = HEADER;
  return new Map(
    nodes.map((node) => {
      const rows = stacked(bars.get(node) ?? []);
      const line = top + labelRoom;
      const lane = { node, top, line, bottom: line + 12 + rows.length * ROW_HEIGHT, rows };
      top = lane.bottom;
      return [node, lane];
    }),
  );
}

/**
 * Of too many nodes: those in the first violation, then those that faults hit, then the busiest.
 * @param {Run} run
 */
function chosenNodes(run) {
  const weights = run.nodes.map(() => 0);
  for (const { node } of run.entries) if (node !== undefined) weights[node] += 1;
  for (const node of new Set(run.faults.flatMap((fault) => fault.nodes ?? [])))
    weights[node] += 1e7;
  for (const node of run.violations[0]?.nodes ?? []) weights[node] += 1e8;
  const ranked = [...run.nodes.keys()].sort((one, other) => weights[other] - weights[one]);
  return ranked.slice(0, MAX_LANES).sort((one, other) => one - other);
}

/**
 * Rows in which no two bars overlap. Bars that find no row are still in the table of nodes.
 * @param {Bar[]} bars In order of their start.
 */
function stacked(bars) {
  /** @type {Bar[][]} */
  const rows = [];
  for (const bar of bars) {
    const free = rows.find((row) => (row[row.length - 1].end ?? Infinity) <= bar.start);
    if (free) free.push(bar);
    else if (rows.length < MAX_ROWS) rows.push([bar]);
  }
  return rows;
}
