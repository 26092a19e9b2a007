// Shows the page that the address names, and gives the player its run.

import { addressOf, readAddress, remember, restore } from "../player/script/address.js";
import { connect } from "../player/script/controls.js";
import { find, hit, html, unpack } from "../player/script/dom.js";
import { Player } from "../player/script/player.js";
import { Run } from "../player/script/run.js";
import { hang, keepers } from "../player/script/saving.js";
import { connectTheme } from "../player/script/theme.js";
import { showVariants } from "../player/script/variants.js";

/**
 * @typedef {import("../player/script/variants.js").Take & {packed: string}} Packed As cases.rs wrote it.
 * @typedef {{label: string, opening: number, takes: Packed[]}} Case Variants on one seed.
 * @typedef {{page: HTMLElement, cases: Case[], case: number, take: number}} Choice
 */

const pages = [...document.querySelectorAll("main > section")].filter(
  (it) => it instanceof HTMLElement,
);
const panel = find("#player", HTMLElement);
const seeds = find("#case", HTMLSelectElement);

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
  await prepareFigures(page);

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
  if (!address.has("variant")) return;
  panel.scrollIntoView();
  find("#view", HTMLElement).scrollIntoView({ block: "nearest" });
  find("#stage", HTMLElement).focus({ preventScroll: true });
}

/** @param {HTMLElement} page */
async function prepareFigures(page) {
  for (const figure of page.querySelectorAll("figure[data-name]")) {
    const [name, holder] = [figure.getAttribute("data-name") ?? "", figure.children[0]];
    figure.removeAttribute("data-name");
    const packed = holder.getAttribute("data-packed");
    if (packed) hang(holder, await unpack(packed));
    const source = () => new XMLSerializer().serializeToString(holder.shadowRoot ?? holder);
    figure.append(keepers(name, source));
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

/** @type {(choice: Choice) => Packed} */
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
  const player = new Player(
    run,
    () => hasMoved && remember(addressOf(Object.entries(names), player)),
  );
  playing?.pause();
  playing = player;
  position(player);
  player.draw();
  hasMoved = true;
}

/** @param {Choice} choice */
function showChoice(choice) {
  seeds.replaceChildren(...choice.cases.map(({ label }) => html("option", {}, label)));
  seeds.selectedIndex = choice.case;
  seeds.disabled = choice.cases.length === 1;
  showVariants(takeOf(choice), choice.cases[choice.case].takes);
}

/** @param {number} take Counted round from either end. */
function switchVariant(take) {
  const before = playing;
  if (!chosen || !before) return;
  const { length } = chosen.cases[chosen.case].takes;
  void load({ ...chosen, take: (take + length) % length }, (player) => player.follow(before), true);
}

find("#variants", HTMLElement).addEventListener("click", (event) => {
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
connectTheme();

// A link to the address that is there already sets off no event of its own.
addEventListener("click", ({ target }) => {
  if (target instanceof HTMLAnchorElement && target.href === location.href) void route();
});
addEventListener("hashchange", () => void route());
void route();
