// The player: where it stands in one run, and the ways to move.

import { captionOf, happening } from "./caption.js";
import { Cluster } from "./cluster.js";
import { find, svg } from "./dom.js";
import { messagesAt } from "./instant.js";
import { clamp, lastUpTo, seconds } from "./numbers.js";
import { showCauses, showLog, showMessages, showViolations } from "./panels.js";
import { isMessage, isSilent } from "./run.js";
import { Stage } from "./stage.js";
import { Steps } from "./steps.js";

/** @import { Drawing, Entry, Run, Sheet } from "./run.js" */
/** @import { Moment } from "./steps.js" */

/** The levels of detail, and how long each dwells on a step at normal speed. */
export const LEVELS = ["why", "events", "everything"];
const DWELL_MS = [1800, 900, 300];
export const SCRUB_STEPS = 10_000;

/** @type {(sheet: Sheet) => sheet is Sheet & Drawing} */
const isDrawn = (sheet) => sheet.svg !== undefined;

export class Player {
  /**
   * Opens with the account of the first violation, or else of the first fault.
   * @param {Run} run
   * @param {() => void} moved Called after every change.
   * @param {(sheet: Sheet, isFull: boolean) => Promise<void>} [order] In the playground, has a page
   * drawn, and then draws the player again.
   */
  constructor(run, moved, order) {
    this.run = run;
    this.moved = moved;
    this.order = order;
    /** @type {Set<Sheet>} */
    this.ordered = new Set();
    this.cluster = new Cluster(run, Boolean(order));
    this.level = 0;
    /** Which account it shows at the first level. */
    this.chapter = 0;
    this.steps = this.#findSteps();
    const opening = run.violations.at(0) ?? run.faults.find(({ index }) => index >= run.first);
    /** @type {Moment} */
    this.moment = opening ?? this.steps.momentAt(1);
    this.place = this.steps.placeOf(this.moment);
    /** The entry whose causes are lit. @type {Entry | undefined} */
    this.lit = run.violations.at(0);
    /** The pending animation frame, while it plays. */
    this.frame = 0;
    /** @type {Stage | undefined} */
    this.stage = undefined;
    showViolations(run);
    find("#violation", HTMLButtonElement).disabled = run.violations.length === 0;
  }

