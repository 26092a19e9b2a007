// The player, checked against what `replay` exports for the same seed.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import * as support from "./support.js";

const { assertShown, collisions, now, openPlayer, ready, records, report, scenario, text, texts } =
  support;

const file = scenario(
  "pause",
  `model = "redis-lock"
  duration = "45s"
  params = { clients = 2, stagger = "1s", ttl = "30s", think = "1s", work = "2s", retry = "200ms" }
  fault.gc = { kind = "pause", on = "store.read", for = "31s" }
  variant.lease-only = {}
  variant.fencing.params.fencing = "read-write"
  variant.long-lease.params.ttl = "40s"`,
);
const { url } = report("run", file, "--seeds", "1");
const run = records(file, "--seed", "0");
const violation = run.find(({ type }) => type === "violation");
const pause = run.find(({ type }) => type === "fault-began");
const at = (time) => `${url}#t=${time}`;
const row = (page, node) => page.locator("#nodes .node", { hasText: new RegExp(`^${node}`) });
const labels = (page) => texts(page, "#timeline text");

test("opens at the first violation, and explains it", async (t) => {
  const page = await openPlayer(t, url);
  assertShown(await now(page), violation.time_us, "the time");
  assert((await text(page, "#now")).includes(violation.summary));
  assert((await labels(page)).join(" ").includes(`✗ ${violation.invariant}`));
  assert.match(
    await text(page, "#command"),
    /^splitbrain replay .* --variant lease-only --seed 0$/,
  );
  assert.equal(
    await page.locator("#nodes .belief").count(),
    2,
    "two clients believe that they hold it",
  );
  assert.equal(await page.locator("#nodes .grant").count(), 1, "the server has granted it to one");
});

test("steps forward and back through what replay exports", async (t) => {
  const page = await openPlayer(t, url);
  await page.click("#everything");
  await page.click("#start");
  assert.equal(await now(page), 0);
  const steps = run.filter(
    ({ type, name }) => /sent|received|event|remark|began/.test(type) && name !== "node.paused",
  );
  const seen = [];
  for (const step of steps.slice(0, 25)) {
    await page.click("#forward");
    assertShown(await now(page), step.time_us, step.text);
    seen.push(await text(page, "#now"));
    assert(seen.at(-1).startsWith(step.node), `${seen.at(-1)} is of ${step.node}`);
    if (step.type === "event") assert.equal(seen.at(-1), `${step.node} ${step.text}`);
  }
  for (const sentence of seen.reverse().slice(1)) {
    await page.click("#back");
    assert.equal(await text(page, "#now"), sentence);
  }
});

test("plays, pauses, and stops at the end", async (t) => {
  const page = await openPlayer(t, url);
  await page.clock.install();
  await page.click("#start");
  await page.click("#play");
  await page.clock.runFor(500);
  assert.equal(await text(page, "#play"), "Pause");
  await page.click("#play");
  const paused = await now(page);
  assert(paused > 0);
  await page.clock.runFor(500);
  assert.equal(await now(page), paused);
  await page.locator("#scrub").fill("9950");
  await page.selectOption("#speed", "Fast");
  await page.click("#play");
  await page.locator("#play", { hasText: "Play" }).waitFor();
  assert.equal(await page.inputValue("#scrub"), "10000");
});

test("play dwells on the violation, and the address keeps up with it", async (t) => {
  const page = await openPlayer(t, url);
  await page.click("#back");
  await page.click("#play");
  await page.locator("#now", { hasText: violation.summary }).waitFor();
  await page.waitForURL(
    (address) => Number(/&t=(\d+)/.exec(address.hash)?.[1]) > violation.time_us,
  );
  assert.equal(await text(page, "#play"), "Pause");
  assert((await text(page, "#now")).includes(violation.summary));
});

test("the keys stay with the player after a click on any button", async (t) => {
  const page = await openPlayer(t, url);
  await page.click("#start");
  await page.keyboard.press("Space");
  assert.equal(await text(page, "#play"), "Pause");
  await page.click("#start");
  await page.click("#theme");
  await page.keyboard.press("ArrowRight");
  assert((await now(page)) > 0);
});

