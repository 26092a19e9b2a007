// Shows what the address names, and connects the page to the desk.

import { readAddress, restore } from "../../render/player/script/address.js";
import { connect } from "../../render/player/script/controls.js";
import { find, hit } from "../../render/player/script/dom.js";
import { connectTheme } from "../../render/player/script/theme.js";
import { Desk, sameInstant } from "./desk.js";
import { connectEditor, showProblem } from "./editor.js";
import { behind, front, isServed } from "./engine.js";
import { showGallery } from "./gallery.js";
import { stateIn } from "./link.js";
import { connectPokes } from "./pokes.js";
import { connectTools, showFigures } from "./tools.js";

const FOLLOW_MS = 500;

/** @type {Desk} */
const desk = new Desk(() => void showFigures(desk));
/** The scenario that `play` was given. @type {string | undefined} */
let given;

/** @param {boolean} isDesk */
function turnTo(isDesk) {
  find("#gallery", HTMLElement).hidden = isDesk;
  for (const id of ["#desk", "#tools"]) find(id, HTMLElement).hidden = !isDesk;
  showProblem(undefined);
  scrollTo(0, 0);
}

async function route() {
  const address = readAddress();
  desk.close();
  const own = given && !address.has("gallery") ? { name: given, sets: [] } : undefined;
  const state = await stateIn(address).then(
    (it) => it ?? own,
    (error) => /** @type {Error} */ (error),
  );
  turnTo(state !== undefined && !(state instanceof Error));
  if (state instanceof Error) showProblem(state);
  if (!state || state instanceof Error) await showGallery(given).catch(showProblem);
  else desk.open(state, (player) => restore(address, player));
}

/** The file wins over edits made here, which Undo brings back. */
async function follow() {
  // An editor may take the file away for a moment as it saves.
  const file = await behind.ask("given").then(
    (it) => it.given,
    () => null,
  );
  if (file && file.text !== desk.texts.get(file.name)) {
    desk.texts.set(file.name, file.text);
    if (desk.wanted && desk.state.name === file.name) {
      if (desk.state.text === undefined) desk.refresh();
      else desk.change({ text: undefined });
    }
  }
  // A server that has ended is not asked for ever.
  misses = file ? 0 : misses + 1;
  if (misses < 20) setTimeout(follow, FOLLOW_MS);
}
let misses = 0;

/** @param {number} number Counted round from either end. */
function switchVariant(number) {
  const variant = desk.shown?.variants.at(number % desk.shown.variants.length);
  if (variant !== desk.shown?.variant)
    desk.change({ variant, seed: desk.shown?.seed }, "", sameInstant);
}

/** @param {1 | -1} direction */
function retrace(direction) {
  desk.trail.move(direction);
  desk.refresh();
}

/** @type {(id: string, action: (event: Event) => void) => void} */
const onClick = (id, action) => find(id, HTMLElement).addEventListener("click", action);

onClick("#undo", () => retrace(-1));
onClick("#redo", () => retrace(1));
for (const side of ["#before", "#after"]) {
  onClick(side, () => {
    desk.trail.isBefore = side === "#before";
    desk.refresh(sameInstant);
  });
}
onClick("#variants", (event) => {
  const number = hit(event, "take");
  if (number !== undefined) switchVariant(number);
});
onClick("#changes", (event) => {
  const number = hit(event, "set");
  if (number === -1) desk.change({ text: undefined });
  else if (number !== undefined) desk.change({ sets: desk.state.sets.toSpliced(number, 1) });
});
onClick("#rates", ({ target }) => {
  const { seed, invariant = "" } = target instanceof HTMLElement ? target.dataset : {};
  if (seed)
    desk.change({ seed }, "", (player) => restore(new URLSearchParams({ invariant }), player));
});
const seedField = find("#seed", HTMLInputElement);
seedField.addEventListener("change", () =>
  desk.change({ seed: seedField.value.trim() || undefined }, "", () => {}),
);
addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof Element && event.target.matches("textarea, [type=text]");
  if (
    isTyping ||
    !desk.wanted ||
    !(event.ctrlKey || event.metaKey) ||
    event.key.toLowerCase() !== "z"
  )
    return;
  event.preventDefault();
  retrace(event.shiftKey ? 1 : -1);
});

find("#warnings", HTMLElement).after(find("#player", HTMLElement));
connect(
  () => desk.player,
  (direction) => switchVariant((desk.shown?.variants.indexOf(desk.shown.variant) ?? 0) + direction),
);
connectTheme();
connectPokes(desk);
connectTools(desk);
connectEditor((text) => desk.change({ text }, "text"));

const file = isServed ? await front.ask("given").then((it) => it.given, showProblem) : undefined;
if (file) {
  given = file.name;
  desk.texts.set(file.name, file.text);
  void follow();
}
addEventListener("hashchange", () => void route());
void route();
