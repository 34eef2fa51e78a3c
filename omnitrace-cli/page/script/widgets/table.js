// A table that sorts, and whose rows may form a tree. Where it is too narrow, each row's figures go below its name.

import { chosen, remember } from "page/address.js";
import { h, length, redraw } from "page/dom.js";
import { count } from "page/format.js";

/** @import { Content } from "page/dom.js" */

/**
 * @template R
 * @typedef {object} Column
 * @property {string} title
 * @property {string} [about] What it means.
 * @property {(row: R) => number | string | null | undefined} value What it is sorted by.
 * @property {(value: number) => string} [format]
 * @property {(row: R) => Content} [cell] What it shows, if that is not its value.
 * @property {number} [whole] Its cells are filled to their part of this.
 * @property {boolean} [isWide] It takes room, and is aligned to the left. The first always is.
 */

/**
 * @template R
 * @typedef {object} Branching
 * @property {(row: R) => string | number} id
 * @property {(row: R) => R[]} children
 * @property {(row: R) => boolean} hasChildren
 * @property {(row: R) => boolean} isOpen Before the reader has folded anything.
 */

/**
 * @template R
 * @typedef {object} Options
 * @property {string} id
 * @property {string} label
 * @property {(Column<R> | false | null | undefined)[]} columns
 * @property {R[]} rows
 * @property {string} [sort] The title of the column that it is sorted by at first. Without one, the rows keep their order.
 * @property {boolean} [isText] Its figures are text, which cannot be sorted.
 * @property {number} [most] So many rows are shown at first.
 * @property {Branching<R>} [tree]
 */

/** @template R @typedef {{row: R, depth: number, isOpen?: boolean}} Line */

/** Among the ids of the rows that are folded otherwise than at first, this says that all were unfolded. */
const ALL = "all";
const MORE_ROWS = 500;
/** The room that a name needs, and a figure, in pixels. */
const [WIDE, NARROW] = [140, 92];

/** @template R */
class Table {
  /** @param {Options<R>} options */
  constructor(options) {
    this.options = options;
    this.columns = /** @type {Column<R>[]} */ (options.columns.filter(Boolean));
    this.most = options.most ?? 100;
    /** A title, after a minus if the order is reversed. */
    this.sort = chosen(`${options.id}-sort`) || (options.sort ?? "");
    this.toggled = new Set(options.tree ? chosen("open").split(",").filter(Boolean) : []);
    this.current = "";
    this.element = h("div", { class: "table" });
    const needed = this.columns.reduce((sum, column, at) => sum + (column.isWide || at === 0 ? WIDE : NARROW), 0);
    const fit = (/** @type {number} */ width) => this.element.classList.toggle("stacked", width < needed);
    fit(innerWidth - 60);
    new ResizeObserver(([{ contentRect }]) => requestAnimationFrame(() => fit(contentRect.width))).observe(
      this.element,
    );
    this.draw();
  }

  /**
   * Figures start with the largest, and texts with the first.
   * @param {R[]} rows
   */
  sorted(rows) {
    const column = this.columns.find(({ title }) => title === this.sort.replace(/^-/, ""));
    if (!column) return rows;
    const sign = this.sort.startsWith("-") ? -1 : 1;
    const keyed = rows.map((row) => ({ row, key: column.value(row) ?? null }));
    keyed.sort(({ key: a }, { key: b }) => {
      if (a === null || b === null) return Number(a === null) - Number(b === null);
      return sign * (column.format ? Number(b) - Number(a) : Number(a > b) - Number(a < b));
    });
    return keyed.map(({ row }) => row);
  }

  /** The rows that are shown, and at least how many follow. */
  lines() {
    const { tree, rows } = this.options;
    /** @type {Line<R>[][]} */
    const [lines, pending] = [
      [],
      this.sorted(rows)
        .map((row) => ({ row, depth: 0 }))
        .reverse(),
    ];
    for (let line; lines.length < this.most && (line = pending.pop()); lines.push(line)) {
      if (!tree?.hasChildren(line.row)) continue;
      line.isOpen = (this.toggled.has(ALL) || tree.isOpen(line.row)) !== this.toggled.has(String(tree.id(line.row)));
      if (!line.isOpen) continue;
      for (const row of [...this.sorted(tree.children(line.row))].reverse())
        pending.push({ row, depth: line.depth + 1 });
    }
    return { lines, following: pending.length };
  }

