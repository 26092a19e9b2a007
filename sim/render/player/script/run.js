// One run, as recording.rs and pages.rs wrote it, indexed so that any instant of it can be looked up.

import { lastUpTo } from "./numbers.js";

/**
 * @typedef {"event" | "sent" | "received" | "lost" | "fault" | "healed" | "violation"
 *   | "state" | "value" | "clock" | "echo"} Kind
 *
 * @typedef {object} Written
 * @property {Kind} kind
 * @property {number} after The time since the entry before.
 * @property {number} [back] How many entries before this one its cause stands.
 * @property {number} [node]
 * @property {string} [name] For a fault, how its nodes are while it lasts.
 * @property {string} [text]
 * @property {boolean} [routine]
 * @property {number} [lasts] Of a message, a fault or a violation. Absent if it outlasts the run.
 * @property {number} [to]
 * @property {number} [number] A message's, on its link.
 * @property {number[][]} [cut] The two sides of a partition.
 * @property {string} [lost] Why a message never arrived.
 * @property {number[]} [nodes] Those that a fault or a violation touches.
 * @property {[wall: number, monotonic: number, rate: number]} [clock]
 * @property {Sketch} [sketch]
 * @property {boolean} [disk] Whether a part of the state outlasts a crash.
 *
 * @typedef {{form: "nothing"} | {form: "text", text: string}
 *   | {form: "log", before: number, cells: [string, number][], committed: number}
 *   | {form: "record", fields: [string, string][]}
 *   | {form: "table", rows: [string, string][], more: number}
 *   | {form: "queue", items: string[], more: number}
 *   | {form: "deadline", micros: number, is_wall: boolean}} Sketch
 *
 * @typedef {Written & {index: number, time: number, until: number, cause: number, taken: number,
 *   record: number}} Entry
 * `cause` and `taken` (where a message was received or lost) are indexes, or -1.
 *
 * @typedef {{node: number, kind: string, label: string, start: number, end?: number}} Bar
 *
 * @typedef {object} Recording
 * @property {string[]} nodes
 * @property {number} begin
 * @property {number} end
 * @property {number} first Entries before this one only set the scene for an excerpt.
 * @property {boolean} excerpt
 * @property {Written[]} entries
 * @property {Bar[]} bars
 * @property {number[]} records The record that each entry stands for, less the one before.
 *
 * @typedef {object} Drawing A page of the timeline.
 * @property {string} svg
 * @property {[time: number, x: number][]} knots
 * @property {[top: number, bottom: number]} lanes
 * @property {[record: number, place: number[]][]} marks
 *
 * @typedef {Partial<Drawing> & {records: number[], violations: string[]}} Sheet
 * The records are those of an account's steps, or else the first and the last. In the playground it
 * has no drawing until one is asked for.
 *
 * @typedef {object} Reason Why an invariant was first violated.
 * @property {string} invariant
 * @property {[record: number, time: number, sentence: string][]} steps
 * @property {string | null} needs
 *
 * @typedef {{levels: Sheet[][], reasons: Reason[]}} Pictures
 */

const LONGEST_CHAIN = 60;

/** @type {(entry: Written) => boolean} */
export const isSilent = ({ kind }) => ["state", "value", "clock", "echo"].includes(kind);

/** @type {(entry: Written) => boolean} */
export const isMessage = ({ kind }) => kind === "sent" || kind === "received" || kind === "lost";

export class Run {
  /** @param {[Recording, Pictures]} written */
  constructor([{ nodes, begin, end, first, excerpt, entries, bars, records }, pictures]) {
    this.levels = pictures.levels;
    this.reasons = pictures.reasons;
    /** Decimals of a second that tell steps apart. */
    this.decimals = end < 1e6 ? 6 : 3;
    this.nodes = nodes;
    this.begin = begin;
    this.end = end;
    this.first = first;
    this.excerpt = excerpt;
    this.bars = bars;
    let [time, record] = [0, 0];
    /** @type {Entry[]} */
    this.entries = entries.map((entry, index) => {
      time += entry.after;
      record += records[index];
      const until = time + (entry.lasts ?? Infinity);
      const cause = entry.back ? index - entry.back : -1;
      return Object.assign(entry, { index, time, until, cause, taken: -1, record });
    });
    this.times = this.entries.map((entry) => entry.time);
    this.messages = this.entries.filter(({ kind }) => kind === "sent");
    this.faults = this.entries.filter(({ kind }) => kind === "fault");
    this.violations = this.entries.filter(({ kind }) => kind === "violation");
    this.firstViolations = this.violations.filter(
      (entry, _, all) => all.find(({ name }) => name === entry.name) === entry,
    );
    /** For each node, where each part of it changed. @type {Map<string, number[]>[]} */
    this.changes = nodes.map(() => new Map());
    /** @type {Map<number, Entry>} */
    this.ofRecord = new Map();
    for (const entry of this.entries) this.#index(entry);
  }

  /** @param {Entry} entry */
  #index(entry) {
    if (entry.kind !== "violation") this.ofRecord.set(entry.record, entry);
    if (entry.kind === "received" || entry.kind === "lost") {
      const sent = this.entries[entry.cause];
      sent.taken = entry.index;
      entry.routine = sent.routine;
    } else if (entry.node !== undefined && isSilent(entry)) {
      append(this.changes[entry.node], `${entry.kind}:${entry.name ?? ""}`, entry.index);
    }
  }

  /**
   * The latest change to one part of a node, up to an entry.
   * @param {number} node
   * @param {string} part
   * @param {number} index
   * @returns {Entry | undefined}
   */
  latest(node, part, index) {
    const changes = this.changes[node].get(part) ?? [];
    return this.entries[changes[lastUpTo(changes, index)]];
  }

  /**
   * An entry and the nearest of what led to it, latest first.
   * @param {number} index
   */
  causes(index) {
    const chain = [];
    for (let at = index; at >= 0 && chain.length < LONGEST_CHAIN; at = this.entries[at].cause)
      chain.push(this.entries[at]);
    return chain;
  }

  /** @param {Entry} entry */
  sentence(entry) {
    const name = (/** @type {number | undefined} */ node) => this.nodes[node ?? -1] ?? "";
    const sent = this.entries[entry.cause];
    switch (entry.kind) {
      case "sent":
        return `${name(entry.node)} sends ${name(entry.to)}: ${entry.text}`;
      case "received":
        return `${name(entry.node)} hears from ${name(sent.node)}: ${sent.text}`;
      case "lost":
        return `${name(sent.node)} → ${name(sent.to)} is lost (${sent.lost}): ${sent.text}`;
      case "violation":
        return `✗ ${entry.name}: ${entry.text}`;
      default:
        return `${name(entry.node) || "A fault"} ${entry.text}`;
    }
  }
}

/**
 * @template K, V
 * @param {Map<K, V[]>} lists
 * @param {K} key
 * @param {V} value
 */
function append(lists, key, value) {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}
