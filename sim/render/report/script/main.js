// Shows the page that the address names, and gives the player its run.

import { readAddress, remember, restore } from "./address.js";
import { connect } from "./controls.js";
import { find, hit, html, unpack } from "./dom.js";
import { Player } from "./player.js";
import { Run } from "./run.js";

/**
 * @typedef {object} Take One variant's run, as cases.rs wrote it.
 * @property {string} variant
 * @property {string} description
 * @property {string} command
 * @property {string[]} violated
 * @property {string | null} outcome
 * @property {string} packed
 *
 * @typedef {{label: string, opening: number, takes: Take[]}} Case Variants on one seed.
 * @typedef {{page: HTMLElement, cases: Case[], case: number, take: number}} Choice
 */

const pages = [...document.querySelectorAll("main > section")].filter(
  (it) => it instanceof HTMLElement,
);
const panel = find("#player", HTMLElement);
const seeds = find("#case", HTMLSelectElement);
const variants = find("#variants", HTMLElement);

/** @type {Choice | undefined} */
let chosen;
/** @type {Player | undefined} */
let playing;

async function route() {
  const address = readAddress();
  const page = pages.find((it) => it.dataset.page === address.get("page")) ?? pages[0];
  const isNewPage = page.hidden;
  for (const each of pages) each.hidden = each !== page;
  document.title = `${page.querySelector("h1")?.textContent} · splitbrain`;
  if (isNewPage) scrollTo(0, 0);
  playing?.pause();
  playing = chosen = undefined;
  await unpackFigures(page);

  const data = page.querySelector(".cases");
  if (!data || page.hidden) return;
  /** @type {Case[]} */
  const cases = JSON.parse(data.textContent ?? "");
  const wanted = Number(address.get("case"));
  const number = cases[wanted] ? wanted : 0;
  const named = cases[number].takes.findIndex(({ variant }) => variant === address.get("variant"));
  data.after(panel);
  const take = named < 0 ? cases[number].opening : named;
  await load({ page, cases, case: number, take }, (player) => restore(address, player), false);
  if (address.has("variant")) panel.scrollIntoView();
}

/** @param {HTMLElement} page */
async function unpackFigures(page) {
  for (const holder of page.querySelectorAll("[data-packed]")) {
    const text = await unpack(holder.getAttribute("data-packed") ?? "");
    const picture = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
    if (!holder.shadowRoot) holder.attachShadow({ mode: "open" }).append(picture);
    holder.removeAttribute("data-packed");
  }
}

/**
 * @param {Choice} choice
 * @param {(player: Player) => void} position
 * @param {boolean} isMove False if the address already says all there is to remember.
 */
async function load(choice, position, isMove) {
  chosen = choice;
  playing?.pause();
  panel.setAttribute("aria-busy", "true");
  const run = new Run(JSON.parse(await unpack(takeOf(choice).packed)));
  if (chosen !== choice) return;
  panel.hidden = false;
  showChoice(choice);
  start(choice, run, position, isMove);
  panel.setAttribute("aria-busy", "false");
}

/** @type {(choice: Choice) => Take} */
const takeOf = (choice) => choice.cases[choice.case].takes[choice.take];

/**
 * @param {Choice} choice
 * @param {Run} run
 * @param {(player: Player) => void} position
 * @param {boolean} isMove
 */
function start(choice, run, position, isMove) {
  const names = {
    page: choice.page.dataset.page ?? "",
    case: String(choice.case),
    variant: takeOf(choice).variant,
  };
  let hasMoved = isMove;
  const player = new Player(run, () => hasMoved && remember(names, player));
  playing?.pause();
  playing = player;
  position(player);
  player.draw();
  hasMoved = true;
  find("#violation", HTMLButtonElement).disabled = run.violations.length === 0;
}

/** @param {Choice} choice */
function showChoice(choice) {
  const { description, command, violated, outcome } = takeOf(choice);
  seeds.replaceChildren(...choice.cases.map(({ label }) => html("option", {}, label)));
  seeds.selectedIndex = choice.case;
  seeds.disabled = choice.cases.length === 1;
  const hadFocus = variants.contains(document.activeElement);
  const buttons = choice.cases[choice.case].takes.map((take, number) => {
    const [tone, sign] = take.violated.length > 0 ? ["bad", "✗ "] : ["good", "✓ "];
    const attributes = { "data-take": number, "aria-pressed": String(number === choice.take) };
    return html("button", attributes, html("span", { class: tone }, sign), take.variant);
  });
  variants.replaceChildren(...buttons);
  if (hadFocus) buttons[choice.take].focus({ preventScroll: true });
  find("#about", HTMLElement).textContent = description;
  find("#command", HTMLElement).textContent = command;
  const verdict = find("#verdict", HTMLElement);
  // What a partial fix has mended shows only beside the other variants.
  const elsewhere = new Set(choice.cases[choice.case].takes.flatMap((take) => take.violated));
  const mended = [...elsewhere].filter((name) => !violated.includes(name)).join(" or ");
  const ending = outcome ? ` The run ends: ${outcome}.` : "";
  verdict.hidden = violated.length > 0 && !mended;
  verdict.textContent =
    violated.length > 0
      ? `✓ No violation of ${mended} here.`
      : `✓ No violation on this seed.${ending}`;
}

/** @param {number} take Counted round from either end. */
function switchVariant(take) {
  const before = playing;
  if (!chosen || !before) return;
  const { length } = chosen.cases[chosen.case].takes;
  void load({ ...chosen, take: (take + length) % length }, (player) => player.follow(before), true);
}

variants.addEventListener("click", (event) => {
  const take = hit(event, "take");
  if (take !== undefined) switchVariant(take);
});
seeds.addEventListener("change", () => {
  const number = seeds.selectedIndex;
  if (chosen)
    void load({ ...chosen, case: number, take: chosen.cases[number].opening }, () => {}, true);
});
connect(
  () => playing,
  (direction) => switchVariant((chosen?.take ?? 0) + direction),
);

const root = document.documentElement;
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const setTheme = (/** @type {boolean} */ isDark) =>
  (root.dataset.theme = isDark ? "dark" : "light");
setTheme(prefersDark.matches);
prefersDark.addEventListener("change", ({ matches }) => setTheme(matches));
find("#theme", HTMLElement).addEventListener("click", () =>
  setTheme(root.dataset.theme !== "dark"),
);

addEventListener("hashchange", () => void route());
void route();
