// The choice of a scenario.

import { find, html, prose } from "../../render/player/script/dom.js";
import { front } from "./engine.js";

/** @import { Listing } from "./engine.js" */

const FIRST_LESSONS = [
  "gc-pause",
  "redis-failover",
  "redlock-clock-drift",
  "clock-rollback",
  "coordinator-crash",
];

/** @type {Listing[] | undefined} */
let listings;

/** @param {Listing} listing */
function card({ name, title, description }) {
  const line = description.split(/(?<=[.?!])\s/)[0];
  const words = [html("b", {}, title), html("span", {}, ...prose(line)), html("small", {}, name)];
  return html(
    "li",
    {},
    html("a", { href: `#${new URLSearchParams({ scenario: name })}` }, ...words),
  );
}

function listScenarios() {
  const words = find("#search", HTMLInputElement).value.toLowerCase().split(/\s+/).filter(Boolean);
  const found = (listings ?? []).filter((listing) => {
    const text = Object.values(listing).join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  });
  const families = [...new Set(found.map((it) => it.family))].flatMap((family) => [
    html("h2", {}, family),
    html("ul", { class: "cards" }, ...found.filter((it) => it.family === family).map(card)),
  ]);
  const none = html("p", { class: "muted" }, "No scenario matches.");
  find("#families", HTMLElement).replaceChildren(...(found.length > 0 ? families : [none]));
}

/** @param {string} [given] The scenario that `play` was given. */
export async function showGallery(given) {
  document.title = "Playground · splitbrain";
  if (listings) return;
  const { scenarios } = await front.ask("catalogue");
  const own = given && !scenarios.some(({ name }) => name === given) ? [given] : [];
  listings = [
    ...own.map((name) => ({ family: "your file", name, title: name, description: "" })),
    ...FIRST_LESSONS.flatMap((name) => scenarios.filter((it) => it.name === name)).map(
      (listing) => {
        return { ...listing, family: "start here" };
      },
    ),
    ...scenarios.filter(({ name }) => !FIRST_LESSONS.includes(name)),
  ];
  find("#search", HTMLElement).addEventListener("input", listScenarios);
  listScenarios();
}
