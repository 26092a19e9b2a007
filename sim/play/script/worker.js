// Runs the engine of wasm.rs. The first message is its code, and each after that an ask.

/**
 * @typedef {object} Exports
 * @property {WebAssembly.Memory} memory
 * @property {(length: number) => number} splitbrain_room
 * @property {() => number} splitbrain_length
 * @property {() => void} splitbrain_answer
 */

/** @type {Promise<WebAssembly.WebAssemblyInstantiatedSource> | undefined} */
let started;

/** @type {(engine: Exports, length: number) => Uint8Array} */
function buffer(engine, length) {
  // Making room may replace the memory's buffer.
  const place = engine.splitbrain_room(length) >>> 0;
  return new Uint8Array(engine.memory.buffer, place, length);
}

/** @type {(engine: Exports, ask: string) => {answer: string} | {trap: string}} */
function answer(engine, ask) {
  const bytes = new TextEncoder().encode(ask);
  buffer(engine, bytes.length).set(bytes);
  const left = () => new TextDecoder().decode(buffer(engine, engine.splitbrain_length()));
  try {
    engine.splitbrain_answer();
    return { answer: left() };
  } catch (error) {
    return { trap: left() || String(error) };
  }
}

addEventListener("message", async ({ data }) => {
  if (!started) {
    started = WebAssembly.instantiate(/** @type {ArrayBuffer} */ (data));
    return;
  }
  try {
    postMessage(answer(/** @type {Exports} */ ((await started).instance.exports), data));
  } catch (error) {
    postMessage({ trap: String(error) });
  }
});
