// Makes pages with the real binary, and opens them in Chromium: from disk with the network off, or
// from a `play` on loopback.

import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { pathToFileURL } from "node:url";
import { launch } from "./launch.js";

assert(process.env.SPLITBRAIN, "set SPLITBRAIN to the binary under test");
export const scratch = mkdtempSync(join(tmpdir(), "splitbrain-report-"));
const browser = await launch();
const servers = [];
after(async () => {
  await browser.close();
  for (const server of servers) server.kill();
  rmSync(scratch, { recursive: true });
});

/** What a command prints. Status 1, an unmet expectation, is no failure here. */
export function splitbrain(...args) {
  const options = { cwd: scratch, encoding: "utf8", maxBuffer: 1 << 28 };
  const { status, stdout, stderr, error } = spawnSync(process.env.SPLITBRAIN, args, options);
  assert(status === 0 || status === 1, `splitbrain ${args.join(" ")}: ${error ?? stderr}`);
  return stdout;
}

/** Every record and violation of one run, as `replay` exports them. */
export function records(...args) {
  return splitbrain("replay", ...args, "--format", "jsonl")
    .trim()
    .split("\n")
    .map(JSON.parse);
}

export function scenario(name, text) {
  writeFileSync(join(scratch, `${name}.toml`), text);
  return `./${name}.toml`;
}

/** Runs a command with `--out`, and moves index.html away from the files that came with it. */
export function report(...args) {
  const out = mkdtempSync(join(scratch, "out-"));
  const printed = splitbrain(...args, "--out", out);
  const file = `${out}.html`;
  copyFileSync(join(out, "index.html"), file);
  return { out, file, printed, bytes: statSync(file).size, url: pathToFileURL(file).href };
}

/** Starts `play`, and gives its address. */
export async function serve(...args) {
  const options = { cwd: scratch, stdio: ["ignore", "pipe", "ignore"] };
  const server = spawn(process.env.SPLITBRAIN, ["play", "--no-open", ...args], options);
  servers.push(server);
  return String(await once(server.stdout, "data")).trim();
}

/** The two ways to the playground. Each gives its address. */
export const WAYS = {
  served: () => serve(),
  "from disk": () => pathToFileURL(process.env.PLAYGROUND).href,
};

/** Clicks a button, and gives the path of the file that it saves. */
export async function saved(page, button) {
  const [download] = await Promise.all([page.waitForEvent("download"), button.click()]);
  const path = join(mkdtempSync(join(scratch, "saved-")), download.suggestedFilename());
  await download.saveAs(path);
  return path;
}

/** Opens a page, and fails the test if it logs an error or asks for anything but itself. */
export async function open(test, url, options = {}) {
  const context = await browser.newContext({
    viewport: { width: 1280, height: 1000 },
    offline: url.startsWith("file:"),
    ...options,
  });
  const page = await context.newPage();
  page.setDefaultTimeout(15_000);
  const problems = [];
  page.on("console", (message) => problems.push(`console: ${message.text()}`));
  page.on("pageerror", (error) => problems.push(error.stack));
  page.on("dialog", (dialog) => problems.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
  page.on("request", (request) => {
    const [own, asked] = [url, request.url()].map((it) => it.split("#")[0]);
    if (![own, `${own}ask`].includes(asked) && !asked.startsWith("blob:"))
      problems.push(`request: ${asked}`);
  });
  test.after(async () => {
    await context.close();
    assert.deepEqual(problems, []);
  });
  await page.goto(url);
  return page;
}

/** Waits until the player shows a run, of this variant if one is named. */
export async function ready(page, variant = "") {
  const pressed = page.locator('#player[aria-busy="false"] [data-take][aria-pressed="true"]');
  await pressed.filter({ hasText: variant }).waitFor();
}

export async function openPlayer(test, url, options) {
  const page = await open(test, url, options);
  await ready(page);
  await page.locator("#stage").scrollIntoViewIfNeeded();
  return page;
}

export const text = (page, selector) => page.locator(selector).textContent();
export const texts = (page, selector) => page.locator(selector).allTextContents();

/** The player's time, in microseconds, as near as it is shown. */
export const now = async (page) => Math.round(parseFloat(await text(page, "#time")) * 1e6);

/** A time is shown cut short, to a millisecond or finer. */
export function assertShown(actual, expected, what) {
  assert(actual <= expected && expected < actual + 1000, `${what}: ${actual} is not ${expected}`);
}

/** The pairs of the timeline's labels that overlap, and the labels that leave its frame. */
export function collisions(page) {
  return page.evaluate(() => {
    const frame = document.querySelector("#timeline").getBoundingClientRect();
    const labels = [...document.querySelectorAll("#timeline text")].filter((it) => it.textContent);
    const boxes = labels.map((label) => [label.textContent, label.getBoundingClientRect()]);
    // A label's box includes its halo and the leading of its line.
    const meet = (one, other) =>
      Math.min(one.right, other.right) - Math.max(one.left, other.left) > 3 &&
      Math.min(one.bottom, other.bottom) - Math.max(one.top, other.top) > 5;
    return boxes.flatMap(([words, box], at) => [
      ...(box.left < frame.left - 2 || box.right > frame.right + 2
        ? [`${words} leaves the frame`]
        : []),
      ...boxes
        .slice(0, at)
        .flatMap(([other, its]) => (meet(box, its) ? `${words} meets ${other}` : [])),
    ]);
  });
}

/** Whether all of each element is within the window. */
export function inView(page, selectors) {
  const isSeen = (selector) => {
    const { top, bottom, left, right } = document.querySelector(selector).getBoundingClientRect();
    return top >= -1 && left >= 0 && bottom <= innerHeight + 1 && right <= innerWidth;
  };
  return Promise.all(selectors.map((selector) => page.evaluate(isSeen, selector)));
}

/** The text of the page as it is printed on A4. */
export async function onPaper(page) {
  const options = { input: await page.pdf({ format: "A4" }), encoding: "utf8" };
  return execFileSync("pdftotext", ["-raw", "-", "-"], options).replace(/\s+/g, " ");
}
