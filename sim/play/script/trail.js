// The states that a page has been through.

/** @import { State } from "./engine.js" */

/** Changes of one kind with no longer gap than this are one change, as when a slider is dragged. */
const SAME_MOVE_MS = 800;

export class Trail {
  /** @param {State} first */
  constructor(first) {
    this.states = [first];
    this.at = 0;
    /** Whether the state before the last change is on show. */
    this.isBefore = false;
    this.last = { kind: "", time: 0 };
  }

  get shown() {
    return this.states[this.at - Number(this.isBefore)];
  }

  /**
   * @param {State} state
   * @param {string} kind What is being moved, if it may go on moving.
   */
  push(state, kind = "") {
    const time = performance.now();
    const goesOn = kind !== "" && kind === this.last.kind && time - this.last.time < SAME_MOVE_MS;
    this.at += Number(!goesOn || this.isBefore);
    this.states.splice(this.at, Infinity, state);
    this.isBefore = false;
    this.last = { kind, time };
  }

  /** Undoes or redoes a change, if there is one. @param {1 | -1} direction */
  move(direction) {
    if (this.states[this.at + direction]) this.at += direction;
    this.isBefore = false;
    this.last.kind = "";
  }
}
