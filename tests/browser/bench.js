// How soon a moved control redraws playground.html, and the file's size.
// Usage: node tests/browser/bench.js playground.html

import { statSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { launch } from "./launch.js";

const HEADLINES = [
  "gc-pause",
  "redis-failover",
  "redlock-clock-drift",
  "clock-rollback",
  "coordinator-crash",
];
const MOVES = 41;

/** In the page: from each move of the first slider until the frame that shows its run is painted. */
async function moves(count) {
  const [slider, player] = ["#chief [type=range]", "#player"].map((it) =>
    document.querySelector(it),
  );
  const [home, times] = [slider.valueAsNumber, []];
  for (let move = 0; move < count; move += 1) {
    const start = performance.now();
    const redrawn = new Promise((resolve) => {
      const watch = new MutationObserver(
        () => player.ariaBusy === "false" && resolve(watch.disconnect()),
      );
      watch.observe(player, { attributeFilter: ["aria-busy"] });
    });
    slider.value = home + [-1, -2, 1, 0][move % 4];
    slider.dispatchEvent(new Event("input"));
    await redrawn;
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    times.push(performance.now() - start);
    // The rates are then still filling in at the next move.
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
  return times.sort((one, other) => one - other);
}

const [browser, file] = [await launch(), process.argv[2]];
console.log("| Scenario | Opens in | Median redraw | Slowest |\n|---|--:|--:|--:|");
for (const name of HEADLINES) {
  const page = await browser.newPage({ viewport: { width: 1400, height: 960 } });
  await page.goto(`${pathToFileURL(file)}#scenario=${name}`);
  await page.locator('#player[aria-busy="false"]').waitFor();
  const opened = await page.evaluate(() => performance.now());
  const times = await page.evaluate(moves, MOVES);
  const cells = [opened, times[MOVES >> 1], times.at(-1)].map((time) => `${Math.round(time)} ms`);
  console.log(`| \`${name}\` | ${cells.join(" | ")} |`);
  await page.close();
}
console.log(`\nThe file has ${(statSync(file).size / 1e6).toFixed(2)} MB.`);
await browser.close();
