// The engine inside playground.html.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { test } from "node:test";
import { inflateSync } from "node:zlib";
import { open, splitbrain, WAYS } from "./support.js";

const file = readFileSync(process.env.PLAYGROUND, "utf8");
const code = inflateSync(Buffer.from(/id="wasm">([^<]+)</.exec(file)[1], "base64"));

test("gives the native digest for every built-in variant", async () => {
  const engine = (await WebAssembly.instantiate(code)).instance.exports;
  const buffer = (length) => {
    const place = engine.splitbrain_room(length);
    return Buffer.from(engine.memory.buffer, place, length);
  };
  const ask = (question) => {
    const bytes = Buffer.from(JSON.stringify(question));
    buffer(bytes.length).set(bytes);
    engine.splitbrain_answer();
    return JSON.parse(buffer(engine.splitbrain_length()));
  };
  const names = ask({ ask: "catalogue" }).scenarios.map((it) => it.name);
  const { scenarios } = JSON.parse(splitbrain("run", ...names, "--seeds", "1", "--format", "json"));
  let count = 0;
  for (const { name, variants } of scenarios) {
    for (const { name: variant, digest } of variants) {
      const first = ask({ ask: "rates", state: { name, variant }, so_far: "" });
      assert.equal(
        JSON.parse(first.so_far ?? "{}").digest,
        digest,
        `${name} ${variant} ${first.error}`,
      );
      count += 1;
    }
  }
  assert(count > 400, `${count} variants`);
});

test("names no folder of the machine that built it", () => {
  assert(!code.includes(`${process.env.CARGO_HOME ?? `${homedir()}/.cargo`}/`));
});

test("every built-in opens in the page", async (t) => {
  const page = await open(t, WAYS["from disk"]());
  for (const { name } of JSON.parse(splitbrain("list", "--format", "json")).scenarios) {
    await page.evaluate((hash) => (location.hash = hash), `scenario=${name}`);
    await page.locator("#command", { hasText: `replay ${name} ` }).waitFor();
    assert((await page.locator("#timeline text").count()) > 3, name);
    assert.equal(await page.locator("#chief .control").count(), 4, name);
  }
});
