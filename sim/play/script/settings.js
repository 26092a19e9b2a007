// A control for each setting.

import { find, html, prose } from "../../render/player/script/dom.js";

/** @import { Control } from "./engine.js" */

/**
 * @param {Control} control
 * @param {string} id
 * @param {(value: string) => void} set
 */
function build({ path, label, doc, kind, stops }, id, set) {
  const options = stops.map((stop) => html("option", {}, stop));
  const type = kind === "flag" ? "checkbox" : "text";
  const field = /** @type {HTMLInputElement} */ (
    kind === "choice"
      ? html("select", { id }, ...options)
      : html("input", { id, type, autocomplete: "off" })
  );
  field.addEventListener("change", () =>
    set(kind === "flag" ? String(field.checked) : field.value.trim()),
  );
  const slider = /** @type {HTMLInputElement} */ (
    html("input", { type: "range", max: stops.length - 1, "aria-label": label })
  );
  slider.addEventListener("input", () => set((field.value = stops[slider.valueAsNumber])));
  const element = html(
    "div",
    { class: "control", "data-path": path, title: `${path}\n${doc}`.trim() },
    html("label", { for: id }, label),
    field,
    ...(kind === "amount" && stops.length > 1 ? [slider] : []),
    ...(doc ? [html("small", {}, ...prose(doc))] : []),
  );
  let shown = "";
  /** @param {Control} now */
  const update = ({ value, original, nearest }) => {
    // What somebody is typing stays, unless the setting itself has changed.
    if (value !== shown || document.activeElement !== field) field.value = value;
    shown = value;
    field.checked = value === "true";
    slider.value = String(nearest);
    slider.setAttribute("aria-valuetext", value);
    element.classList.toggle("changed", value !== original);
  };
  return { element, update };
}

export class Settings {
  /** @param {(control: Control, value: string) => void} set */
  constructor(set) {
    this.set = set;
    /** All of the controls but their values. */
    this.shape = "";
    /** @type {ReturnType<typeof build>[]} */
    this.built = [];
  }

  /** The elements stay while they can, since one may be under the pointer. @param {Control[]} controls */
  show(controls) {
    const shape = JSON.stringify(controls, (key, value) =>
      ["value", "nearest"].includes(key) ? undefined : value,
    );
    if (shape !== this.shape) {
      this.shape = shape;
      this.built = controls.map((it, at) =>
        build(it, `control-${at}`, (value) => this.set(it, value)),
      );
      const those = (/** @type {boolean} */ isChief) =>
        this.built.filter((_, at) => controls[at].is_chief === isChief).map((it) => it.element);
      find("#chief", HTMLElement).replaceChildren(...those(true));
      find("#others", HTMLElement).replaceChildren(...those(false));
    }
    this.built.forEach(({ update }, at) => update(controls[at]));
  }
}
