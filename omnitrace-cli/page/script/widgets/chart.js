// Rows on one axis of time. A range is selected by dragging across them, or with Shift and the arrow keys.

import { go } from "page/address.js";
import { h, length } from "page/dom.js";
import { duration, moment } from "page/format.js";
import { choosing } from "page/model/selection.js";
import { hideTip, showTip } from "page/widgets/tooltip.js";

/** @import { Content } from "page/dom.js" */
/** @import { Range, Selection } from "page/model/selection.js" */

/**
 * @typedef {object} Row
 * @property {string} name
 * @property {Content} label
 * @property {Content} picture It fills the axis.
 * @property {(interval: number, down: number) => Content} read What is there, `down` from 0 at its top to 1.
 * @property {(down: number) => void} [choose] What a click does.
 * @property {string} [kind] Its class.
 */

/** Where the keyboard is, and where it began to select. It outlasts the drawing that a new range brings. */
const keyboard = { interval: 0, anchor: /** @type {number | null} */ (null) };

export class Chart {
  /**
   * @param {Selection} selection
   * @param {Range} shown The intervals on the axis.
   */
  constructor(selection, shown) {
    this.selection = selection;
    this.run = selection.run;
    this.shown = shown;
    this.from_ns = this.run.timeOf(shown[0]);
    this.to_ns = this.run.timeOf(shown[1]);
    this.shade = h("div", { class: "shade" }, h("span"));
    this.cursor = h("div", { class: "cursor", hidden: true });
    this.overlay = h("div", { class: "overlay" }, this.shade, this.cursor);
  }

  /**
   * Where a moment is, from 0 at the axis's start to 1 at its end.
   * @param {number} ns
   */
  place(ns) {
    return (ns - this.from_ns) / (this.to_ns - this.from_ns);
  }

  /**
   * The style of an element that spans a time.
   * @param {number[]} time
   */
  spanning(time) {
    const [left, right] = time.map((ns) => Math.min(Math.max(this.place(ns), 0), 1));
    return { left: length(left), width: length(right - left) };
  }

