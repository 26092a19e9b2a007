// Puts labels where they touch neither each other nor the frame, or else leaves them out.

import { svg } from "./dom.js";

const HEIGHT = 14;
const MARGIN = 6;
const ruler = document.createElement("canvas").getContext("2d");

/**
 * The width of a label. The font is that of `.timeline text`, at its boldest.
 * @param {string} text
 */
export function measure(text) {
  if (!ruler) return text.length * 8;
  ruler.font = "600 12px system-ui, sans-serif";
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

  /**
   * Tries each baseline in turn, with the text starting at `x` and then ending there.
   * @param {string} whole
   * @param {number} x
   * @param {number[]} baselines
   * @param {Record<string, string | number>} attributes
   * @param {boolean} [centred]
   * @returns {number | undefined} The baseline that had room.
   */
  place(whole, x, baselines, attributes, centred = false) {
    const text = shortened(whole, Math.min(340, this.right - this.left));
    const width = measure(text);
    for (const wanted of centred ? [x - width / 2] : [x - 3, x + 3 - width]) {
      const from = Math.max(this.left, Math.min(wanted, this.right - width));
      const to = from + width;
      const y = baselines.find((line) =>
        this.taken.every(
          (it) => Math.abs(it.y - line) >= HEIGHT || it.to + MARGIN < from || to + MARGIN < it.from,
        ),
      );
      if (y === undefined) continue;
      this.reserve(from, to, y);
      this.layer.append(svg("text", { x: from, y, ...attributes }, text));
      return y;
    }
    return undefined;
  }
}
