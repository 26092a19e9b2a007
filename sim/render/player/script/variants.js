// The choice of a variant, and what is said of the one on show.

import { find, html, prose, refill } from "./dom.js";

/**
 * @typedef {object} Take One variant's run.
 * @property {string} variant
 * @property {string} description
 * @property {string} command
 * @property {string[]} violated
 * @property {string | null} outcome
 */

/** @type {(violated: string[] | undefined) => HTMLElement} */
export function signOf(violated) {
  const [tone, sign] = !violated
    ? ["muted", "·"]
    : violated.length > 0
      ? ["bad", "✗"]
      : ["good", "✓"];
  return html("span", { class: `sign ${tone}` }, `${sign} `);
}

/**
 * @param {Take} take
 * @param {{variant: string, violated?: string[]}[]} all On the same seed. Some may not have run yet.
 */
export function showVariants({ variant, description, command, violated, outcome }, all) {
  const buttons = all.map((other, number) => {
    const attributes = { "data-take": number, "aria-pressed": String(other.variant === variant) };
    return html("button", attributes, signOf(other.violated), other.variant);
  });
  const list = find("#variants", HTMLElement);
  const [was, pressed] = [
    list.querySelector("[aria-pressed=true]")?.lastChild?.textContent,
    buttons[all.findIndex((it) => it.variant === variant)],
  ];
  refill(list, buttons, "data-take");
  // A grid's list scrolls.
  if (was !== variant) list.scrollTop = pressed.offsetTop - list.offsetTop - 40;
  find("#about", HTMLElement).replaceChildren(...prose(description));
  find("#command", HTMLElement).textContent = command;
  const verdict = find("#verdict", HTMLElement);
  // What a partial fix has mended shows only beside the other variants.
  const elsewhere = new Set(all.flatMap((other) => other.violated ?? []));
  const mended = [...elsewhere].filter((name) => !violated.includes(name)).join(" or ");
  const ending = outcome ? ` The run ends: ${outcome}.` : "";
  verdict.hidden = violated.length > 0 && !mended;
  verdict.textContent =
    violated.length > 0
      ? `✓ No violation of ${mended} here.`
      : `✓ No violation on this seed.${ending}`;
}
