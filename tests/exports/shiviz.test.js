// ShiViz is on no package registry, so this reads a log by its rules: the upload's two header
// lines, the three named groups, clocks in JSON, and counters that rise by exactly 1.

import assert from "node:assert/strict";
import { test } from "node:test";
import { RUNS, nameOf, records, replay } from "./support.js";

const RECEIPT = /^receives (?:a duplicate )?from (\S+):/;

function parse(file) {
  const [pattern, delimiter, ...lines] = file.trimEnd().split("\n");
  assert.equal(delimiter, "");
  const matches = [...lines.join("\n").matchAll(new RegExp(`^${pattern}$`, "gm"))];
  assert.equal(2 * matches.length, lines.length, "every line is part of an event");
  return matches.map(({ groups }) => ({ ...groups, clock: JSON.parse(groups.clock) }));
}

/** Checks the clocks, and counts the events that learn something from another host. */
function edges(events) {
  const history = new Map(events.map(({ host }) => [host, [{}]]));
  let count = 0;
  for (const { host, clock, event } of events) {
    const before = history.get(host).at(-1);
    assert.equal(clock[host], (before[host] ?? 0) + 1);
    const expected = { ...before, [host]: clock[host] };
    const sender = event.match(RECEIPT)?.[1];
    if (sender && clock[sender] > (before[sender] ?? 0)) {
      for (const [other, counter] of Object.entries(history.get(sender)[clock[sender]])) {
        expected[other] = Math.max(expected[other] ?? 0, counter);
      }
      count += 1;
    }
    assert.deepEqual(clock, expected);
    history.get(host).push(clock);
  }
  return count;
}

for (const run of RUNS) {
  test(`ShiViz's rules hold for ${nameOf(run)}`, () => {
    const [some, all] = [[], ["--all"]].map((flags) => parse(replay(run, "shiviz", ...flags)));
    const received = records(run).filter(({ type }) => type === "received").length;
    assert.equal(all.filter(({ event }) => RECEIPT.test(event)).length, received);
    assert.equal(edges(all) > 0, received > 0);
    assert(edges(some) <= edges(all) && some.length < all.length);
    assert(all.every(({ event }) => !event.includes("<")));
  });
}