  #findSteps() {
    const { run, level } = this;
    const { records, violations } = run.levels[0][this.chapter];
    const told = new Set(records);
    const isStep = [
      (/** @type {Entry} */ it) =>
        it.kind === "violation"
          ? violations.includes(it.name ?? "") && run.firstViolations.includes(it)
          : told.has(it.record),
      (/** @type {Entry} */ it) => !it.routine && (!isMessage(it) || it.kind === "lost"),
      () => true,
    ][level];
    const steps = run.entries.slice(run.first).filter((it) => !isSilent(it) && isStep(it));
    const indexes = steps.map(({ index }) => index);
    return new Steps(run, indexes);
  }

  /**
   * @param {number} level
   * @param {number} [chapter]
   */
  look(level, chapter = this.chapter) {
    this.level = clamp(level, 0, LEVELS.length - 1);
    this.chapter = clamp(chapter, 0, this.run.levels[0].length - 1);
    this.steps = this.#findSteps();
    this.go(this.moment);
  }

  /**
   * @param {Moment} moment
   * @param {number} [place]
   */
  go({ index, time }, place = this.steps.placeOf({ index, time })) {
    this.moment = { index, time };
    this.place = place;
  }

  /** @param {number} wanted */
  goToTime(wanted) {
    const time = clamp(wanted, this.run.begin, this.run.end);
    this.go({ index: lastUpTo(this.run.times, time), time });
  }

  /** @param {number} wanted */
  seek(wanted) {
    const place = clamp(wanted, 0, this.steps.length);
    this.go(this.steps.momentAt(place), place);
  }

  /** @param {1 | -1} direction */
  step(direction) {
    this.seek(direction > 0 ? Math.floor(this.place) + 1 : Math.ceil(this.place) - 1);
  }

  /** Goes to the first violation, and from there to the first of each other invariant in turn. */
  toViolation() {
    const violations = this.run.firstViolations;
    const at = violations.findIndex(({ index }) => index === this.moment.index);
    const next = violations[(at + 1) % violations.length];
    if (next) this.choose(next);
  }

  /**
   * Goes to an entry, and lights up what led to it. For a violation that is its account.
   * @param {Entry} entry
   */
  choose(entry) {
    const chapter = this.run.levels[0].findIndex((it) => it.violations.includes(entry.name ?? ""));
    if (this.run.firstViolations.includes(entry) && chapter >= 0) this.look(0, chapter);
    this.lit = entry;
    if (entry.index >= this.run.first) this.go(entry);
  }

  /**
   * Takes up the true time and the level of another player.
   * @param {Player} other
   */
  follow(other) {
    this.look(other.level);
    this.goToTime(other.moment.time);
  }

  play() {
    if (this.place >= this.steps.length) this.seek(0);
    /** @type {number | undefined} */
    let before;
    const advance = (/** @type {number} */ now) => {
      const speed = Number(find("#speed", HTMLSelectElement).value);
      // A tab that was hidden takes up where it left off.
      const passed = Math.min(now - (before ?? now), 100);
      before = now;
      const dwell = this.current?.kind === "violation" ? 2 * DWELL_MS[0] : DWELL_MS[this.level];
      if (passed > 0) this.seek(this.place + (speed * passed) / dwell);
      this.frame = this.place < this.steps.length ? requestAnimationFrame(advance) : 0;
      this.draw();
    };
    this.frame = requestAnimationFrame(advance);
  }

  pause() {
    cancelAnimationFrame(this.frame);
    this.frame = 0;
  }

  /** The step that was taken last. @type {Entry | undefined} */
  get current() {
    const { indexes } = this.steps;
    return this.run.entries[indexes[lastUpTo(indexes, this.moment.index)]];
  }

  /** The page that holds the moment, at this level or else at the one before. */
  #sheet() {
    const { levels, entries, first } = this.run;
    const record = entries[Math.max(this.moment.index, first)]?.record ?? 0;
    const holding = (/** @type {number} */ level) =>
      levels[level].find(({ records: [from, to] }) => from <= record && record <= to);
    if (this.level === 0) return levels[0][this.chapter];
    return holding(this.level) ?? holding(1) ?? levels[1][0];
  }

  draw() {
    const { run, moment, steps, lit } = this;
    const sheet = this.#sheet();
    if (isDrawn(sheet) && this.stage?.sheet !== sheet) this.stage = new Stage(run, sheet);
    if (!isDrawn(sheet) && !this.ordered.has(sheet)) {
      this.ordered.add(sheet);
      void this.order?.(sheet, run.levels[2].includes(sheet));
    }
    find("#stage", HTMLElement).setAttribute("aria-busy", String(!isDrawn(sheet)));
    const causes = new Set(showCauses(run, lit));
    this.stage?.point(moment.time, this.current, causes);
    const messages = messagesAt(run, moment);
    const step = happening(run, moment, this.current);
    this.cluster.show(moment, messages, step);
    showMessages(run, moment, messages, this.cluster.isLive);
    find("#now", HTMLElement).textContent = captionOf(
      run,
      moment,
      this.frame ? this.current : step,
    );
    showLog(steps, moment);
    this.#drawMap();
    const time = seconds(moment.time, run.decimals);
    find("#time", HTMLElement).textContent = time;
    const scrubber = find("#scrub", HTMLInputElement);
    scrubber.value = String((SCRUB_STEPS * this.place) / steps.length);
    scrubber.setAttribute("aria-valuetext", time);
    LEVELS.forEach((name, level) => {
      find(`#${name}`, HTMLElement).setAttribute("aria-pressed", String(level === this.level));
    });
    const play = find("#play", HTMLElement);
    const label = this.frame ? "Pause" : "Play";
    // Replacing the text between the press and the release of a click would lose the click.
    if (play.textContent !== label) play.textContent = label;
    find("#now", HTMLElement).setAttribute("aria-live", this.frame ? "off" : "polite");
    find("#notes", HTMLElement).textContent = this.#notes(run.levels[this.level].indexOf(sheet));
    this.moved();
  }

  /** Behind the scrubber: the faults and the violations. */
  #drawMap() {
    const { steps, run } = this;
    if (this.mapped === steps) return;
    /** @type {Steps | undefined} Those that the map shows. */
    this.mapped = steps;
    const stretch = (/** @type {Entry} */ entry) => {
      const end = { index: lastUpTo(run.times, entry.until), time: entry.until };
      const [left, right] = [entry, entry.until > entry.time ? end : entry].map((moment) =>
        Math.round((1000 * steps.placeOf(moment)) / steps.length),
      );
      return `M${left} 0H${Math.max(right, left + 3)}V1H${left}Z`;
    };
    const marks = (/** @type {Entry[]} */ entries) => [...new Set(entries.map(stretch))].join("");
    find("#map", SVGElement).replaceChildren(
      svg("path", { class: "fault", d: marks(run.faults) }),
      svg("path", { class: "violation", d: marks(run.violations) }),
    );
  }

  /** @param {number} page Its number among those of this level, or -1. */
  #notes(page) {
    const { run, level } = this;
    const notes = [];
    const pages = run.levels[level].length;
    if (page < 0) notes.push("Messages are drawn only near the violation; these are the events.");
    else if (level > 0 && pages > 1) notes.push(`Page ${page + 1} of ${pages}.`);
    if (run.excerpt) {
      const [begin, end] = [run.begin, run.end].map((time) => seconds(time, 3));
      notes.push(`This run is long, so the player holds only ${begin} to ${end} of it.`);
    }
    return notes.join(" ");
  }
}
