// Taking a picture or a file away from the page.

import { html, pictureOf } from "./dom.js";

const PNG_SCALE = 2;

/**
 * @param {string} name
 * @param {Blob} blob
 */
export function download(name, blob) {
  const href = URL.createObjectURL(blob);
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @type {(source: string) => Promise<Blob>} */
async function asPng(source) {
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(source)}`;
  await image.decode();
  const canvas = new OffscreenCanvas(image.width * PNG_SCALE, image.height * PNG_SCALE);
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}

/**
 * Buttons that save a picture, or copy it.
 * @param {string} name
 * @param {() => string} source Gives its SVG.
 */
export function keepers(name, source) {
  /** @type {(label: string, done: string, work: () => void | Promise<void>) => HTMLElement} */
  const button = (label, done, work) => {
    const element = html("button", {}, label);
    element.addEventListener("click", async () => {
      try {
        await work();
        element.textContent = done;
      } catch {
        element.textContent = "The browser refused";
      }
      setTimeout(() => (element.textContent = label), 2000);
    });
    return element;
  };
  const save = () => download(`${name}.svg`, new Blob([source()], { type: "image/svg+xml" }));
  const copy = () =>
    navigator.clipboard.write([new ClipboardItem({ "image/png": asPng(source()) })]);
  return html(
    "span",
    { class: "keep" },
    button("Save SVG", "Saved", save),
    button("Save PNG", "Saved", async () => download(`${name}.png`, await asPng(source()))),
    button("Copy", "Copied", copy),
  );
}

/**
 * Puts a figure in a shadow root, which keeps its ids apart from those of the others.
 * @param {Element} holder
 * @param {string} source
 */
export function hang(holder, source) {
  const picture = pictureOf(source);
  picture.setAttribute("part", "picture");
  holder.attachShadow({ mode: "open" }).append(picture);
}