  /**
   * @param {string} id
   * @param {Row[]} rows
   */
  draw(id, rows) {
    this.#showRange(this.selection.range);
    const onpointerdown = (/** @type {PointerEvent} */ event) => this.#drag(event);
    const axis = h(
      "div",
      { class: "row axis" },
      h("div", { class: "label" }),
      h("div", { class: "plot", onpointerdown }, this.#ticks()),
    );
    return h(
      "div",
      { class: "chart", id },
      axis,
      rows.map((row, at) => this.#row(row, `${id} ${at}`)),
      this.overlay,
    );
  }

  #ticks() {
    const least = (this.to_ns - this.from_ns) / Math.max(3, Math.min(innerWidth, 1400) / 130);
    const decade = 10 ** Math.max(0, Math.floor(Math.log10(least)));
    const step = [1, 2, 5, 10].map((it) => it * decade).find((ns) => ns >= least) ?? decade;
    const ticks = [];
    for (let ns = Math.ceil(this.from_ns / step) * step; this.place(ns) < 0.94; ns += step) {
      ticks.push(h("span", { style: { left: length(this.place(ns)) } }, moment(ns, step, this.to_ns)));
    }
    return ticks;
  }

  /**
   * @param {Row} row
   * @param {string} key
   */
  #row({ name, label, picture, read, choose, kind = "" }, key) {
    /** @param {{clientY: number}} place */
    const downAt = ({ clientY }) => {
      const { top, height } = plot.getBoundingClientRect();
      return Math.min(Math.max((clientY - top) / height, 0), 0.9999);
    };
    /** @type {(place: {clientX: number, clientY: number}, interval: number) => void} */
    const point = (place, interval) => {
      this.cursor.hidden = false;
      this.cursor.style.left = length(this.place(this.#middle(interval)));
      showTip(place, read(interval, downAt(place)));
    };
    const leave = () => {
      this.cursor.hidden = true;
      hideTip();
    };
    /** @param {KeyboardEvent} event */
    const onkeydown = (event) => {
      if (!this.#move(event)) return;
      event.preventDefault();
      const { left, width, top, height } = plot.getBoundingClientRect();
      point(
        { clientX: left + width * this.place(this.#middle(keyboard.interval)), clientY: top + height / 2 },
        keyboard.interval,
      );
      if (keyboard.anchor !== null) this.#choose(keyboard.anchor, keyboard.interval, false);
    };
    const plot = h(
      "div",
      {
        class: "plot",
        tabindex: 0,
        role: "img",
        "data-key": key,
        onkeydown,
        onpointerleave: leave,
        onblur: leave,
        "aria-label": `${name} over time. The arrow keys read it, and with Shift they select a range`,
        onpointerdown: (/** @type {PointerEvent} */ event) => this.#drag(event, () => choose?.(downAt(event))),
        onpointermove: (/** @type {PointerEvent} */ event) => point(event, this.#intervalAt(event)),
      },
      picture,
    );
    return h("div", { class: `row ${kind}` }, h("div", { class: "label", title: name }, label), plot);
  }

  /** @param {number} interval */
  #middle(interval) {
    return (this.run.timeOf(interval) + this.run.timeOf(interval + 1)) / 2;
  }

  /** @param {number} interval */
  #clamped(interval) {
    return Math.min(Math.max(interval, this.shown[0]), this.shown[1] - 1);
  }

  /** @param {PointerEvent} event */
  #intervalAt({ clientX }) {
    const { left, width } = this.overlay.getBoundingClientRect();
    const ns = ((clientX - left) / width) * (this.to_ns - this.from_ns);
    return this.#clamped(this.shown[0] + Math.floor(ns / this.run.report.grid.step_ns));
  }

  /**
   * Whether the key has moved the keyboard's place.
   * @param {KeyboardEvent} event
   */
  #move({ key, shiftKey, ctrlKey, altKey }) {
    const all = this.shown[1] - this.shown[0];
    const stride = ctrlKey ? 1 : Math.ceil(all / 50);
    const step = { ArrowLeft: -stride, ArrowRight: stride, Home: -all, End: all }[key];
    if (key === "Escape" && this.selection.range) go({ from: null, to: null });
    if (step === undefined || altKey) return false;
    keyboard.anchor = shiftKey ? (keyboard.anchor ?? this.#clamped(keyboard.interval)) : null;
    keyboard.interval = this.#clamped(this.#clamped(keyboard.interval) + step);
    return true;
  }

  /** @type {(one: number, other: number, isStep: boolean) => void} */
  #choose(one, other, isStep) {
    go(choosing(this.run, [Math.min(one, other), Math.max(one, other) + 1]), isStep);
  }

  /**
   * @param {PointerEvent} start
   * @param {() => void} [click] For a pointer that has not moved.
   */
  #drag(start, click) {
    if (start.button !== 0) return;
    const plot = /** @type {HTMLElement} */ (start.currentTarget);
    const [anchor, over] = [this.#intervalAt(start), new AbortController()];
    /** @type {(type: "pointermove" | "pointerup" | "pointercancel", listener: (event: PointerEvent) => void) => void} */
    const on = (type, listener) => plot.addEventListener(type, listener, { signal: over.signal });
    const hasMoved = (/** @type {PointerEvent} */ event) => Math.abs(event.clientX - start.clientX) > 3;
    plot.setPointerCapture(start.pointerId);
    on("pointermove", (event) => {
      const here = this.#intervalAt(event);
      if (hasMoved(event)) this.#showRange([Math.min(anchor, here), Math.max(anchor, here) + 1]);
    });
    on("pointerup", (event) => {
      over.abort();
      this.#showRange(this.selection.range);
      if (hasMoved(event)) this.#choose(anchor, this.#intervalAt(event), true);
      else click?.();
    });
    on("pointercancel", () => {
      over.abort();
      this.#showRange(this.selection.range);
    });
  }

  /** @param {Range | null} range */
  #showRange(range) {
    this.shade.hidden = !range;
    if (!range) return;
    const time = range.map((interval) => this.run.timeOf(interval));
    Object.assign(this.shade.style, this.spanning(time));
    this.shade.children[0].textContent = duration(time[1] - time[0]);
  }
}
