// The report's tables, figures and commands, on screens of every width and on paper.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import * as support from "./support.js";

const { open, openPlayer, ready, report, saved, scenario, splitbrain, text, texts } = support;

/** The verdicts that reach past the right edge of the page. */
const cutOff = (page) =>
  page.locator("td:is(.good, .bad)").evaluateAll((cells) => {
    const edge = document.documentElement.clientWidth;
    return cells
      .filter((it) => it.getBoundingClientRect().right > edge)
      .map((it) => it.textContent);
  });

test("no verdict is cut off on a tablet or on paper, and paper is light", async (t) => {
  const { url } = report("run", "setnx-crash", "--seeds", "20");
  const page = await openPlayer(t, url, {
    viewport: { width: 768, height: 1024 },
    colorScheme: "dark",
  });
  assert((await page.locator("td.bad").count()) >= 2);
  assert.deepEqual(await cutOff(page), []);
  const filter = () =>
    page
      .locator("figure svg")
      .first()
      .evaluate((it) => getComputedStyle(it).filter);
  assert.match(await filter(), /invert/);
  await page.emulateMedia({ media: "print" });
  assert.equal(await filter(), "none");
  assert.equal(await page.evaluate(() => getComputedStyle(document.body).color), "rgb(27, 31, 36)");
  const paper = await support.onPaper(page);
  for (const verdict of await texts(page, "td:is(.good, .bad)"))
    assert(paper.includes(verdict.trim()), verdict);
});

test("a figure is saved as SVG and as PNG, and copied", async (t) => {
  const made = report("replay", "gc-pause");
  const page = await openPlayer(t, made.url, {
    permissions: ["clipboard-read", "clipboard-write"],
  });
  const button = (name) => page.locator("figure").first().getByRole("button", { name });
  const words = (path) => readFileSync(path, "utf8").match(/<text/g).length;
  assert.equal(words(await saved(page, button("SVG"))), words(`${made.out}/timeline.svg`));
  const png = readFileSync(await saved(page, button("PNG")));
  assert.deepEqual([png.toString("latin1", 1, 4), png.readUInt32BE(16)], ["PNG", 2200]);
  await button("Copy").click();
  await button("Copied").waitFor();
  assert.deepEqual(await page.evaluate(async () => (await navigator.clipboard.read())[0].types), [
    "image/png",
  ]);
});

test("a grid comes first as a matrix, in which every cell plays", async (t) => {
  const { url, out } = report("run", "lock-comparison", "--seeds", "3");
  const [{ variants }] = JSON.parse(readFileSync(`${out}/results.json`)).scenarios;
  const page = await openPlayer(t, url, { viewport: { width: 1440, height: 900 } });
  assert.match(await text(page, "h1 + p"), /^lock-comparison · \d+ models · 3 seeds$/);
  assert((await page.locator(".matrix").boundingBox()).y < 350);
  assert.equal(await page.locator(".matrix td a").count(), variants.length);
  assert.equal(
    await page
      .locator(".matrix th")
      .first()
      .evaluate((it) => getComputedStyle(it).position),
    "sticky",
  );
  await page.locator(".matrix td a").last().click();
  await ready(page, variants.at(-1).name);
});

test("each ✗ of a large sweep has a run or its command, and the settings say what was varied", async (t) => {
  const vary = ["--vary", "fault.gc.for=31s..70s:40", "--variant", "lease-only"];
  const flags = ["--shard", "1/2", "--size", "900x600", "--theme", "dark"];
  const { url, out } = report("sweep", "gc-pause", ...vary, "--seeds", "4", ...flags);
  const page = await openPlayer(t, url);
  const cells = page.locator("div:not(.answers) > table td.bad");
  assert.equal(await cells.locator("a, summary").count(), await cells.count());
  await cells.locator("summary").last().click();
  const command = (await cells.locator("code").last().innerText()).split(" ").slice(1);
  assert(JSON.parse(splitbrain(...command, "--format", "json")).violations.length > 0);
  const settings = await text(page, ".settings pre");
  assert.match(settings, /^# fault\.gc\.for is varied: 31s, 32s/);
  assert.doesNotMatch(settings, /^for =/m);
  const [own] = await texts(page, "section > pre.command");
  const drawn = readFileSync(`${out}/sweep.svg`, "utf8");
  for (const flag of flags) assert(own.includes(flag) && drawn.includes(flag), flag);
});

test("a scan's settings leave out the trigger that it moves", async (t) => {
  const page = await openPlayer(t, report("scan", "coordinator-crash", "--fault", "crash").url);
  const [settings] = await texts(page, ".settings pre");
  assert.match(settings, /^# fault\.crash is moved/);
  assert.doesNotMatch(settings, /^(on|at) =/m);
});

test("a run that stopped at its first violation says so, and earns no ✓", async (t) => {
  const args = ["gc-pause", "--variant", "lease-only", "--stop-on-violation"];
  const page = await openPlayer(t, report("run", ...args).url);
  assert.match(await text(page, "h1 + p"), / · 1 seed, stopped$/);
  assert.equal(await page.locator("td.good").count(), 0);
});

test("the one regression stands out in the overview", async (t) => {
  const file = scenario(
    "four",
    `model = "redis-lock"
    fault.gc = { kind = "pause", on = "store.read", for = "2min" }
    expect = { mutual-exclusion = "any", no-lost-update = "any" }
    variant = { a = {}, b = {}, c.expect.mutual-exclusion = "held", d = {} }`,
  );
  const page = await open(t, report("run", file, "clock-rollback", "--seeds", "20").url);
  const chips = page.locator(".overview > li").first();
  assert.equal(await chips.locator("li.bad").count(), 4);
  assert.deepEqual(await chips.locator(".unexpected a").allTextContents(), ["✗ c"]);
});

test("names have their meanings, rates their units, and code no backticks", async (t) => {
  const args = ["gc-pause", "--seeds", "20", "--set", "description=See `ttl`."];
  const page = await openPlayer(t, report("run", ...args).url);
  const described = splitbrain("describe", "redis-lock").replace(/\s+/g, " ");
  for (const name of ["own-release", "longest_gap"]) {
    const doc = await page.locator("th", { hasText: name }).getAttribute("title");
    assert(doc.length > 20 && described.includes(doc), name);
  }
  assert.equal(await text(page, ".description code"), "ttl");
  assert(
    await page
      .locator("td", { hasText: /per acquisition/ })
      .first()
      .isVisible(),
  );
  assert(await page.locator("th", { hasText: "per simulated hour" }).isVisible());
  assert.equal(await page.locator('figure[aria-label^="Timeline"]:visible').count(), 1);
});