test("between steps and at the end, the caption is of that instant", async (t) => {
  const page = await openPlayer(t, at(20e6));
  assert.equal(await text(page, "#now"), "Between steps. client-1: paused, holds the lock.");
  await page.click("#why");
  await page.keyboard.press("End");
  assert.match(await text(page, "#now"), /^The run ends\./);
});

test("Redlock's validity runs down, and then out", async (t) => {
  const made = report("replay", "redlock-clock-drift");
  const left = async (time) =>
    row(await openPlayer(t, `${made.url}#t=${time}`), "client-1").textContent();
  assert.match(await left(9e6), /valid\w*: \d(\.\d+)?s left/);
  assert.doesNotMatch(await left(14e6), /valid\w*: [\d.]+m?s left/);
});

test("scrubs, and jumps back to the violation", async (t) => {
  const page = await openPlayer(t, url);
  const times = [];
  for (const value of ["0", "2500", "5000", "7500", "10000"]) {
    await page.locator("#scrub").fill(value);
    times.push(await now(page));
  }
  assert.deepEqual(
    [...new Set(times)].sort((one, other) => one - other),
    times,
  );
  assert(times.at(-1) >= run.at(-1).time_us - 500);
  await page.click("#violation");
  assertShown(await now(page), violation.time_us, "the time");
});

test("draws the timeline that replay draws", async (t) => {
  const made = report("replay", file, "--seed", "0", "--size", "900");
  const drawn = readFileSync(`${made.out}/timeline.svg`, "utf8");
  const shown = await labels(await openPlayer(t, made.url));
  const lanes = ["client-1", "client-2", "redis-1", "store"];
  for (const label of [...lanes, "pauses for 31s (gc)", "lock = client-1, for 30s"])
    assert(shown.includes(label) && drawn.includes(`>${label}<`), label);
});

test("has three levels of detail, and no label meets another on any page", async (t) => {
  const page = await openPlayer(t, url);
  const counts = [];
  for (const level of ["#why", "#events", "#everything"]) {
    await page.click(level);
    await page.click("#start");
    let steps = 0;
    for (; steps < 60 && (await page.inputValue("#scrub")) !== "10000"; steps += 1) {
      await page.click("#forward");
      if (steps % 10 === 0) assert.deepEqual(await collisions(page), []);
    }
    counts.push(steps);
  }
  assert(counts[0] < 20 && counts[0] < counts[1] && counts[2] === 60, `${counts}`);
});

test("a click on the timeline goes to that instant", async (t) => {
  const page = await openPlayer(t, url);
  const bar = await page.locator("#timeline text", { hasText: "pauses for 31s" }).boundingBox();
  await page.mouse.click(bar.x + bar.width, bar.y + bar.height / 2);
  assert(pause.time_us < (await now(page)) && (await now(page)) < pause.time_us + 31e6);
  assert.match(await row(page, "client-1").textContent(), /paused/);
});

test("shows a lease running down, and logs that outlast a crash", async (t) => {
  for (const [time, left] of [
    [11e6, /lease: 20s left/],
    [21e6, /lease: 10s left/],
  ])
    assert.match(await row(await openPlayer(t, at(time)), "redis-1").textContent(), left);
  const page = await openPlayer(t, report("replay", "raft-old-term-commit").url);
  assert.match(await row(page, "node-2").textContent(), /down/);
  assert.deepEqual(await row(page, "node-2").locator(".disk .cell").allTextContents(), ["1", "3"]);
  assert.equal(await row(page, "node-2").locator(".cell.committed").count(), 1);
});

test("a click on the violation lights up its account, and no retry", async (t) => {
  const page = await openPlayer(t, url);
  await page.click("#start");
  await page.locator("#violations button").first().click();
  const exported = JSON.parse(
    support.splitbrain("replay", file, "--seed", "0", "--format", "json"),
  );
  const because = exported.violations[0].because.map((step) => `${step.node} ${step.text}`);
  assert.deepEqual((await texts(page, "#causes li span")).slice(0, -1), because);
  const lit = await texts(page, "#timeline .mark.lit");
  for (const words of ["client-1 acquires", "client-1 pauses", "expires", "client-2 acquires"])
    assert(
      lit.some((it) => it.includes(words)),
      words,
    );
  assert(!lit.some((it) => it.includes("does not get")));
  assert.match(await text(page, "#causes-note"), /needs the fault “gc”/);
});

