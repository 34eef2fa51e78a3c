// The page of a comparison: the verdict, the changes as a flame graph, and each path's figures.

import { chosen, follow, href } from "page/address.js";
import { h, redraw } from "page/dom.js";
import { amount, count, counted, percent } from "page/format.js";
import { empty } from "page/widgets/empty.js";
import { flameGraph, zoomedPath } from "page/widgets/flame.js";
import { masthead } from "page/widgets/masthead.js";
import { action, card, hint, legend, tiles } from "page/widgets/parts.js";
import { searchBox } from "page/widgets/search.js";
import { table } from "page/widgets/table.js";
import { hideTip, readout } from "page/widgets/tooltip.js";

/** @import { Answer, Change, Diff } from "page/data.js" */
/** @import { Content } from "page/dom.js" */

/** @typedef {{id: number, name: string, parent: Path | null, children: Path[], change?: Change}} Path */

const [GROWN, SAME, SHRUNK] = ["#f08a84", "#d5dae3", "#74a7f2"];

/** @type {(change: Change) => string} */
function relative({ before, after, growth }) {
  if (before === null || after === null) return before === null ? "new" : "vanished";
  if (before === 0 && growth !== 0) return "from 0";
  return `${growth < 0 ? "" : "+"}${percent(growth, Math.abs(before))}`;
}

/** @type {(change: Change) => boolean} */
const isNoise = ({ growth, noise }) => Math.abs(growth) <= (noise ?? 0);

class Comparison {
  /** @param {Answer} answer */
  constructor(answer) {
    this.answer = answer;
    /** @type {Path[]} */
    this.paths = [];
    for (const [above, name] of answer.paths) {
      const parent = above === null ? null : this.paths[above];
      const path = { id: this.paths.length, name: parent ? name : "everything", parent, children: [] };
      parent?.children.push(path);
      this.paths.push(path);
    }
    for (const change of answer.changes) this.paths[change.path].change = change;
    this.format = (/** @type {number} */ figure) => amount(figure, answer.unit);
    this.signed = (/** @type {number} */ figure) => `${figure < 0 ? "-" : "+"}${this.format(Math.abs(figure))}`;
  }

  /**
   * The names above a path, up to so many.
   * @param {Path} path
   */
  context(path) {
    const names = [];
    for (let up = path.parent; up?.parent && names.length < 8; up = up.parent) names.push(up.name);
    return names.length > 0 ? `in ${names.join(" < ")}` : "";
  }

  /** @param {number | null} limit */
  verdict(limit) {
    const { changes, explained_by, losses } = this.answer;
    const [whole, regressions] = [this.paths[0].change, changes.filter((it) => it.is_regression).length];
    const judged =
      regressions > 0
        ? `A regression: ${counted(regressions, "figure")} grew by more than ${limit}%.`
        : `No regression of more than ${limit}%.`;
    const cause = explained_by === null ? null : this.paths[explained_by];
    const text = losses.length > 0 ? "A profile lacks events, so it cannot be judged." : judged;
    return [
      limit !== null &&
        h(
          "p",
          { class: `notice ${regressions + losses.length > 0 ? "warning" : ""}`, id: "verdict" },
          h("b", {}, text),
        ),
      losses.map((loss) => h("p", { class: "notice warning" }, `A profile lacks events: ${loss}`)),
      whole &&
        tiles([
          ["Before", this.format(whole.before ?? 0)],
          ["After", this.format(whole.after ?? 0)],
          [
            "Change",
            relative(whole),
            `${this.signed(whole.growth)}${whole.noise !== null && isNoise(whole) ? ", within the noise" : ""}`,
          ],
          [
            "Noise",
            whole.noise === null ? "unknown" : this.format(whole.noise),
            whole.noise === null ? "put several runs in each folder to see it" : "two standard errors",
          ],
        ]),
      cause &&
        h(
          "p",
          { class: "notice" },
          "Most of the change is in ",
          h("code", {}, cause.name),
          ` ${this.context(cause)}`.trimEnd(),
          ".",
        ),
    ];
  }

