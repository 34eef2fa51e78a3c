// Small things that most views are made of.

import { href } from "page/address.js";
import { h, length } from "page/dom.js";
import { percent } from "page/format.js";

/** @import { Changes } from "page/address.js" */
/** @import { Kind } from "page/data.js" */
/** @import { Content } from "page/dom.js" */
/** @import { Tree } from "page/model/tree.js" */

/** @type {(id: string, title: string, about: Content, ...content: Content[]) => HTMLElement} */
export const card = (id, title, about, ...content) =>
  h("section", { class: "card", id }, h("h2", {}, title), about && hint(about), ...content);

/** @type {(...content: Content[]) => HTMLElement} */
export const hint = (...content) => h("p", { class: "hint" }, ...content);

/** @type {(...content: Content[]) => HTMLElement} */
export const columns = (...content) => h("div", { class: "columns" }, ...content);

/** @type {(text: string, changes: Changes) => HTMLElement} */
export const action = (text, changes) => h("a", { class: "button", href: href(changes), "data-key": text }, text);

/** @type {(color: string) => HTMLElement} */
export const swatch = (color) => h("i", { class: "swatch", style: { background: color } });

/** @type {(items: {name: string, color: string}[]) => HTMLElement} */
export const legend = (items) =>
  h(
    "ul",
    { class: "legend" },
    items.map(({ name, color }) => h("li", { title: name }, swatch(color), h("span", {}, name))),
  );

/**
 * A name with its colour, which leads to all that is known of it.
 * @type {(tree: Tree, item: {name: string, kind: Kind}) => Content}
 */
export const nameLink = (tree, item) => [
  swatch(tree.color(item)),
  h("a", { href: href({ view: "function", source: tree.id, name: item.name }), title: item.name }, item.name),
];

/**
 * Large figures, each with its label and perhaps a remark.
 * @type {(items: ([label: string, figure: string, remark?: string] | false | null | undefined)[]) => HTMLElement}
 */
export const tiles = (items) =>
  h(
    "dl",
    { class: "tiles" },
    items.map(
      (it) => it && h("div", {}, h("dt", {}, it[0]), h("dd", {}, it[1]), it[2] && h("dd", { class: "hint" }, it[2])),
    ),
  );

/**
 * Parts side by side, in a bar that stands for `whole`.
 * @type {(parts: {name: string, color: string, value: number}[], whole: number) => HTMLElement}
 */
export const bar = (parts, whole) =>
  h(
    "span",
    { class: "bar" },
    parts.map(({ name, color, value }) =>
      h("i", { title: `${name}: ${percent(value, whole)}`, style: { width: length(value, whole), background: color } }),
    ),
  );

/**
 * A command line, with a button that copies it.
 * @type {(about: string, text: string) => HTMLElement}
 */
export function command(about, text) {
  const code = h("code", {}, text);
  const copy = async () => {
    getSelection()?.selectAllChildren(code);
    // A page that comes over plain HTTP may not write to the clipboard.
    button.textContent = await (navigator.clipboard?.writeText(text).then(
      () => "Copied",
      () => "Selected",
    ) ?? "Selected");
  };
  const button = h("button", { onclick: copy }, "Copy");
  return h("div", { class: "command" }, h("span", { class: "hint" }, about), h("div", {}, code, button));
}