test("shows faults and messages in flight at an instant", async (t) => {
  const sent = run.find(({ type }) => type === "sent");
  const received = run.find(({ type, message }) => type === "received" && message === sent.message);
  let page = await openPlayer(t, at(received.time_us - 1));
  assert.match(
    await text(page, "#flying"),
    new RegExp(`^${sent.from} → ${sent.to} .* arrives in 1µs$`),
  );
  page = await openPlayer(t, at(received.time_us));
  assert(!(await text(page, "#flying")).includes(`${sent.from} → ${sent.to}`));
  for (const [offset, isPaused] of [
    [-1, false],
    [0, true],
    [31e6 - 1, true],
    [31e6, false],
  ]) {
    page = await openPlayer(t, at(pause.time_us + offset));
    assert.equal((await row(page, pause.nodes[0]).textContent()).includes("paused"), isPaused);
  }
});

test("shows each node's own clocks, lost messages and crashes", async (t) => {
  const faulty = scenario(
    "clocks",
    `model = "redis-lock"
    duration = "20s"
    params = { ttl = "1s", work = "100ms", think = "100ms" }
    fault.fast = { kind = "clock-drift", node = "client-1", at = "2s", rate = 1.5, for = "4s" }
    fault.back = { kind = "clock-step", node = "client-1", at = "3s", by = "-10s" }
    fault.down = { kind = "crash", node = "redis-1", at = "4s", for = "6s" }`,
  );
  const made = report("run", faulty, "--seeds", "1");
  const page = await openPlayer(t, `${made.url}#t=5000000`);
  // After 3 s at 1.5 times true speed, the monotonic clock has gained 1.5 s.
  const [wall, monotonic] = await row(page, "client-1").locator(".clock").allInnerTexts();
  assert.match(wall, /^wall clock −3\.50*s, 8\.5s behind$/);
  assert.match(monotonic, /^monotonic 6\.50*s, 1\.5s ahead, runs at ×1\.5$/);
  assert.equal(await row(page, "client-2").locator(".clock").count(), 0);
  assert.equal(await row(page, "redis-1").locator(".fault").textContent(), "down");
  const lost = records(faulty, "--seed", "0").find(({ type }) => type === "lost");
  const later = await openPlayer(t, `${made.url}#t=${lost.time_us - 1}&routine=1`);
  assert.match(
    await text(later, "#flying"),
    new RegExp(`${lost.from} → ${lost.to} .* lost in 1µs`),
  );
  assert((await labels(later)).includes("lost message"));
});

test("a violation found at the end moves nothing that came before it", async (t) => {
  const args = ["coordinator-crash", "--variant", "after-votes"];
  const blocked = records(...args, "--seed", "0");
  const last = blocked.findLast(({ type }) => type === "lost");
  const page = await openPlayer(t, `${report("run", ...args, "--seeds", "1").url}#routine=1`);
  assert.equal(await text(page, "#flying"), "None.");
  await page.click("#back");
  assertShown(await now(page), last.time_us, "the last step");
});

test("a click lights up just what caused an event", async (t) => {
  const page = await openPlayer(t, `${url}#level=everything`);
  const read = run.find(({ name }) => name === "store.read");
  const chain = [];
  for (let it = read; it; it = run.find(({ id }) => id === it.cause)) chain.unshift(it);
  await page.click("#start");
  const mark = page.locator("#timeline .mark.event", { hasText: `${read.node} ${read.text}` });
  await mark.first().dispatchEvent("click");
  assertShown(await now(page), read.time_us, "the time");
  const sent = chain.filter((it) => it.type === "sent").length;
  assert(sent >= 4);
  assert.equal(await page.locator("#timeline .mark.message.lit").count(), sent);
  assert((await texts(page, "#causes li")).at(-1).endsWith(read.text));
  await page.keyboard.press("Escape");
  assert.equal(await page.locator("#timeline .lit, #causes li").count(), 0);
});

