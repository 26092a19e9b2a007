// What can be done with the run on show: find another, hunt for one, shrink it, share it, and save it.

import { addressOf } from "../../render/player/script/address.js";
import { find, html } from "../../render/player/script/dom.js";
import { download, hang, keepers } from "../../render/player/script/saving.js";
import { showProblem } from "./editor.js";
import { Refusal, behind, front } from "./engine.js";
import { LONGEST_LINKED, linkTo } from "./link.js";

/** @import { Desk } from "./desk.js" */
/** @import { Shown } from "./engine.js" */
/** @typedef {(desk: Desk, shown: Shown) => Promise<void>} Tool */

/** @type {(...words: (Node | string)[]) => void} */
const say = (...words) => find("#status", HTMLElement).replaceChildren(...words);

/** @type {Tool} */
async function findSeed(desk) {
  const { state } = desk;
  for (let tried = 0, isOver = false; !isOver;) {
    const found = await behind.ask("find", { state, tried });
    if (desk.state !== state) return;
    [tried, isOver] = [found.tried, found.is_over];
    const count = tried.toLocaleString("en");
    if (found.seed === null)
      say(isOver ? `None of the next ${count} seeds fails.` : `Tried ${count} seeds…`);
    else desk.change({ seed: found.seed }, "", () => {});
  }
}

/** Shows a reproduction, under a name that says how it came about.
 * @type {(desk: Desk, from: string, how: string, text: string) => void} */
function showReproduction(desk, from, how, text) {
  const name = `${from.replace(/-(edited|shrunk|hunted)$/, "")}-${how}`;
  desk.change({ name, text, sets: [], variant: undefined, seed: undefined }, "", () => {});
}

/** @type {Tool} */
async function huntRun(desk, { name }) {
  const { state } = desk;
  say("Hunting…");
  const kinds = find("#kinds", HTMLSelectElement).value.split(",");
  const { text, verdict } = await behind.ask("hunt", { state, kinds });
  if (desk.state !== state) return;
  if (text === null) return say(`${verdict} That proves nothing: another seed hunts elsewhere.`);
  showReproduction(desk, name, "hunted", text);
  say(`${verdict} This is that run, shrunk.`);
}

/** @type {Tool} */
async function shrinkRun(desk, { name }) {
  const { state } = desk;
  say("Shrinking…");
  const { text, runs, gains } = await behind.ask("shrink", { state });
  if (desk.state !== state) return;
  showReproduction(desk, name, "shrunk", text);
  say(
    `Shrunk in ${runs} runs: ${gains.map(([what, ends]) => `${what} ${ends.join(" → ")}`).join(", ")}.`,
  );
}

/** A link holds a file's text, since whoever gets it has no such file. @type {Tool} */
async function share(desk, { name, text, variant, seed }) {
  const { state, player } = desk;
  const isBuiltin = state.text === undefined && name === state.name;
  if (new Blob([text]).size > LONGEST_LINKED)
    throw new Refusal("The scenario is past a link's limit of 1 MiB. Download it.");
  const own = isBuiltin
    ? {}
    : { name: state.name === name ? name : name.replace(/-edited$/, ""), text };
  const link = await linkTo({ ...state, ...own, variant, seed });
  const value = new URL(addressOf(link, player), location.href).href;
  const field = html("input", {
    id: "link",
    type: "text",
    readonly: "",
    "aria-label": "The link",
    value,
  });
  const isCopied = await navigator.clipboard?.writeText(value).then(
    () => true,
    () => false,
  );
  say(isCopied ? "This link is copied:" : "Copy this link:", field);
  field.scrollIntoView({ block: "nearest" });
}

/** @type {Tool} */
async function saveRun({ state }, { name, seed, digest }) {
  const file = `${name}-seed-${seed}.toml`;
  download(file, new Blob([(await front.ask("save", { state })).text]));
  say(`Saved ${file}. The command line replays it with the same digest, ${digest}.`);
}

/** Draws the figures, if they are open. @param {Desk} desk */
export async function showFigures({ state, shown }) {
  if (!shown || !find("#figures", HTMLDetailsElement).open) return;
  const { figures = [] } = (await front.ask("figures", { state }).catch(showProblem)) ?? {};
  const framed = figures.map(({ name, title, svg }) => {
    const holder = html("div");
    hang(holder, svg);
    const attributes = { class: "scroll", tabindex: 0, "aria-label": title };
    return html(
      "figure",
      attributes,
      holder,
      keepers(`${shown.name}-${name}`, () => svg),
    );
  });
  find("#hung", HTMLElement).replaceChildren(...framed);
}

/** @param {Desk} desk */
export function connectTools(desk) {
  const tools = { find: findSeed, hunt: huntRun, shrink: shrinkRun, share, download: saveRun };
  for (const [id, tool] of Object.entries(tools)) {
    find(`#${id}`, HTMLElement).addEventListener("click", () => {
      if (desk.shown) tool(desk, desk.shown).catch(showProblem);
    });
  }
  find("#save-source", HTMLElement).addEventListener("click", () => {
    download(
      `${desk.shown?.name ?? "scenario"}.toml`,
      new Blob([find("#source", HTMLTextAreaElement).value]),
    );
  });
  find("#figures", HTMLElement).addEventListener("toggle", () => void showFigures(desk));
}
