// The part of the address after `#`, which remembers the page, the run and the position in it.

import { clamp, lastUpTo } from "./numbers.js";
import { LEVELS } from "./player.js";

/** @import { Player } from "./player.js" */

/** Browsers refuse a page that rewrites its address many times a second. */
const QUIET_MS = 350;
let pending = 0;
let latestAddress = "";

export function readAddress() {
  clearTimeout(pending);
  pending = 0;
  return new URLSearchParams(location.hash.slice(1));
}

/**
 * @param {string[][]} run The keys and values that name the run.
 * @param {Player} [player]
 */
export function addressOf(run, player) {
  if (!player) return `#${new URLSearchParams(run)}`;
  const { moment, level, chapter, lit } = player;
  const position = {
    t: String(moment.time),
    step: String(moment.index),
    level: LEVELS[level],
    chapter: String(chapter),
    lit: String(lit?.index ?? -1),
  };
  return `#${new URLSearchParams([...run, ...Object.entries(position)])}`;
}

/** @param {string} address */
export function remember(address) {
  latestAddress = address;
  pending ||= setTimeout(() => {
    pending = 0;
    history.replaceState(null, "", latestAddress);
  }, QUIET_MS);
}

/**
 * Puts the player where an address says. Whatever in it makes no sense is passed over.
 * @param {URLSearchParams} address
 * @param {Player} player
 */
export function restore(address, player) {
  const [t, step, chapter, lit] = ["t", "step", "chapter", "lit"].map((key) =>
    Number(address.get(key) || NaN),
  );
  const { run } = player;
  const named = LEVELS.indexOf(
    address.has("routine") ? "everything" : (address.get("level") ?? ""),
  );
  // An instant by itself may lie outside the account, and the events cover them all.
  player.look(named < 0 ? Number(Number.isFinite(t)) : named, Math.trunc(chapter) || 0);
  if (Number.isFinite(t)) {
    const time = clamp(Math.round(t), run.begin, run.end);
    const [before, last] = [time - 1, time].map((limit) => lastUpTo(run.times, limit));
    player.go({ index: Number.isInteger(step) ? clamp(step, before, last) : last, time });
    player.lit = run.entries[lit];
  }
  const violation = run.firstViolations.find(({ name }) => name === address.get("invariant"));
  if (violation) player.choose(violation);
}
