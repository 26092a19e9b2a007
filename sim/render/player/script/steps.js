// The steps that the player goes through. A "place" counts them: 0 is the start of the run, 1 its
// first step, and one past the last step is its end.

import { clamp, lastUpTo } from "./numbers.js";

/** @import { Run } from "./run.js" */
/** @typedef {{index: number, time: number}} Moment Entries up to `index` have happened. */

export class Steps {
  /**
   * @param {Run} run
   * @param {number[]} indexes Those of the entries that are steps, in order.
   */
  constructor(run, indexes) {
    this.run = run;
    this.indexes = indexes;
    this.times = [run.begin, ...indexes.map((index) => run.times[index]), run.end];
    this.length = indexes.length + 1;
  }

  /** @param {Moment} moment */
  placeOf({ index, time }) {
    const place = lastUpTo(this.indexes, index) + 1;
    const [from, to] = [this.times[place], this.times[place + 1]];
    return place + (to > from ? clamp((time - from) / (to - from), 0, 1) : 0);
  }

  /**
   * @param {number} place
   * @returns {Moment}
   */
  momentAt(place) {
    const whole = clamp(Math.floor(place), 0, this.length);
    const [from, to = from] = this.times.slice(whole, whole + 2);
    const time = Math.round(from + (place - whole) * (to - from));
    const last = this.indexes[whole - 1] ?? this.run.first - 1;
    if (place === whole && whole < this.length) return { index: last, time };
    const beforeNext = (this.indexes[whole] ?? Infinity) - 1;
    return { index: Math.min(lastUpTo(this.run.times, time), beforeNext), time };
  }
}
