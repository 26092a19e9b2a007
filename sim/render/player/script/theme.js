// Light or dark: as the system has it, until the switch is used.

import { find } from "./dom.js";

export function connectTheme() {
  const { dataset } = document.documentElement;
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const set = (/** @type {boolean} */ isDark) => (dataset.theme = isDark ? "dark" : "light");
  set(prefersDark.matches);
  prefersDark.addEventListener("change", ({ matches }) => set(matches));
  find("#theme", HTMLElement).addEventListener("click", () => set(dataset.theme !== "dark"));
}