  draw() {
    const { id, label, tree } = this.options;
    const { lines, following } = this.lines();
    // However deep the rows go, each level is indented.
    const style = { "--levels": Math.max(1, ...lines.map((line) => line.depth)) };
    if (tree && !lines.some(({ row }) => String(tree.id(row)) === this.current))
      this.current = lines[0] ? String(tree.id(lines[0].row)) : "";
    const head = h(
      "thead",
      {},
      h(
        "tr",
        {},
        this.columns.map((column, at) => this.heading(column, at)),
      ),
    );
    const body = h(
      "tbody",
      {},
      lines.map((line) => this.line(line)),
    );
    const showMore = () => {
      this.most += MORE_ROWS;
      this.draw();
    };
    const more =
      following > 0 &&
      h(
        "button",
        { "data-key": `${id} more`, onclick: showMore },
        tree ? "Show more rows" : `Show more: ${count(following)} follow`,
      );
    const isUnfolded = this.toggled.has(ALL);
    const unfold = () => {
      this.toggled = new Set(isUnfolded ? [ALL] : []);
      this.toggle(ALL);
    };
    const folding =
      tree &&
      (isUnfolded || following > 0 || lines.some((line) => line.isOpen === false)) &&
      h("button", { "data-key": `${id} unfold`, onclick: unfold }, isUnfolded ? "Fold back" : "Unfold all");
    const meanings = this.columns
      .filter((column) => column.about)
      .map(({ title, about }) => h("div", {}, h("dt", {}, title), h("dd", {}, about)));
    redraw(
      this.element,
      h("table", { id, "aria-label": label, role: tree && "treegrid", style }, head, body),
      h(
        "div",
        { class: "below" },
        (more || folding) && h("div", { class: "actions" }, more, folding),
        meanings.length > 0 && h("details", {}, h("summary", {}, "What the columns mean"), h("dl", {}, meanings)),
      ),
    );
  }

  /** @type {(column: Column<R>, at: number) => HTMLElement} */
  heading({ title, about, format, isWide }, at) {
    const key = `${this.options.id}-sort`;
    const onclick = () => {
      remember({ [key]: (this.sort = this.sort === title ? `-${title}` : title) });
      this.draw();
    };
    const isSorted = this.sort.replace(/^-/, "") === title;
    const order = isSorted && ((this.sort === title) === Boolean(format) ? "descending" : "ascending");
    const button = h("button", { "data-key": `${key} ${title}`, title: about, onclick }, title);
    return h(
      "th",
      { scope: "col", class: at === 0 ? "name" : isWide && "wide", "aria-sort": order },
      this.options.isText ? title : button,
    );
  }

  /** @param {Line<R>} line */
  line(line) {
    const { row, depth, isOpen } = line;
    const cells = this.columns.map(({ title, value, format, cell, whole, isWide }, at) => {
      const own = value(row) ?? null;
      const content = cell ? cell(row) : own === null ? "" : format ? format(Number(own)) : String(own);
      if (at === 0) return h("td", { class: "name" }, h("div", { style: { "--depth": depth } }, content));
      const style = whole === undefined ? undefined : { "--part": length(Number(own), whole) };
      return h(
        "td",
        {
          class: isWide ? "wide" : own === 0 && !cell ? "zero" : whole !== undefined && "filled",
          "data-title": title,
          style,
        },
        content,
      );
    });
    const { tree } = this.options;
    if (!tree) return h("tr", {}, cells);
    const id = String(tree.id(row));
    const twist = h("span", { class: "twist", onclick: () => isOpen !== undefined && this.toggle(id) });
    cells[0].children[0].prepend(twist, depth >= 12 ? h("small", { title: "Depth" }, String(depth)) : "");
    cells[0].querySelector("a")?.setAttribute("tabindex", "-1");
    return h(
      "tr",
      {
        "aria-level": depth + 1,
        "aria-expanded": isOpen !== undefined && String(isOpen),
        "data-key": `row ${id}`,
        tabindex: id === this.current ? 0 : -1,
        onkeydown: (/** @type {KeyboardEvent} */ event) => this.press(event, line, id),
        onfocus: (/** @type {FocusEvent} */ { target }) => {
          this.current = id;
          this.element.querySelector('tr[tabindex="0"]')?.setAttribute("tabindex", "-1");
          /** @type {HTMLElement} */ (target).tabIndex = 0;
        },
      },
      cells,
    );
  }

  /** @param {string} id */
  toggle(id) {
    if (!this.toggled.delete(id)) this.toggled.add(id);
    remember({ open: [...this.toggled].join(",") });
    this.draw();
  }

  /** @type {(event: KeyboardEvent, line: Line<R>, id: string) => void} */
  press(event, { depth, isOpen }, id) {
    const row = /** @type {HTMLTableRowElement} */ (event.currentTarget);
    const all = [...this.element.querySelectorAll("tbody tr")];
    const at = all.indexOf(row);
    const focus = (/** @type {Element | undefined} */ other) => /** @type {HTMLElement | undefined} */ (other)?.focus();
    const act = {
      ArrowDown: () => focus(all[at + 1]),
      ArrowUp: () => focus(all[at - 1]),
      Home: () => focus(all[0]),
      End: () => focus(all.at(-1)),
      ArrowRight: () => (isOpen === false ? this.toggle(id) : isOpen && focus(all[at + 1])),
      ArrowLeft: () =>
        isOpen ? this.toggle(id) : focus(all.slice(0, at).findLast((it) => it.ariaLevel === String(depth))),
      Enter: () => row.querySelector("a")?.click(),
    }[event.key];
    if (!act || event.altKey) return;
    event.preventDefault();
    act();
  }
}

/**
 * @template R
 * @param {Options<R>} options
 */
export const table = (options) => new Table(options).element;
