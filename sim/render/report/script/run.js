// One run, as recording.rs wrote it, indexed so that any instant of it can be looked up.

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
 * @property {string} [lost] Why a message never arrived.
 * @property {number[]} [nodes] Those that a fault or a violation touches.
 * @property {[wall: number, monotonic: number, rate: number]} [clock]
 *
 * @typedef {Written & {index: number, time: number, until: number, cause: number, taken: number}} Entry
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
 */

/** A kind of message that crosses one link more often than this, with no news between, is chatter. */
const REPEATS = 3;

/** @type {(entry: Written) => boolean} */
export const isSilent = ({ kind }) => ["state", "value", "clock", "echo"].includes(kind);

/** @type {(entry: Written) => boolean} */
export const isMessage = ({ kind }) => kind === "sent" || kind === "received" || kind === "lost";

export class Run {
  /** @param {Recording} recording */
  constructor({ nodes, begin, end, first, excerpt, entries, bars }) {
    this.nodes = nodes;
    this.begin = begin;
    this.end = end;
    this.first = first;
    this.excerpt = excerpt;
    this.bars = bars;
    let time = 0;
    /** @type {Entry[]} */
    this.entries = entries.map((entry, index) => {
      time += entry.after;
      const until = time + (entry.lasts ?? Infinity);
      const cause = entry.back ? index - entry.back : -1;
      return Object.assign(entry, { index, time, until, cause, taken: -1 });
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
    this.#foldRepeats();
    for (const entry of this.entries) this.#index(entry);
  }

  #foldRepeats() {
    /** @type {Map<string, Entry[]>} */
    const alike = new Map();
    const fold = () => {
      for (const group of alike.values()) {
        if (group.length > REPEATS) for (const entry of group.slice(1, -1)) entry.routine = true;
      }
      alike.clear();
    };
    for (const entry of this.entries) {
      if (entry.kind === "sent") append(alike, `${entry.node} ${entry.to} ${entry.name}`, entry);
      else if (!entry.routine && !isMessage(entry) && !isSilent(entry)) fold();
    }
    fold();
  }

  /** @param {Entry} entry */
  #index(entry) {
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
   * An entry and all that led to it, latest first.
   * @param {number} index
   */
  causes(index) {
    const chain = [];
    for (let at = index; at >= 0; at = this.entries[at].cause) chain.push(this.entries[at]);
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
export function append(lists, key, value) {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}
