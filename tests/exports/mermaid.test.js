// Mermaid itself parses and draws each diagram.

import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { HOSTILE, HOSTILE_FAULT, RUNS, nameOf, newPage, records, replay } from "./support.js";

const page = await newPage();
await page.addScriptTag({ path: fileURLToPath(import.meta.resolve("mermaid/dist/mermaid.min.js")) });

const draw = (source) =>
  page.evaluate(async (text) => {
    document.body.innerHTML = (await globalThis.mermaid.render("diagram", text)).svg;
    const texts = (selector) => [...document.querySelectorAll(selector)].map((it) => it.textContent);
    return { notes: texts(".noteText"), messages: texts(".messageText"), markup: texts("b, i, img, math") };
  }, source);

for (const run of RUNS) {
  test(`Mermaid draws ${nameOf(run)}`, async () => {
    const source = replay(run, "mermaid");
    const { notes, messages } = await draw(source);
    assert.equal(notes.length, source.match(/^ {4}Note over /gm).length);
    assert.equal(messages.length, source.match(/^ {4}n\d+(->>|--x)/gm)?.length ?? 0);
    const violation = records(run).find(({ type }) => type === "violation");
    assert(!violation || notes.some((note) => note.includes(violation.summary)), notes.join("\n"));
  });
}

test("--messages draws every message", async () => {
  const run = ["coordinator-crash", "--seed", "0"];
  const { messages } = await draw(replay(run, "mermaid", "--messages"));
  assert.equal(messages.length, records(run).filter(({ type }) => type === "sent").length);
});

test("hostile text is drawn as it was written", async () => {
  const { notes, markup } = await draw(replay(HOSTILE, "mermaid"));
  assert(notes.some((note) => note.includes(HOSTILE_FAULT)), notes.join("\n"));
  assert.deepEqual(markup, []);
});

test("the check can fail", () => assert.rejects(draw("sequenceDiagram\n n0->>n1: a; end\n")));
