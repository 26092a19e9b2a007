// A fault at the cursor, on a node or on a message in flight.

import { find, hit, html } from "../../render/player/script/dom.js";
import { duration, seconds } from "../../render/player/script/numbers.js";

/** @import { Desk } from "./desk.js" */
/** @typedef {Record<string, string | number | string[]>} Keys */

/**
 * The setting that adds a fault, under a name that is still free.
 * @param {Keys} keys
 * @param {string} taken Text that holds every name in use.
 */
function faultSetting(keys, taken) {
  let number = 1;
  while (taken.includes(`poke-${number}`)) number += 1;
  const entries = Object.entries(keys).map(([key, value]) => `${key}=${JSON.stringify(value)}`);
  return `fault.poke-${number}={${entries.join(",")}}`;
}

/**
 * Asks what to do, if a click was on a node or a message.
 * @param {Desk} desk
 * @param {Event} event
 * @returns {{target: Keys, time: number} | undefined}
 */
function offer({ player, shown }, event) {
  const [node, message] = [hit(event, "node"), hit(event, "message")];
  if (!player || !shown || (node ?? message) === undefined) return undefined;
  const { run, moment } = player;
  const sent = run.entries[message ?? -1];
  // A fault comes first in its microsecond, so all that is at the cursor stays as it was.
  const time = moment.time + 1;
  const isLate = time > shown.duration;
  const what = sent ? run.sentence(sent) : run.nodes[node ?? 0];
  find("#poked", HTMLElement).textContent = `${seconds(moment.time, run.decimals)} · ${what}`;
  find("#too-late", HTMLElement).textContent = isLate
    ? `No fault starts after the duration, ${duration(shown.duration)}. Go back, or raise it.`
    : "";
  const length = duration(Number((shown.duration / 5).toPrecision(1))).replace("µ", "u");
  for (const form of document.querySelectorAll("#poke [data-of]")) {
    form.toggleAttribute(
      "hidden",
      isLate || form.getAttribute("data-of") !== (sent ? "message" : "node"),
    );
    for (const field of form.querySelectorAll("input"))
      field.defaultValue = field.name === "by" && !sent ? `-${length}` : length;
  }
  const peers = shown.nodes.map((value, at) => html("option", { value }, run.nodes[at]));
  const all = html("option", { value: "" }, "every other node");
  find("#peer", HTMLElement).replaceChildren(all, ...peers.filter((_, at) => at !== node));
  find("#poke", HTMLDialogElement).showModal();
  const name = (/** @type {number | undefined} */ at) => shown.nodes[at ?? 0];
  if (!sent) return { target: { node: name(node) }, time };
  return { target: { from: name(sent.node), to: name(sent.to), number: sent.number ?? 0 }, time };
}

/** @param {Desk} desk */
export function connectPokes(desk) {
  /** @type {ReturnType<typeof offer>} */
  let offered;
  for (const part of ["#board", "#flying"].map((id) => find(id, HTMLElement))) {
    // A message that moved on between the press and the release would not be clicked.
    part.addEventListener("pointerdown", () => desk.player?.pause());
    part.addEventListener("click", (event) => {
      desk.player?.pause();
      offered = offer(desk, event);
      desk.player?.draw();
    });
  }
  find("#poke", HTMLElement).addEventListener("submit", ({ target: form, submitter }) => {
    if (!offered || !(form instanceof HTMLFormElement)) return;
    const typed = [...new FormData(form, submitter)].map(([key, value]) => [
      key,
      String(value).trim(),
    ]);
    const { kind, peer, ...amounts } = Object.fromEntries(
      typed.filter(([, value]) => value !== ""),
    );
    if (!kind) return;
    const { target, time } = offered;
    const where = peer ? { between: [String(target.node), peer] } : target;
    const keys = { kind, ...where, at: `${(time / 1e6).toFixed(6)}s`, ...amounts };
    const { sets } = desk.state;
    desk.change(
      { sets: [...sets, faultSetting(keys, `${sets}${desk.shown?.text}`)] },
      "",
      (player, before) => {
        // An account leaves out a fault that no violation needs.
        player.look(Math.max(before.level, 1));
        player.goToTime(time);
        player.go(player.run.faults.findLast((it) => it.time === time) ?? player.moment);
        player.lit = undefined;
      },
    );
  });
}
