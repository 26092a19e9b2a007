// Shows a page of the timeline as timeline/page.rs drew it, and lays the cursor over it.

import { find, pictureOf, svg } from "./dom.js";
import { between } from "./numbers.js";

/** @import { Drawing, Entry, Run } from "./run.js" */

const holder = () => find("#stage", HTMLElement);

export class Stage {
  /**
   * @param {Run} run
   * @param {Drawing} sheet
   */
  constructor(run, sheet) {
    this.sheet = sheet;
    this.times = sheet.knots.map(([time]) => time);
    this.places = sheet.knots.map(([, x]) => x);
    this.picture = pictureOf(sheet.svg);
    this.picture.id = "timeline";
    this.picture.querySelector("title")?.remove();
    this.width = Number(this.picture.getAttribute("width"));
    this.cursor = svg("g", { class: "cursor" });
    this.marks = sheet.marks.flatMap(([record, [x, y, toX = x, toY = y]]) => {
      const entry = run.ofRecord.get(record);
      if (!entry) return [];
      const kind = entry.kind === "sent" ? "message" : "event";
      const attributes = { class: `mark ${kind}`, d: `M${x} ${y}L${toX} ${toY}` };
      const title = svg("title", {}, run.sentence(entry));
      return { entry, y, shape: svg("path", { ...attributes, "data-entry": entry.index }, title) };
    });
    this.picture.append(this.cursor, ...this.marks.map(({ shape }) => shape));
    holder().replaceChildren(this.picture);
  }

  /**
   * The time under a point of the screen.
   * @param {number} clientX
   */
  timeAt(clientX) {
    const { left, width } = this.picture.getBoundingClientRect();
    return Math.round(between(this.places, this.times, ((clientX - left) * this.width) / width));
  }

  /**
   * Moves the cursor, and veils what is still to come.
   * @param {number} time
   * @param {Entry | undefined} current The step that was taken last.
   * @param {Set<Entry>} lit
   */
  point(time, current, lit) {
    const x = between(this.times, this.places, time);
    const [top, bottom] = this.sheet.lanes;
    this.cursor.replaceChildren(
      svg("path", { class: "future", d: `M${x} ${top}H${this.width}V${bottom}H${x}Z` }),
      svg("path", { class: "now", d: `M${x} ${top}V${bottom + 9}` }),
    );
    for (const { entry, shape } of this.marks) {
      shape.classList.toggle("current", entry === current);
      shape.classList.toggle("lit", lit.has(entry));
    }
    // On a small screen the picture scrolls, and follows the cursor and the step.
    const stage = holder();
    const scale = this.picture.getBoundingClientRect().width / this.width;
    const shift = (/** @type {number} */ seen, /** @type {number} */ room) =>
      seen < 0 || seen > room ? seen - room / 2 : 0;
    const y = this.marks.find(({ entry }) => entry === current)?.y;
    stage.scrollBy(
      shift(x * scale - stage.scrollLeft, stage.clientWidth),
      y === undefined ? 0 : shift(y * scale - stage.scrollTop, stage.clientHeight),
    );
  }
}