test("switches variants on the same seed, at the same instant", async (t) => {
  const page = await openPlayer(t, url);
  assert.deepEqual(await texts(page, "#variants button"), [
    "✗ lease-only",
    "✗ fencing",
    "✓ long-lease",
  ]);
  assert.equal(await page.locator("#violations li").count(), 2);
  await page.getByRole("button", { name: "fencing" }).click();
  await ready(page, "fencing");
  assert.equal(await page.locator("#violations li").count(), 1);
  assert.equal(await page.innerText("#verdict"), "✓ No violation of no-lost-update here.");
  await page.getByRole("button", { name: "long-lease" }).click();
  await ready(page, "long-lease");
  assertShown(await now(page), violation.time_us, "the time");
  assert.match(await text(page, "#command"), /--variant long-lease --seed 0$/);
  assert(await page.isVisible("#verdict"));
  assert(await page.isDisabled("#violation"));
  assert.equal(await page.locator("#nodes .belief").count(), 1);
});

test("the address remembers the variant, the position, the level and the light", async (t) => {
  const page = await openPlayer(t, url);
  await page.focus("#stage");
  await page.keyboard.press("]");
  await ready(page, "fencing");
  for (const key of ["ArrowLeft", "ArrowLeft", "ArrowLeft", "+", "c"])
    await page.keyboard.press(key);
  await page.waitForURL(/lit=/);
  const again = await openPlayer(t, page.url());
  for (const part of ["#time", "#log", "#causes", "#command", "#nodes", "#timeline"]) {
    assert.equal(await text(again, part), await text(page, part));
  }
});

test("an address that makes no sense still opens", async (t) => {
  const page = await openPlayer(
    t,
    `${url}#page=%ff&case=-3&variant=none&t=1e99&step=x&from=9&to=1&level=no&chapter=99&lit=1e9`,
  );
  assert((await now(page)) >= run.at(-1).time_us - 500);
});

test("works by keyboard alone", async (t) => {
  const page = await support.open(t, url);
  await ready(page);
  const press = (key) => page.keyboard.press(key);
  const reached = [];
  while (reached.length < 60 && reached.at(-1) !== "stage") {
    await press("Tab");
    reached.push(await page.evaluate(() => document.activeElement.id));
  }
  for (const id of ["play", "violation", "why", "everything", "scrub", "stage"])
    assert(reached.includes(id), id);
  await press("Home");
  assert.equal(await now(page), 0);
  await press("End");
  assert.equal(await page.inputValue("#scrub"), "10000");
  await press("v");
  assertShown(await now(page), violation.time_us, "the time");
  await press("Space");
  assert.equal(await text(page, "#play"), "Pause");
  await press("Space");
  assert.equal(await text(page, "#play"), "Play");
  while (!(await page.evaluate(() => document.activeElement.closest("#log")))) await press("Tab");
  const chosen = await page.evaluate(() => document.activeElement.textContent);
  await press("Enter");
  assert.equal(await text(page, "#causes .current"), chosen);
  assert.equal(await page.evaluate(() => document.activeElement.textContent), chosen);
});

test("fits a phone, and answers to touch", async (t) => {
  const page = await openPlayer(t, url, { viewport: { width: 360, height: 740 }, hasTouch: true });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  assert.deepEqual(await collisions(page), []);
  await page.locator("#violations button").last().tap();
  assert((await page.locator("#causes li").count()) > 1);
});

for (const [width, height] of [
  [360, 740],
  [768, 1024],
  [1280, 800],
]) {
  test(`at ${width} × ${height} the controls, the timeline and the nodes are in one view`, async (t) => {
    const page = await support.open(t, `${url}#variant=lease-only`, {
      viewport: { width, height },
    });
    await ready(page);
    await page.locator("#stage:focus").waitFor();
    assert.deepEqual(await support.inView(page, ["#play", "#stage", "#cluster"]), [
      true,
      true,
      true,
    ]);
  });
}

test("follows the system's theme, and has a switch", async (t) => {
  const page = await openPlayer(t, url, { colorScheme: "dark" });
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.equal(await background(), "rgb(20, 23, 28)");
  await page.click("#theme");
  assert.equal(await background(), "rgb(255, 255, 255)");
});
