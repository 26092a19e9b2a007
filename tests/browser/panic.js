// A model that panics in WebAssembly. `.ci/hosts.sh` builds ENGINE from tests/wasm, and runs this.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { deflateSync } from "node:zlib";
import { click, control, drawn } from "./desk.js";
import { open, scratch, splitbrain } from "./support.js";

test("a panic gives its message, and the page lives on", async (t) => {
  const file = join(scratch, "brittle.html");
  splitbrain("play", "--engine", process.env.ENGINE, "--out", file);
  const text = deflateSync('model = "brittle"').toString("base64url");
  const page = await open(t, `${pathToFileURL(file)}#scenario=mine&text=${text}`);
  await drawn(page);
  for (let round = 0; round < 2; round += 1) {
    await click(page, control(page, "params.breaks").locator("input"));
    assert.match(await page.innerText("#problem"), /it <b>broke<\/b> \(at .*main\.rs:\d+/);
    await click(page, "#undo");
    assert(!(await page.isVisible("#problem")) && (await page.isVisible("#timeline")));
  }
});
