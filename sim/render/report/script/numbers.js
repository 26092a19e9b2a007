// Arithmetic, and numbers for people to read. All times are in microseconds.

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/**
 * The place of the last of some rising numbers that is at most `limit`, or -1.
 * @param {ArrayLike<number>} rising
 * @param {number} limit
 */
export function lastUpTo(rising, limit) {
  let [low, high] = [0, rising.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (rising[middle] <= limit) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) =>
  `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;

/**
 * A time in seconds. It is cut short, not rounded, as in a story.
 * @param {number} time
 * @param {number} places
 */
export function seconds(time, places) {
  const cut = Math.trunc(time / 10 ** (6 - places)) / 10 ** places;
  return `${cut.toFixed(places).replace("-", "−")}s`;
}

/**
 * A length of time, to three digits.
 * @param {number} length
 */
export function duration(length) {
  const size = Math.abs(length);
  const [scale, unit] = size >= 1e6 ? [1e6, "s"] : size >= 1e3 ? [1e3, "ms"] : [1, "µs"];
  const number = size / scale;
  return `${number >= 100 ? Math.round(number) : Number(number.toPrecision(3))}${unit}`;
}