  /** @param {(name: string) => boolean} matches */
  flame(matches) {
    // A path that was left out, or that has vanished, still needs room for those below it.
    const sizes = this.paths.map(({ change }) => Math.max(change?.before ?? 0, change?.after ?? 0));
    for (const { id, children, change } of this.paths.toReversed())
      sizes[id] ||= change ? 0 : children.reduce((sum, it) => sum + sizes[it.id], 0);
    if (!this.answer.nests || sizes[0] === 0) return null;
    const size = (/** @type {Path} */ { id }) => sizes[id];
    /** @param {Path} path */
    const color = ({ id, change }) => {
      const strength = change && !isNoise(change) ? Math.min(2 * Math.abs(change.growth / sizes[id]), 1) : 0;
      return `color-mix(in srgb, ${(change?.growth ?? 0) > 0 ? GROWN : SHRUNK} ${percent(strength)}, ${SAME})`;
    };
    /** @type {(path: Path) => Content} */
    const read = ({ name, change }) =>
      readout(
        name,
        change
          ? [
              ["Before", this.format(change.before ?? 0)],
              ["After", this.format(change.after ?? 0)],
              ["Change", `${this.signed(change.growth)}, ${relative(change)}`],
            ]
          : [],
      );
    const zoomed = zoomedPath(this.paths, size);
    const colors = legend([
      { name: "more than before", color: GROWN },
      { name: "the same", color: SAME },
      { name: "less than before", color: SHRUNK },
    ]);
    return card(
      "changes-by-path",
      "Where it changed",
      "A box is as wide as the larger of its two figures. Click one to zoom.",
      h("div", { class: "toolbar" }, colors, zoomed.parent && action("Zoom out", { zoom: null })),
      flameGraph({
        zoomed,
        size,
        color,
        read,
        isDim: ({ name }) => !matches(name),
        figure: ({ change }) => (change ? relative(change) : ""),
      }),
    );
  }

  /** @param {Change[]} rows */
  table(rows) {
    const most = rows.reduce((largest, it) => Math.max(largest, Math.abs(it.growth)), 0);
    /** @param {Change} change */
    const name = ({ path, is_regression, is_life }) => [
      h("span", { title: this.paths[path].name }, this.paths[path].name),
      is_life && h("small", { title: "The mean life of its calls" }, "life"),
      is_regression && h("small", { class: "bad" }, "regression"),
      h("span", { class: "hint", title: this.context(this.paths[path]) }, this.context(this.paths[path])),
    ];
    /** @param {Change} change */
    const diverging = ({ growth }) => {
      const half = (50 * Math.abs(growth)) / (most || 1);
      return h(
        "span",
        { class: "bar" },
        h("i", {
          style: {
            "margin-left": `${growth < 0 ? 50 - half : 50}%`,
            width: `${half}%`,
            background: growth < 0 ? SHRUNK : GROWN,
          },
        }),
      );
    };
    const { left_out } = this.answer;
    return card(
      "changes-listed",
      "Each path",
      "What has changed the run most comes first.",
      table({
        id: "changes",
        label: "Changes by call path",
        rows,
        most: 50,
        columns: [
          { title: "Path", value: (it) => this.paths[it.path].name, cell: name },
          { title: "Less or more", value: (it) => it.growth, format: String, cell: diverging, isWide: true },
          { title: "Before", value: (it) => it.before, format: this.format },
          { title: "After", value: (it) => it.after, format: this.format },
          { title: "Change", value: (it) => it.growth, format: this.signed },
          {
            title: "Relative",
            value: (it) => it.growth / Math.abs(it.before || Number.MIN_VALUE),
            format: String,
            cell: relative,
          },
          rows.some((it) => it.noise !== null) && {
            title: "Noise",
            value: (it) => it.noise,
            format: this.format,
            about: "Two standard errors. A smaller change may be chance.",
          },
        ],
      }),
      left_out > 0 && hint(`${count(left_out)} smaller changes are left out; --top has more.`),
    );
  }
}

/** @param {Diff} diff */
export function showDiff({ folders, limit, answers }) {
  const comparisons = answers.map((answer) => new Comparison(answer));
  const links = answers.map(({ benchmark, changes }) =>
    h("a", {}, benchmark, changes.some((it) => it.is_regression) && h("small", { class: "bad" }, "regression")),
  );
  const [above, method, content, search] = [h("div"), h("p"), h("div", { id: "view" }), searchBox()];
  const tabs = answers.some((it) => it.benchmark !== null) && h("nav", { "aria-label": "Benchmarks" }, links);
  const main = h("main", { tabindex: -1 }, above, h("div", { class: "controls" }, method, search.element), content);
  document.title = `${folders.join(" to ")} · omnitrace`;
  document.body.append(masthead("What has changed", [`before: ${folders[0]}`, `after: ${folders[1]}`], tabs), main);
  follow(() => {
    const comparison = comparisons[Number(chosen("view"))] ?? comparisons[0];
    const wanted = chosen("q").trim().toLowerCase();
    const matches = (/** @type {string} */ name) => name.toLowerCase().includes(wanted);
    const rows = comparison.answer.changes.filter((change) => matches(comparison.paths[change.path].name));
    links.forEach((link, at) => {
      link.href = href({ view: at });
      link.setAttribute("aria-current", comparisons[at] === comparison ? "page" : "false");
    });
    hideTip();
    search.show(true);
    method.textContent = `These are ${comparison.answer.method}.`;
    redraw(above, comparison.verdict(limit));
    redraw(
      content,
      rows.length > 0
        ? [comparison.flame(matches), comparison.table(rows)]
        : empty(
            `No path matches “${chosen("q")}”`,
            "The search looks for that text in names, in any letter case.",
            action("Clear the search", { q: null }),
          ),
    );
  });
}
