// The part of the address after `#`, which remembers the page, the run and the position in it.

import { clamp, lastUpTo } from "./numbers.js";
import { LEVELS } from "./player.js";

/** @import { Player } from "./player.js" */

/** Browsers refuse a page that rewrites its address many times a second. */
const QUIET_MS = 150;
let pending = 0;

export function readAddress() {
  clearTimeout(pending);
  return new URLSearchParams(location.hash.slice(1));
}

/**
 * @param {Record<string, string>} run Names the run that the player shows.
 * @param {Player} player
 */
export function remember(run, player) {
  const { moment, level, chapter, lit } = player;
  const address = new URLSearchParams({
    ...run,
    t: String(moment.time),
    step: String(moment.index),
    level: LEVELS[level],
    chapter: String(chapter),
    lit: String(lit?.index ?? -1),
  });
  clearTimeout(pending);
  pending = setTimeout(() => history.replaceState(null, "", `#${address}`), QUIET_MS);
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
  const named = LEVELS.indexOf(address.has("routine") ? "everything" : (address.get("level") ?? ""));
  // An instant by itself may lie outside the account, and the events cover them all.
  player.look(named < 0 ? Number(Number.isFinite(t)) : named, Math.trunc(chapter) || 0);
  if (Number.isFinite(t)) {
    const time = clamp(Math.round(t), run.begin, run.end);
    const [before, last] = [time - 1, time].map((limit) => lastUpTo(run.times, limit));
    player.go({ index: Number.isInteger(step) ? clamp(step, before, last) : last, time });
    player.lit = run.entries[lit];
  }
}
