// What a visitor does in the playground.

import assert from "node:assert/strict";
import { saved, splitbrain, text, texts } from "./support.js";

/** Waits until the page has drawn the last change. */
export const drawn = (page) =>
  page.locator('#desk:not([hidden]) #player[aria-busy="false"]').waitFor({ state: "attached" });

export const control = (page, path) => page.locator(`.control[data-path="${path}"]`);

export async function type(page, path, value) {
  await control(page, path).locator("[type=text]").fill(value);
  await page.keyboard.press("Enter");
  await drawn(page);
}

export async function click(page, target) {
  await (typeof target === "string" ? page.locator(target) : target).click();
  await drawn(page);
}

export const button = (page, name) => page.getByRole("button", { name, exact: true });

export const violations = (page) => texts(page, "#violations span");

/** The run that the command under the player gives. */
export async function replayed(page) {
  const words = (await text(page, "#command")).match(/'[^']*'|\S+/g).slice(1);
  const args = words.map((word) => word.replace(/^'(.*)'$/, "$1"));
  return JSON.parse(splitbrain(...args, "--format", "json"));
}

/** Downloads the run, which must replay with the digest that the page gives. */
export async function assertDownloads(page) {
  const file = await saved(page, page.locator("#download"));
  const run = JSON.parse(splitbrain("replay", file, "--format", "json"));
  assert((await text(page, "#status")).endsWith(`${run.digest}.`));
  return run;
}
