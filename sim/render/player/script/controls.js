// Buttons, keys and the pointer.

import { find, hit } from "./dom.js";
import { LEVELS, SCRUB_STEPS } from "./player.js";
import { keepers } from "./saving.js";

/** @import { Player } from "./player.js" */
/** @typedef {(player: Player) => void} Action */

/** @type {(action: Action) => Action} */
const pausing = (action) => (player) => {
  player.pause();
  action(player);
};

/** Each has its keys, and perhaps a button with its name. @type {[string, string[], Action][]} */
const ACTIONS = [
  ["play", [" ", "k"], (player) => (player.frame ? player.pause() : player.play())],
  ["start", ["Home"], pausing((player) => player.seek(0))],
  ["end", ["End"], pausing((player) => player.seek(Infinity))],
  ["back", ["ArrowLeft"], pausing((player) => player.step(-1))],
  ["forward", ["ArrowRight"], pausing((player) => player.step(1))],
  ["violation", ["v"], pausing((player) => player.toViolation())],
  ["more", ["+", "="], (player) => player.look(player.level + 1)],
  ["less", ["-"], (player) => player.look(player.level - 1)],
  ["light", ["c"], pausing((player) => (player.lit = player.current))],
  ["unlight", ["Escape"], (player) => (player.lit = undefined)],
];

/** @type {(index: number) => Action} */
const choosing = (index) =>
  pausing((player) => {
    const entry = player.run.entries[index];
    if (entry) player.choose(entry);
  });

/**
 * @param {() => Player | undefined} current The player on show.
 * @param {(direction: number) => void} turnVariant
 */
export function connect(current, turnVariant) {
  const act = (/** @type {Action} */ action) => {
    const player = current();
    if (!player) return;
    action(player);
    player.draw();
  };
  for (const [name, , action] of ACTIONS) {
    document.getElementById(name)?.addEventListener("click", () => act(action));
  }
  LEVELS.forEach((name, level) => {
    find(`#${name}`, HTMLElement).addEventListener("click", () => act((it) => it.look(level)));
  });
  const scrubber = find("#scrub", HTMLInputElement);
  scrubber.max = String(SCRUB_STEPS);
  scrubber.addEventListener("input", () => {
    act(
      pausing((player) =>
        player.seek((player.steps.length * scrubber.valueAsNumber) / SCRUB_STEPS),
      ),
    );
  });
  for (const list of document.querySelectorAll("#player .entries")) {
    list.addEventListener("click", (event) => {
      const index = hit(event, "entry");
      if (index !== undefined) act(choosing(index));
    });
  }
  document.addEventListener("keydown", (event) => {
    if (!current() || !isForPlayer(event)) return;
    const action = ACTIONS.find(([, keys]) => keys.includes(event.key))?.[2];
    if (action) act(action);
    else if (event.key === "[" || event.key === "]") turnVariant(event.key === "]" ? 1 : -1);
    else return;
    event.preventDefault();
  });
  find("#stage", HTMLElement).addEventListener("click", (event) => {
    const index = hit(event, "entry");
    const seeking = pausing((player) => {
      player.goToTime(player.stage?.timeAt(event.clientX) ?? 0);
      player.lit = undefined;
    });
    act(index === undefined ? seeking : choosing(index));
  });
  // A button that the pointer has pressed must not keep the keys for itself.
  const keysToPlayer = (/** @type {MouseEvent} */ event) => {
    if (event.detail > 0 && event.target instanceof Element && event.target.closest("button"))
      find("#stage", HTMLElement).focus({ preventScroll: true });
  };
  for (const id of ["#player", "#theme"])
    find(id, HTMLElement).addEventListener("click", keysToPlayer, true);
  addEventListener("resize", () => act(() => {}));
  find("#keep", HTMLElement).append(keepers("timeline", () => current()?.stage?.sheet.svg ?? ""));
}

/**
 * Keys keep their usual meaning on a control that has one, and while the player is out of sight.
 * @param {KeyboardEvent} event
 */
function isForPlayer({ key, target, ctrlKey, metaKey, altKey }) {
  if (ctrlKey || metaKey || altKey || !(target instanceof Element)) return false;
  if (target.closest("select, textarea, dialog, input:not(#scrub), .scroll")) return false;
  if (key === " " && target.matches("button, summary")) return false;
  const player = find("#player", HTMLElement);
  if (player.contains(target)) return true;
  const { top, bottom } = player.getBoundingClientRect();
  return top < innerHeight && bottom > 0;
}
