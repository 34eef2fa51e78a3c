// The one read-out that follows the pointer or the keyboard.

import { h, nodes } from "page/dom.js";

/** @import { Content } from "page/dom.js" */

const tip = h("div", { id: "tip", role: "status", hidden: true });
document.body.append(tip);
addEventListener("scroll", hideTip, { passive: true });
addEventListener("keydown", (event) => event.key === "Escape" && hideTip());

/** @type {(place: {clientX: number, clientY: number}, content: Content) => void} */
export function showTip({ clientX, clientY }, content) {
  tip.replaceChildren(...nodes([content]));
  tip.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tip;
  const left = Math.max(4, Math.min(clientX + 14, document.documentElement.clientWidth - width - 4));
  const top = clientY + 18 + height < innerHeight ? clientY + 18 : Math.max(4, clientY - height - 12);
  tip.style.translate = `${left}px ${top}px`;
}

export function hideTip() {
  tip.hidden = true;
}

/**
 * A read-out's lines, each with a label and a figure.
 * @type {(title: string, lines: [Content, string][]) => Content}
 */
export const readout = (title, lines) => [
  h("strong", {}, title),
  lines.map(([label, figure]) => h("div", {}, h("span", {}, label), h("b", {}, figure))),
];
