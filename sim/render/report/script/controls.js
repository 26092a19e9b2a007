// Buttons, keys and the pointer.

import { find, hit } from "./dom.js";
import { SCRUB_STEPS } from "./player.js";

/** @import { Player } from "./player.js" */
/** @typedef {(player: Player) => void} Action */

const ZOOM = 1.6;
/** A pointer that moves further than this drags, and does not click. */
const DRAG_PIXELS = 5;

/** @type {(action: Action) => Action} */
const pausing = (action) => (player) => {
  player.pause();
  action(player);
};

/** Each has its keys, and perhaps a button with its name. @type {[string, string[], Action][]} */
const ACTIONS = [
  ["play", [" ", "k"], (player) => (player.frame ? player.pause() : player.play())],
  ["start", ["Home"], pausing((player) => player.rewind())],
  ["end", ["End"], pausing((player) => player.seek(Infinity))],
  ["back", ["ArrowLeft"], pausing((player) => player.step(-1))],
  ["forward", ["ArrowRight"], pausing((player) => player.step(1))],
  ["violation", ["v"], pausing((player) => player.toViolation())],
  ["zoom-in", ["+", "="], (player) => player.zoom(1 / ZOOM)],
  ["zoom-out", ["-"], (player) => player.zoom(ZOOM)],
  ["fit", ["0"], (player) => player.look(0, Infinity)],
  ["why", ["c"], pausing(lightLatest)],
  ["unlight", ["Escape"], (player) => player.light(-1)],
];

/** @type {Action} */
function lightLatest(player) {
  player.light(player.axis.steps.findLast((index) => index <= player.moment.index) ?? -1);
}

/** @type {(index: number) => Action} */
const choosing = (index) =>
  pausing((player) => {
    const entry = player.run.entries[index];
    player.light(player.lit[0] === entry ? -1 : index);
    if (index >= player.run.first) player.go(entry);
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
  const scrubber = find("#scrub", HTMLInputElement);
  scrubber.max = String(SCRUB_STEPS);
  scrubber.addEventListener("input", () => {
    act(
      pausing((player) => player.seek((player.axis.length * scrubber.valueAsNumber) / SCRUB_STEPS)),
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
  const stage = find("#stage", HTMLElement);
  connectPointer(stage, act);
  let width = 0;
  addEventListener("resize", () => {
    if (stage.clientWidth !== width) act((player) => player.look(player.view.from, player.span));
    width = stage.clientWidth;
  });
}

/**
 * Keys keep their usual meaning on a control that has one, and while the player is out of sight.
 * @param {KeyboardEvent} event
 */
function isForPlayer({ key, target, ctrlKey, metaKey, altKey }) {
  if (ctrlKey || metaKey || altKey || target instanceof HTMLSelectElement) return false;
  if (key === " " && target instanceof Element && target.matches("button, summary, #routine"))
    return false;
  const player = find("#player", HTMLElement);
  if (target instanceof Node && player.contains(target)) return true;
  const { top, bottom } = player.getBoundingClientRect();
  return target === document.body && top < innerHeight && bottom > 0;
}

/**
 * A click chooses an entry or moves the cursor, a drag pans, and a pinch or Ctrl-wheel zooms.
 * @param {HTMLElement} stage
 * @param {(action: Action) => void} act
 */
function connectPointer(stage, act) {
  /** @type {(player: Player, x: number) => number} */
  const placeAt = (player, x) =>
    player.timeline?.placeAt(x - stage.getBoundingClientRect().left) ?? 0;
  /** @type {(pixels: number) => Action} */
  const panning = (pixels) => (player) =>
    player.look(player.view.from + placeAt(player, pixels) - placeAt(player, 0), player.span);
  /** @type {{x: number, entry: number | undefined, isDrag: boolean} | undefined} */
  let press;
  stage.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    press = { x: event.clientX, entry: hit(event, "entry"), isDrag: false };
    stage.setPointerCapture(event.pointerId);
  });
  stage.addEventListener("pointermove", ({ clientX }) => {
    if (!press || (!press.isDrag && Math.abs(clientX - press.x) < DRAG_PIXELS)) return;
    act(panning(press.x - clientX));
    press = { ...press, x: clientX, isDrag: true };
  });
  stage.addEventListener("pointerup", ({ clientX }) => {
    if (press?.isDrag === false) {
      const seeking = pausing((player) => {
        player.seek(placeAt(player, clientX));
        player.light(-1);
      });
      act(press.entry === undefined ? seeking : choosing(press.entry));
    }
    press = undefined;
  });
  stage.addEventListener("pointercancel", () => (press = undefined));
  const turnWheel = (/** @type {WheelEvent} */ event) => {
    const { ctrlKey, metaKey, deltaX, deltaY, clientX } = event;
    if (ctrlKey || metaKey)
      act((player) => player.zoom(ZOOM ** (deltaY / 100), placeAt(player, clientX)));
    else if (Math.abs(deltaX) > Math.abs(deltaY)) act(panning(deltaX));
    else return;
    event.preventDefault();
  };
  stage.addEventListener("wheel", turnWheel, { passive: false });
}
