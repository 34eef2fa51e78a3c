// Makes elements. A string always becomes a text node, so no name of the user's is ever read as markup.

/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {{readonly [at: number]: Content, length: number, flat: unknown}} Children An array, to any depth. */
/** @typedef {Child | Children} Content */
/**
 * A function is a listener, as in `onclick`. `style` is an object of properties. What is false or missing is left out.
 * @typedef {Record<string, string | number | boolean | null | undefined | Record<string, string | number>
 *   | ((event: any) => unknown)>} Attributes
 */

/** @param {Content[]} content */
export const nodes = (content) =>
  /** @type {(Node | string)[]} */ (/** @type {unknown[]} */ (content).flat(Infinity).filter(Boolean));

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
function fill(element, attributes, content) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value === null || value === undefined) continue;
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (typeof value !== "object") element.setAttribute(name, value === true ? "" : String(value));
    else for (const [property, setting] of Object.entries(value)) element.style.setProperty(property, String(setting));
  }
  element.append(...nodes(content));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
export const h = (tag, attributes = {}, ...content) => fill(document.createElement(tag), attributes, content);

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
export const svg = (tag, attributes = {}, ...content) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, content);

/**
 * A sentence of the command's, in which `this` is code.
 * @param {string} text
 */
export const prose = (text) => text.split("`").map((part, at) => (at % 2 ? h("code", {}, part) : part));

/**
 * A part of a whole, as a CSS length.
 * @param {number} part
 * @param {number} whole
 */
export const length = (part, whole = 1) => `${whole > 0 ? (100 * part) / whole : 0}%`;

/**
 * Replaces what is in an element. The focus goes to whatever has the `data-key` of the element that had it.
 * @param {HTMLElement} parent
 * @param {Content[]} content
 */
export function redraw(parent, ...content) {
  const focused = document.activeElement;
  const hadFocus = parent.contains(focused);
  parent.replaceChildren(...nodes(content));
  if (!hadFocus) return;
  const heir = parent.querySelector(`[data-key="${CSS.escape(focused?.getAttribute("data-key") ?? "")}"]`);
  const target = heir ?? parent.closest("[tabindex]") ?? document.querySelector("main");
  /** @type {HTMLElement | null} */ (target)?.focus({ preventScroll: true });
}
