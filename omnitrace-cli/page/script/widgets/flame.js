// A flame graph that grows downwards. A click or Enter zooms, and the arrow keys move.

import { chosen, go } from "page/address.js";
import { h, length } from "page/dom.js";
import { count } from "page/format.js";
import { hint } from "page/widgets/parts.js";
import { hideTip, showTip } from "page/widgets/tooltip.js";

/** @import { Content } from "page/dom.js" */

/**
 * @template {{id: number, name: string, parent: P | null, children: P[]}} P
 * @typedef {object} Flame
 * @property {P} zoomed
 * @property {(path: P) => number} size
 * @property {(path: P) => string} color
 * @property {(path: P) => boolean} isDim
 * @property {(path: P) => string} figure It follows the name where there is room.
 * @property {(path: P) => Content} read
 */

const ROW = 22;
const MOST_BOXES = 1200;
/** Of the paths above the zoomed one, the root and so many more are shown. */
const MOST_ABOVE = 12;

/**
 * The path that the address zooms to, or else the nearest above it that has a size.
 * @template {{parent: P | null}} P
 * @param {P[]} paths
 * @param {(path: P) => number} size
 */
export function zoomedPath(paths, size) {
  let path = paths[Number(chosen("zoom"))] ?? paths[0];
  while (path.parent && size(path) === 0) path = path.parent;
  return path;
}

/**
 * The boxes, level by level. Places and widths are parts of the whole width.
 * @template {{id: number, name: string, parent: P | null, children: P[]}} P
 * @param {Flame<P>} flame
 */
function layOut({ zoomed, size }) {
  const above = [];
  for (let path = zoomed.parent; path; path = path.parent) above.push(path);
  const skipped = above.splice(MOST_ABOVE, above.length - MOST_ABOVE - 1).length;
  const boxes = [...above.reverse(), zoomed].map((path, level) => ({ path, level, left: 0, width: 1 }));
  const least = 2.5 / Math.min(innerWidth, 1600);
  let at = above.length;
  for (; at < boxes.length && boxes.length < MOST_BOXES; at++) {
    const { path, level, width } = boxes[at];
    let { left } = boxes[at];
    const whole = Math.max(
      size(path),
      path.children.reduce((sum, child) => sum + size(child), 0),
    );
    const children = path.children.filter((child) => (width * size(child)) / whole >= least);
    for (const child of children.sort((a, b) => size(b) - size(a))) {
      boxes.push({ path: child, level: level + 1, left, width: (width * size(child)) / whole });
      left += (width * size(child)) / whole;
    }
  }
  return { boxes, above: above.length, skipped, isCut: boxes.slice(at).some((box) => box.path.children.length > 0) };
}

/**
 * @template {{id: number, name: string, parent: P | null, children: P[]}} P
 * @param {Flame<P>} flame
 * @returns {Content}
 */
export function flameGraph(flame) {
  const { boxes, above, skipped, isCut } = layOut(flame);
  const elements = boxes.map(({ path, level, left, width }, at) => {
    const pixels = width * innerWidth;
    return h(
      "div",
      {
        id: `box-${at}`,
        role: "treeitem",
        "aria-level": level + 1,
        "aria-label": `${path.name}, ${flame.figure(path)}`,
        class: [at < above && "above", flame.isDim(path) && "dim"].filter(Boolean).join(" "),
        style: { left: length(left), width: length(width), top: `${level * ROW}px`, "--color": flame.color(path) },
      },
      pixels > 24 && h("span", {}, path.name),
      pixels > 260 && h("span", {}, ` ${flame.figure(path)}`),
    );
  });
  let current = above;
  const zoom = (/** @type {P | null} */ path) => go({ zoom: path?.id || null });
  const boxAt = (/** @type {Event} */ { target }) =>
    elements.indexOf(/** @type {any} */ (target).closest("[role=treeitem]"));

  /** @param {number} at */
  const moveTo = (at) => {
    if (at < 0) return;
    elements[current].classList.remove("current");
    elements[(current = at)].classList.add("current");
    elements[at].scrollIntoView({ block: "nearest" });
    graph.setAttribute("aria-activedescendant", elements[at].id);
    const { left, bottom } = elements[at].getBoundingClientRect();
    showTip({ clientX: left, clientY: bottom - 12 }, flame.read(boxes[at].path));
  };
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    const { path, level, left } = boxes[current];
    const beside = (/** @type {number} */ at) => moveTo(boxes[at]?.level === level ? at : -1);
    const act = {
      ArrowLeft: () => beside(current - 1),
      ArrowRight: () => beside(current + 1),
      ArrowUp: () => moveTo(boxes.findLastIndex((box) => box.level === level - 1 && box.left <= left + 1e-9)),
      ArrowDown: () =>
        moveTo(boxes.findIndex((box) => box.level === level + 1 && (current < above || box.path.parent === path))),
      Enter: () => zoom(path),
      Backspace: () => zoom(flame.zoomed.parent),
      Escape: () => zoom(null),
    }[event.key];
    if (!act || event.altKey) return;
    event.preventDefault();
    act();
  };
  elements[current].classList.add("current");
  const graph = h(
    "div",
    {
      id: "flame",
      role: "tree",
      tabindex: 0,
      "data-key": "flame",
      "aria-label": "Flame graph",
      "aria-activedescendant": elements[current].id,
      style: { height: `${(boxes[boxes.length - 1].level + 1) * ROW}px` },
      onkeydown,
      onpointerleave: hideTip,
      onblur: hideTip,
      onclick: (/** @type {Event} */ event) => boxAt(event) >= 0 && zoom(boxes[boxAt(event)].path),
      onpointermove: (/** @type {PointerEvent} */ event) =>
        boxAt(event) < 0 ? hideTip() : showTip(event, flame.read(boxes[boxAt(event)].path)),
    },
    elements,
  );
  return [
    skipped > 0 && hint(`${count(skipped)} levels below the top one are not drawn.`),
    graph,
    isCut && hint("It goes deeper. Click a box to see what is below it."),
  ];
}
