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

/**
 * Maps a value from one rising scale to the other. One that is off the scale is at its end.
 * @param {number[]} from
 * @param {number[]} to
 * @param {number} value
 */
export function between(from, to, value) {
  const start = clamp(lastUpTo(from, value), 0, from.length - 2);
  const share = clamp((value - from[start]) / (from[start + 1] - from[start] || 1), 0, 1);
  return to[start] + share * (to[start + 1] - to[start]);
}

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
