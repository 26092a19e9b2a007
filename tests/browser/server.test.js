// What only `splitbrain play` does: it follows a file, and answers nobody but its own page.

import assert from "node:assert/strict";
import { request } from "node:http";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { click, drawn, violations } from "./desk.js";
import { open, scenario, serve, text } from "./support.js";

const pausing = (length) => `model = "redis-lock"
  title = "For ${length}"
  fault.gc = { kind = "pause", on = "store.read", for = "${length}" }`;

test("follows its file, through a mistake and past an edit on the page", async (t) => {
  const page = await open(t, await serve(scenario("mine", pausing("1s"))));
  const titled = (title) => page.locator("#title", { hasText: title }).waitFor();
  await drawn(page);
  assert.deepEqual(await violations(page), []);
  scenario("mine", `\ufeff${pausing("long").replaceAll("\n", "\r\n")}`);
  await page.locator("#problem", { hasText: "mine.toml:3" }).waitFor();
  assert.equal(await text(page, "#marked mark"), '"long"');
  await page.fill("#source", pausing("2s"));
  await titled("For 2s");
  scenario("mine", pausing("2min"));
  await titled("For 2min");
  assert((await violations(page)).length > 0);
  await page.click("#share");
  assert.match(await page.inputValue("#link"), /#scenario=mine&.*text=/);
  await click(page, "#undo");
  await titled("For 2s");
});

test("answers only its own page", async () => {
  const url = new URL(await serve());
  assert.equal(url.hostname, "127.0.0.1");
  const status = (method, path, headers) =>
    new Promise((resolve, reject) => {
      const sent = request(url, { method, path, headers }, (it) => resolve(it.resume().statusCode));
      sent.on("error", reject).end(method === "POST" ? '{"ask":"given"}' : undefined);
    });
  const other = `other.example:${url.port}`;
  for (const [expected, ...asked] of [
    [200, "GET", "/", {}],
    [200, "GET", "/", { host: `localhost:${url.port}` }],
    [200, "POST", "/ask", { origin: url.origin }],
    [403, "GET", "/", { host: other }],
    [403, "POST", "/ask", {}],
    [403, "POST", "/ask", { origin: "null" }],
    [403, "POST", "/ask", { origin: "http://127.0.0.1:1" }],
    [403, "POST", "/ask", { host: other, origin: `http://${other}` }],
    [404, "GET", "/mine.toml", {}],
    [404, "GET", "/ask", {}],
  ])
    assert.equal(await status(...asked), expected, JSON.stringify(asked));
});

test("plays a program, which the page can poke and cannot name", async (t) => {
  const example = fileURLToPath(new URL("../../book/examples/ids.mjs", import.meta.url));
  const page = await open(t, await serve("exercise-ids", "--program", `node '${example}'`));
  await drawn(page);
  await page.click('[data-name="server-2"]');
  await click(page, "[value=crash]");
  assert.match(await text(page, "#command"), /--program .*ids\.mjs.*poke-1/);
  await page.locator("#rates .good").first().waitFor();
  const bare = await open(t, `${await serve()}#scenario=exercise-ids`);
  await bare.locator("#problem", { hasText: "needs a program" }).waitFor();
});
