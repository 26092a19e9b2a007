// A part of a node's state: a log, a record, a table, a queue or the time that is left.

import { html } from "./dom.js";
import { duration } from "./numbers.js";

/** @import { Entry, Sketch } from "./run.js" */
/** @typedef {{wall: number, monotonic: number}} Clocks */

const HUES = 8;

/** @type {(texts: string[], more?: number) => (Node | string)[]} */
const boxes = (texts, more = 0) => [
  ...(texts.length > 0 ? texts.map((text) => html("span", { class: "box" }, text)) : ["none"]),
  ...(more > 0 ? [` +${more}`] : []),
];

/** @type {(sketch: Sketch, clocks: Clocks) => (Node | string)[]} */
function contents(sketch, clocks) {
  switch (sketch.form) {
    case "text":
      return [sketch.text];
    case "record":
      return boxes(sketch.fields.map((field) => field.join(" ")));
    case "table":
      return boxes(
        sketch.rows.map((row) => row.join(" = ")),
        sketch.more,
      );
    case "queue":
      return boxes(sketch.items, sketch.more);
    case "deadline": {
      const left = sketch.micros - (sketch.is_wall ? clocks.wall : clocks.monotonic);
      return [left > 0 ? `${duration(left)} left` : "none left"];
    }
    case "log": {
      const { before, cells, committed } = sketch;
      const drawn = cells.map(([text, hue], at) => {
        const state = before + at < committed ? "committed" : "";
        return html("span", { class: `cell hue-${(hue + HUES - 1) % HUES} ${state}` }, text);
      });
      return cells.length > 0 ? [before > 0 ? `${before}… ` : "", ...drawn] : ["empty"];
    }
    default:
      return [];
  }
}

/**
 * @param {Entry} entry
 * @param {Clocks} clocks
 */
export function chipOf({ name, text, sketch, disk }, clocks) {
  const attributes = { class: disk ? "chip disk" : "chip", title: disk ? "On disk" : "In memory" };
  return html(
    "span",
    attributes,
    `${name}: `,
    ...(sketch ? contents(sketch, clocks) : [`${text}`]),
  );
}
