// A state as part of an address.

import { inflate } from "../../render/player/script/dom.js";
import { Refusal } from "./engine.js";

/** @import { State } from "./engine.js" */

/** The limit on a scenario's text in a link, in bytes. */
export const LONGEST_LINKED = 1 << 20;

/** @type {(text: string) => Promise<string>} */
async function deflate(text) {
  const stream = new Blob([text]).stream().pipeThrough(new CompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const letters = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return letters.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** @type {(packed: string) => Promise<string>} */
async function textOf(packed) {
  let size = 0;
  const limit = new TransformStream({
    transform(chunk, next) {
      size += chunk.length;
      if (size > LONGEST_LINKED) throw new Error("too long");
      next.enqueue(chunk);
    },
  });
  try {
    const bytes = inflate(packed.replaceAll("-", "+").replaceAll("_", "/"));
    return await new Response(bytes.pipeThrough(limit)).text();
  } catch {
    const why = size > LONGEST_LINKED ? "past the limit of 1 MiB" : "cut short or damaged";
    throw new Refusal(`The scenario in this link is ${why}.`);
  }
}

/** Its keys and values. @type {(state: State) => Promise<string[][]>} */
export async function linkTo({ name, variant, seed, sets, text }) {
  const packed = text === undefined ? undefined : await deflate(text);
  const all = [
    ["scenario", name],
    ["variant", variant],
    ["seed", seed],
    ...sets.map((it) => ["set", it]),
  ];
  return [...all, ["text", packed]].flatMap(([key = "", value]) =>
    value === undefined ? [] : [[key, value]],
  );
}

/** @type {(address: URLSearchParams) => Promise<State | undefined>} */
export async function stateIn(address) {
  const [name, variant, seed, packed] = ["scenario", "variant", "seed", "text"].map(
    (key) => address.get(key) ?? undefined,
  );
  if (name === undefined) return undefined;
  const text = packed === undefined ? undefined : await textOf(packed);
  return { name, variant, seed, sets: address.getAll("set"), text };
}
