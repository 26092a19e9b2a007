// The scenario's text, and what is wrong with it or with a run.

import { find, html } from "../../render/player/script/dom.js";
import { Refusal } from "./engine.js";

const source = find("#source", HTMLTextAreaElement);

/** @param {{start: number, end: number}} [place] */
function mark({ start, end } = { start: 0, end: -1 }) {
  const text = `${source.value}\n`;
  const stop = Math.max(end, start + 1);
  const marked = html("mark", {}, text.slice(start, stop));
  const parts = end < 0 ? [text] : [text.slice(0, start), marked, text.slice(stop)];
  find("#marked", HTMLElement).replaceChildren(...parts);
  if (end >= 0 && document.activeElement !== source) marked.scrollIntoView({ block: "nearest" });
}

/** @param {string} text */
export function showText(text) {
  if (source.value !== text) source.value = text;
  mark();
}

/** @param {unknown} error Nothing clears the last one. */
export function showProblem(error) {
  const problem = find("#problem", HTMLElement);
  problem.hidden = !error;
  problem.textContent = error instanceof Error ? error.message : "";
  const seat = find("#trouble", HTMLElement);
  (seat.closest("[hidden]") ? find("main", HTMLElement) : seat).prepend(problem);
  const place = error instanceof Refusal ? error.place : undefined;
  // A text area has no carriage returns.
  const typed = (/** @type {number | undefined} */ at) =>
    place?.text.slice(0, at).replace(/\r\n?/g, "\n");
  if (!place || typed(undefined) !== source.value) return;
  find("#editor", HTMLDetailsElement).open = true;
  mark({ start: typed(place.start)?.length ?? 0, end: typed(place.end)?.length ?? 0 });
}

/** @param {(text: string) => void} edited */
export function connectEditor(edited) {
  source.addEventListener("input", () => {
    mark();
    edited(source.value);
  });
}
