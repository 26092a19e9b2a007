// The player: where it stands in one run, and the ways to move.

import { Axis } from "./axis.js";
import { find, svg } from "./dom.js";
import { messagesAt } from "./instant.js";
import { lanesOf } from "./lanes.js";
import { clamp, counted, lastUpTo, seconds } from "./numbers.js";
import { showCauses, showLog, showMessages, showNodes, showViolations } from "./panels.js";
import { isSilent } from "./run.js";
import { Timeline } from "./timeline.js";

/** @import { Moment } from "./axis.js" */
/** @import { Entry, Run } from "./run.js" */

/** The scale at which labels have room, in pixels for each unit of the axis. */
const READABLE = 24;
const MIN_SPAN = 4;
/** At normal speed the cursor crosses the window in this time. */
const CROSSING_MS = 14_000;
export const SCRUB_STEPS = 10_000;

export class Player {
  /**
   * Opens at the first violation, or else at the first fault.
   * @param {Run} run
   * @param {boolean} withRoutine
   * @param {() => void} moved Called after every change.
   */
  constructor(run, withRoutine, moved) {
    this.run = run;
    this.withRoutine = withRoutine;
    this.moved = moved;
    this.axis = new Axis(run, withRoutine);
    this.lanes = lanesOf(run);
    const opening = run.violations.at(0) ?? run.faults.find(({ index }) => index >= run.first);
    const { index, time } = opening ?? this.axis.momentAt(0);
    /** @type {Moment} */
    this.moment = { index, time };
    this.place = this.axis.placeOf(this.moment);
    /** @type {Entry[]} */
    this.lit = [];
    this.view = { from: 0, to: this.axis.length };
    /** The pending animation frame, while it plays. */
    this.frame = 0;
    /** Absent when it must be drawn again. @type {Timeline | undefined} */
    this.timeline = undefined;
    this.#frame(opening);
    showViolations(this.axis);
  }

