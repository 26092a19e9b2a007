// The time axis. Each step of the story gets room, and a wait gets little more however long it is,
// so that milliseconds and minutes share one picture. A "place" is a distance along this axis.

import { clamp, lastUpTo } from "./numbers.js";
import { isMessage, isSilent } from "./run.js";

/** @import { Run } from "./run.js" */
/** @typedef {{index: number, time: number}} Moment Entries up to `index` have happened. */

/** A wait this many times the usual one is drawn as a break. */
const IDLE = 40;
const BREAK_ROOM = 3.5;
/** Parts events of one instant, so that each can be seen and clicked. */
const EVENT_ROOM = 0.6;

export class Axis {
  /**
   * @param {Run} run
   * @param {boolean} withRoutine Whether retries and heartbeats are steps too.
   */
  constructor(run, withRoutine) {
    this.run = run;
    const told = run.entries.slice(run.first).filter((entry) => !isSilent(entry));
    const notable = told.filter((entry) => withRoutine || !entry.routine);
    const steps = notable.length > 0 ? notable : told;
    /** The indexes of the entries that are drawn and stepped through. */
    this.steps = steps.map((entry) => entry.index);
    this.folded = told.length - steps.length;

    // Knots: the beginning, each step, and the end. Between two, time runs evenly.
    this.times = [run.begin, ...steps.map((entry) => entry.time), run.end];
    const waits = this.times.slice(1).map((time, knot) => time - this.times[knot]);
    const sorted = Float64Array.from(waits.filter((wait) => wait > 0)).sort();
    const usual = sorted[Math.floor(sorted.length / 3)] ?? 1;
    /** The knots at which a break starts, longest first. @type {number[]} */
    this.breaks = [];
    this.places = [0];
    waits.forEach((wait, knot) => {
      const isIdle = wait > IDLE * usual;
      if (isIdle) this.breaks.push(knot);
      const step = steps.at(knot);
      const least = step && (isMessage(step) || step.kind === "violation") ? 0 : EVENT_ROOM;
      const room = isIdle ? BREAK_ROOM : Math.max(least, Math.log1p(wait / usual));
      this.places.push(this.places[knot] + room);
    });
    this.breaks.sort((one, other) => waits[other] - waits[one]);
    this.length = this.places[this.places.length - 1];
    /** Decimals of a second that tell the usual steps apart. */
    this.decimals = usual < 100 || run.end < 1e4 ? 6 : usual < 1000 ? 4 : 3;
  }

  /**
   * The first place at which it is `time`.
   * @param {number} time
   */
  placeOfTime(time) {
    return between(this.times, this.places, lastUpTo(this.times, Math.ceil(time) - 1), time);
  }

  /** @param {Moment} moment */
  placeOf({ index, time }) {
    return between(this.times, this.places, lastUpTo(this.steps, index) + 1, time);
  }

  /**
   * @param {number} place
   * @returns {Moment}
   */
  momentAt(place) {
    const knot = lastUpTo(this.places, place);
    const time = Math.round(between(this.places, this.times, knot, place));
    const nextStep = this.steps[Math.max(knot, 0)] ?? Infinity;
    return { index: Math.min(lastUpTo(this.run.times, time), nextStep - 1), time };
  }

  /**
   * The steps from one place to another.
   * @param {number} from
   * @param {number} to
   */
  stepsWithin(from, to) {
    const first = Math.max(0, lastUpTo(this.places, from - 1e-9));
    return this.steps.slice(first, lastUpTo(this.places, to));
  }
}

/**
 * Maps a value from one scale to the other, on the stretch that starts at `knot`.
 * @param {number[]} from
 * @param {number[]} to
 * @param {number} knot
 * @param {number} value
 */
function between(from, to, knot, value) {
  const start = clamp(knot, 0, from.length - 2);
  const size = from[start + 1] - from[start];
  const share = size > 0 ? clamp((value - from[start]) / size, 0, 1) : Number(value > from[start]);
  return to[start] + share * (to[start + 1] - to[start]);
}
