// The runs that every export is tried on, and a browser for the tools that need one.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after } from "node:test";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

assert(process.env.SPLITBRAIN, "set SPLITBRAIN to the binary under test");

export const HOSTILE = [fileURLToPath(new URL("../data/hostile.toml", import.meta.url)), "--seed", "0"];
export const HOSTILE_FAULT = '<b>x<b>; end %% #35; $$y$$ {"a":1}';

export const RUNS = [
  ["gc-pause", "--seed", "0"],
  ["redis-failover", "--seed", "0"],
  ["redlock-clock-drift", "--seed", "2"],
  ["clock-rollback", "--seed", "0"],
  ["coordinator-crash", "--seed", "0"],
  ["raft-mixed-faults", "--seed", "4"],
  ["raft-mixed-faults", "--seed", "4", "--from", "1s", "--to", "2s", "--node", "node-1,node-2,client-*"],
  HOSTILE,
];

export const nameOf = (run) => (run === HOSTILE ? "hostile text" : run.join(" "));

export function replay(run, format, ...flags) {
  const args = ["replay", ...run, "--format", format, ...flags];
  return execFileSync(process.env.SPLITBRAIN, args, { encoding: "utf8", maxBuffer: 1 << 28 });
}

export const records = (run) => replay(run, "jsonl").trim().split("\n").map(JSON.parse);

export async function newPage() {
  const args = process.getuid() === 0 ? ["--no-sandbox"] : [];
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args });
  after(() => browser.close());
  return browser.newPage();
}