  /**
   * Frames an entry, with the fault before it if that leaves things legible.
   * @param {Entry | undefined} entry
   */
  #frame(entry) {
    const span = stageWidth() / READABLE;
    if (this.axis.length < 1.4 * span) return this.look(0, this.axis.length);
    const place = entry ? this.axis.placeOf(entry) : 0;
    const fault = this.run.faults.findLast(({ index }) => index < (entry?.index ?? 0));
    const lead = fault ? place - this.axis.placeOf(fault) + 0.2 * span : Infinity;
    if (lead > 1.6 * span) return this.look(place - 0.6 * span, span);
    return this.look(place - lead, Math.max(span, lead + 0.25 * span));
  }

  /**
   * Sets the window.
   * @param {number} from
   * @param {number} span
   */
  look(from, span) {
    const { length } = this.axis;
    const size = clamp(span, Math.min(MIN_SPAN, length), length);
    const start = clamp(from, 0, length - size);
    this.view = { from: start, to: start + size };
    this.timeline = undefined;
  }

  get span() {
    return this.view.to - this.view.from;
  }

  get #isInView() {
    return this.view.from <= this.place && this.place <= this.view.to + 1e-9;
  }

  /**
   * @param {number} factor Above 1 shows more.
   * @param {number} [pivot] The place that stays where it is.
   */
  zoom(factor, pivot = this.#isInView ? this.place : this.view.from + this.span / 2) {
    const span = Math.max(MIN_SPAN, this.span * factor);
    this.look(pivot - ((pivot - this.view.from) * span) / this.span, span);
  }

  /**
   * Moves the cursor. The window follows it.
   * @param {Moment} moment
   * @param {number} [place]
   */
  go({ index, time }, place = this.axis.placeOf({ index, time })) {
    const lead = place > this.place ? 0.15 : 0.85;
    this.moment = { index, time };
    this.place = place;
    if (!this.#isInView) this.look(place - lead * this.span, this.span);
  }

  /** @param {number} wanted */
  seek(wanted) {
    const place = clamp(wanted, 0, this.axis.length);
    this.go(this.axis.momentAt(place), place);
  }

  rewind() {
    this.go({ index: this.run.first - 1, time: this.run.begin });
  }

  /** @param {1 | -1} direction */
  step(direction) {
    const { steps } = this.axis;
    const last = lastUpTo(steps, this.moment.index);
    const isPast = this.run.times[steps[last]] < this.moment.time;
    const next = this.run.entries[steps[direction < 0 && isPast ? last : last + direction]];
    if (next) this.go(next);
    else if (direction < 0) this.rewind();
    else this.seek(Infinity);
  }

  /** Goes to the first violation, and from there to the first of each other invariant in turn. */
  toViolation() {
    const violations = this.run.firstViolations;
    const at = violations.findIndex(({ index }) => index === this.moment.index);
    const next = violations[(at + 1) % violations.length];
    if (!next) return;
    this.#frame(next);
    this.go(next);
  }

  /**
   * Lights up an entry and its causes. An index with no such entry puts the light out.
   * @param {number} index
   */
  light(index) {
    const entry = this.run.entries[index];
    this.lit = entry && !isSilent(entry) ? this.run.causes(index) : [];
    this.timeline = undefined;
  }

  /**
   * Takes up the true time and the window that another player shows.
   * @param {Player} other
   */
  follow(other) {
    const [from, to] = [other.view.from, other.view.to].map((place) =>
      this.axis.placeOfTime(other.axis.momentAt(place).time),
    );
    const time = clamp(other.moment.time, this.run.begin, this.run.end);
    const isSameRun = other.run === this.run;
    this.look(from, Math.max(to - from, isSameRun ? 0 : other.span / 2));
    this.go(isSameRun ? other.moment : { index: lastUpTo(this.run.times, time), time });
    if (isSameRun) this.lit = other.lit;
  }

  play() {
    if (this.place >= this.axis.length) this.rewind();
    /** @type {number | undefined} */
    let before;
    const advance = (/** @type {number} */ now) => {
      const speed = Number(find("#speed", HTMLSelectElement).value);
      // A tab that was hidden takes up where it left off.
      const passed = Math.min(now - (before ?? now), 100);
      before = now;
      if (passed > 0) this.seek(this.place + (speed * this.span * passed) / CROSSING_MS);
      this.frame = this.place < this.axis.length ? requestAnimationFrame(advance) : 0;
      this.draw();
    };
    this.frame = requestAnimationFrame(advance);
  }

  pause() {
    cancelAnimationFrame(this.frame);
    this.frame = 0;
  }

  draw() {
    const { axis, run, moment } = this;
    this.timeline ??= this.#drawWindow();
    const messages = messagesAt(run, moment);
    this.timeline.point(this.place, messages);
    showNodes(axis, moment);
    showMessages(run, moment, messages);
    showLog(axis, moment);
    const time = seconds(moment.time, axis.decimals);
    find("#time", HTMLElement).textContent = time;
    const scrubber = find("#scrub", HTMLInputElement);
    scrubber.value = String((SCRUB_STEPS * this.place) / axis.length);
    scrubber.setAttribute("aria-valuetext", time);
    const play = find("#play", HTMLElement);
    const label = this.frame ? "Pause" : "Play";
    // Replacing the text between the press and the release of a click would lose the click.
    if (play.textContent !== label) play.textContent = label;
    find("#now", HTMLElement).setAttribute("aria-live", this.frame ? "off" : "polite");
    this.moved();
  }

  #drawWindow() {
    const width = stageWidth();
    const timeline = new Timeline(this.axis, this.lanes, this.view, width, this.lit);
    const picture = find("#timeline", SVGElement);
    picture.setAttribute("viewBox", `0 0 ${width} ${timeline.bottom + 2}`);
    picture.replaceChildren(timeline.shapes, timeline.cursor, timeline.labels.layer);
    for (const key of document.querySelectorAll("#legend [data-mark]")) {
      key.toggleAttribute("hidden", !timeline.marks.has(key.getAttribute("data-mark") ?? ""));
    }
    showCauses(this.axis, this.lit);
    this.#drawMap();
    find("#notes", HTMLElement).textContent = this.#notes(timeline.isCrowded).join(" ");
    return timeline;
  }

  /** Behind the scrubber: the faults, the violations and the window, within the whole run. */
  #drawMap() {
    const { axis, run, view } = this;
    const stretch = (/** @type {number} */ from, /** @type {number} */ to) => {
      const [left, right] = [from, to].map((place) => Math.round((1000 * place) / axis.length));
      return `M${left} 0H${Math.max(right, left + 3)}V1H${left}Z`;
    };
    const marks = (/** @type {Entry[]} */ entries) =>
      [...new Set(entries.map((it) => stretch(axis.placeOf(it), axis.placeOfTime(it.until))))].join(
        "",
      );
    find("#map", SVGElement).replaceChildren(
      svg("path", { class: "fault", d: marks(run.faults) }),
      svg("path", { class: "violation", d: marks(run.violations) }),
      svg("path", { class: "window", d: stretch(view.from, view.to) }),
    );
  }

  /** @param {boolean} isCrowded */
  #notes(isCrowded) {
    const { run, lanes } = this;
    const notes = [];
    if (isCrowded) notes.push("Zoom in to see single events and messages.");
    if (run.excerpt) {
      const [begin, end] = [run.begin, run.end].map((time) => seconds(time, 3));
      notes.push(`This run is long, so the report holds only ${begin} to ${end} of it.`);
    }
    if (lanes.size < run.nodes.length) {
      notes.push(
        `${lanes.size} of ${counted(run.nodes.length, "node")} have a lane; the table has all.`,
      );
    }
    return notes;
  }
}

const stageWidth = () => Math.max(240, find("#stage", HTMLElement).clientWidth);
