// Building the page. Text only ever enters as text nodes and attribute values, never as markup.

/** @typedef {Record<string, string | number>} Attributes */

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @type {(tag: string, attributes?: Attributes, ...children: (Node | string)[]) => HTMLElement} */
export const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes?: Attributes, ...children: (Node | string)[]) => SVGElement} */
export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/**
 * An element that the template is known to hold.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
export function find(selector, type) {
  const element = document.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`the page has no ${selector}`);
  return element;
}

/**
 * The number in a `data-` attribute of the element that an event hit, or of one around it.
 * @param {Event} event
 * @param {string} name
 */
export function hit(event, name) {
  const element = event.target instanceof Element ? event.target.closest(`[data-${name}]`) : null;
  return element ? Number(element.getAttribute(`data-${name}`)) : undefined;
}

/**
 * Text, with what stands between two backticks as code.
 * @param {string} text
 */
export const prose = (text) =>
  text.split(/`([^`]*)`/).map((part, at) => (at % 2 ? html("code", {}, part) : part));

/** @type {(source: string) => HTMLElement} */
export const pictureOf = (source) =>
  new DOMParser().parseFromString(source, "image/svg+xml").documentElement;

/**
 * Replaces an element's children. The keyboard's focus stays on the one with the same `key`.
 * @param {Element} element
 * @param {Node[]} children
 * @param {string} key An attribute's name.
 */
export function refill(element, children, key) {
  const active = document.activeElement;
  const focused = element.contains(active) ? active?.getAttribute(key) : undefined;
  element.replaceChildren(...children);
  if (!focused) return;
  const again = [...element.querySelectorAll(`[${key}]`)].find(
    (it) => it.getAttribute(key) === focused,
  );
  (again instanceof HTMLElement ? again : find("#stage", HTMLElement)).focus({
    preventScroll: true,
  });
}

/**
 * What is held deflated, in base 64.
 * @param {string} packed
 */
export function inflate(packed) {
  const letters = atob(packed);
  const bytes = new Uint8Array(letters.length).map((_, at) => letters.charCodeAt(at));
  return new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
}

/** @type {(packed: string) => Promise<string>} */
export const unpack = (packed) => new Response(inflate(packed)).text();
