// Puts labels where they touch neither each other nor the frame, or else leaves them out.

import { svg } from "./dom.js";

const HEIGHT = 15;
const MARGIN = 6;
const LONGEST = 520;
const ruler = document.createElement("canvas").getContext("2d");

/**
 * The width of a label. The font is that of `.timeline text`, at its boldest.
 * @param {string} text
 */
export function measure(text) {
  if (!ruler) return text.length * 8;
  ruler.font = "600 13px system-ui, sans-serif";
  return ruler.measureText(text).width;
}

/**
 * As much of `text` as fits, or nothing if too little does to mean anything.
 * @param {string} text
 * @param {number} room
 */
export function shortened(text, room) {
  const width = measure(text);
  if (width <= room) return text;
  const letters = [...text];
  for (let kept = Math.floor((letters.length * room) / width); kept >= 6; kept -= 1) {
    const short = `${letters.slice(0, kept).join("").trimEnd()}…`;
    if (measure(short) <= room) return short;
  }
  return "";
}

export class Labels {
  /**
   * @param {number} left
   * @param {number} right
   */
  constructor(left, right) {
    this.left = left;
    this.right = right;
    this.layer = svg("g");
    /** @type {{from: number, to: number, y: number}[]} */
    this.taken = [];
  }

  /**
   * Keeps later labels off a stretch of the line of text at `y`.
   * @param {number} from
   * @param {number} to
   * @param {number} y
   */
  reserve(from, to, y) {
    this.taken.push({ from, to, y });
  }

  get #longest() {
    return Math.min(LONGEST, this.right - this.left);
  }

  /** @param {string} text */
  fits(text) {
    return measure(text) <= this.#longest;
  }

  /**
   * @param {number} from
   * @param {number} to
   * @param {number} y
   */
  #isFree(from, to, y) {
    return this.taken.every((it) => Math.abs(it.y - y) >= HEIGHT || it.to < from || to < it.from);
  }

  /**
   * Tries each baseline in turn, with the text starting at `x` and then ending there. The
   * baselines that it passes over must leave room at `x` for a line that leads up to it.
   * @param {string} whole
   * @param {number} x
   * @param {number[]} baselines
   * @param {Record<string, string | number>} attributes
   * @param {boolean} [centred]
   * @returns {number | undefined} The baseline that had room.
   */
  place(whole, x, baselines, attributes, centred = false) {
    const text = shortened(whole, this.#longest);
    const width = measure(text);
    for (const wanted of centred ? [x - width / 2] : [x - 2, x + 2 - width]) {
      const from = Math.max(this.left, Math.min(wanted, this.right - width));
      const level = baselines.findIndex((y) =>
        this.#isFree(from - MARGIN, from + width + MARGIN, y),
      );
      const passed = baselines.slice(0, level);
      if (level < 0 || !passed.every((y) => this.#isFree(x, x, y))) continue;
      for (const y of passed) this.reserve(x, x, y);
      this.reserve(from, from + width, baselines[level]);
      this.layer.append(svg("text", { x: from, y: baselines[level], ...attributes }, text));
      return baselines[level];
    }
    return undefined;
  }
}
