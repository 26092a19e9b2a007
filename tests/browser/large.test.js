// Long runs and many variants. What keeps them responsive is that the page's size is bounded.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as support from "./support.js";

const { assertShown, collisions, now, openPlayer, ready, records, report, scenario, text, texts } =
  support;

const busy = (duration) => `model = "redis-lock"
  duration = "${duration}s"
  params = { clients = 3, ttl = "1s", think = "20ms", work = "20ms", retry = "50ms" }
  fault.drift = { kind = "clock-drift", node = "client-3", at = "1s", rate = 1.001 }
  fault.gc = { kind = "pause", on = "store.read", nth = ${duration * 12}, for = "2s" }
  `;
const shapes = (page) => page.locator("#player *").count();

test("a run of over 100,000 events is whole, and is drawn with few shapes at any level", async (t) => {
  const file = scenario("long", busy(300));
  const run = records(file, "--seed", "0");
  assert(run.length > 100_000, `${run.length} records`);
  const { url, bytes } = report("run", file, "--seeds", "1");
  assert(bytes < 3e6, `${bytes} bytes`);
  const page = await openPlayer(t, url);
  assertShown(await now(page), run.find(({ type }) => type === "violation").time_us, "the time");
  assert.equal(await text(page, "#notes"), "");
  await page.focus("#stage");
  for (const key of ["+", "Home", "+", "End", "v", "+", "+"]) {
    await page.keyboard.press(key);
    assert((await shapes(page)) < 4000, `${await shapes(page)} shapes`);
    assert.deepEqual(await collisions(page), []);
  }
  assert.match(await text(page, "#notes"), /^Page \d+ of/);

  // A step within a page moves the cursor, and draws nothing else again.
  await page.keyboard.press("v");
  const drawn = await page.locator("#timeline").elementHandle();
  await page.keyboard.press("ArrowLeft");
  assert(await drawn.evaluate((it) => it.isConnected));
  await page.keyboard.press("End");
  assert((await now(page)) >= run.at(-1).time_us - 500);
});

test("50 variants share one small file, as excerpts that keep the violation and the scene", async (t) => {
  const variants = Array.from(
    { length: 50 },
    (_, n) => `variant.v${n}.params.ttl = "${1000 + n}ms"`,
  );
  const file = scenario("many", busy(60) + variants.join("\n"));
  const { url, bytes } = report("run", file, "--seeds", "1");
  assert(bytes < 8e6, `${bytes} bytes`);
  const page = await openPlayer(t, url);
  assert.equal((await texts(page, "#variants button")).length, 50);
  await page.getByRole("button", { name: "v49" }).click();
  await ready(page, "v49");
  assert.match(await text(page, "#notes"), /holds only/);

  // The same instants, in a report that has room for the whole run.
  const whole = report("run", file, "--seeds", "1", "--variant", "v49");
  for (const button of ["#start", "#violation"]) {
    await page.click(button);
    const address = `#variant=v49&t=${(await now(page)) + 1000}`;
    const [part, all] = [
      await openPlayer(t, url + address),
      await openPlayer(t, whole.url + address),
    ];
    assert.doesNotMatch(await text(all, "#notes"), /holds only/);
    assert.match(await text(part, "#nodes"), /runs at ×1\.001/);
    for (const panel of ["#time", "#nodes", "#flying"])
      assert.equal(await text(part, panel), await text(all, panel));
  }
});
