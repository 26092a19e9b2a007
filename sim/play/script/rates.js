// What fills in behind a run: the other variants' verdicts, and the rates over seeds.

import { find, html, refill, svg } from "../../render/player/script/dom.js";
import { showVariants } from "../../render/player/script/variants.js";
import { behind } from "./engine.js";

/** @import { Rate, Shown, State } from "./engine.js" */

/** A grid has many more, whose verdicts come after the rates. */
const FIRST_VARIANTS = 12;

/** @type {(mean: string[]) => HTMLElement} */
const meanRow = ([name, value, doc]) => html("li", { title: doc }, name, html("span", {}, value));

/** @param {Rate} rate */
function rateRow({ name, doc, verdict, tone, rate, interval: [low, high], seed }) {
  const bar = svg(
    "svg",
    { viewBox: "0 0 100 1", preserveAspectRatio: "none", "aria-hidden": "true" },
    svg("rect", { class: "interval", x: 100 * low, width: 100 * (high - low), height: 1 }),
    svg("rect", { x: 97 * rate, width: 3, height: 1 }),
  );
  const watch = { "data-seed": seed ?? "", "data-invariant": name, title: `Watch seed ${seed}` };
  const words = seed === null ? html("span", {}, verdict) : html("button", watch, verdict);
  return html("li", { class: tone }, html("span", { class: "name", title: doc }, name), bar, words);
}

/**
 * @param {State} state
 * @param {() => boolean} isWanted
 */
async function fillRates(state, isWanted) {
  const list = find("#rates", HTMLElement);
  // The seed on show is no part of a rate.
  const subject = JSON.stringify({ ...state, seed: undefined });
  if (list.dataset.of === subject) return list.setAttribute("aria-busy", "false");
  delete list.dataset.of;
  try {
    for (let soFar = "", isDone = false; !isDone;) {
      const { rows, means, seeds, wanted, so_far } = await behind.ask("rates", {
        state,
        so_far: soFar,
      });
      if (!isWanted()) return undefined;
      [soFar, isDone] = [so_far, seeds >= wanted];
      const [some, all] = [seeds, wanted].map((count) => count.toLocaleString("en"));
      find("#seeds", HTMLElement).textContent =
        `${state.variant} over ${isDone ? "" : `${some} of `}${all} seed${wanted > 1 ? "s" : ""}`;
      refill(list, rows.map(rateRow), "data-invariant");
      find("#means ul", HTMLElement).replaceChildren(...means.map(meanRow));
      // Where nothing can break, the means are the result.
      find("#means", HTMLDetailsElement).open ||= rows.length === 0;
      list.setAttribute("aria-busy", "false");
    }
    list.dataset.of = subject;
  } catch (error) {
    if (isWanted() && error instanceof Error) list.replaceChildren(html("pre", {}, error.message));
  }
  return undefined;
}

/**
 * @param {State} state With its variant, and its text, so that it differs once a file has changed.
 * @param {Shown} shown
 * @param {() => boolean} isWanted False once another run is on show.
 */
export async function fillIn(state, shown, isWanted) {
  const all = shown.variants.map((variant) => {
    return { variant, violated: variant === shown.variant ? shown.violated : undefined };
  });
  showVariants(shown, all);
  find("#rates", HTMLElement).setAttribute("aria-busy", "true");
  const judge = async (/** @type {typeof all} */ some) => {
    for (const other of some.filter((it) => !it.violated)) {
      if (!isWanted()) return;
      // A variant that does not take these settings says why when it is chosen.
      const verdict = behind.ask("verdict", { state: { ...state, variant: other.variant } });
      other.violated = await verdict.then(
        (it) => it.violated,
        () => undefined,
      );
    }
    if (isWanted()) showVariants(shown, all);
  };
  await judge(all.slice(0, FIRST_VARIANTS));
  if (isWanted()) await fillRates(state, isWanted);
  await judge(all.slice(FIRST_VARIANTS));
}
