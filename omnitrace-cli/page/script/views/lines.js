// The lines of the source that have the most samples.

import { href } from "page/address.js";
import { h } from "page/dom.js";
import { percent } from "page/format.js";
import { lines } from "page/model/functions.js";
import { EVERYTHING } from "page/model/selection.js";
import { figureColumns } from "page/widgets/columns.js";
import { empty } from "page/widgets/empty.js";
import { action, hint } from "page/widgets/parts.js";
import { table } from "page/widgets/table.js";

/** @import { Line } from "page/model/functions.js" */
/** @import { View } from "page/page.js" */

/** @type {View} */
export const view = {
  id: "lines",
  title: "Lines",
  source: "samples",
  controls: ["selection", "strip", "search"],
  isOffered: (run) => run.sources.includes(run.samples),
  draw({ run, profile, selection, search, matches }) {
    const files = run.report.sources;
    if (files.length === 0) {
      return empty(
        "The samples have no lines",
        [
          "Build the program with ",
          h("code", {}, "-g"),
          ", or name its debug files with ",
          h("code", {}, "--symbols FOLDER"),
          ".",
        ],
        action("See the functions", { view: "functions", source: "samples" }),
      );
    }
    const placeOf = (/** @type {Line} */ { file, line }) => `${files[file].path.split("/").at(-1)}:${line}`;
    const all = lines(profile);
    const rows = all.filter((row) => matches(row.name) || matches(placeOf(row)));
    if (rows.length === 0) {
      return empty(
        "No such lines",
        "No line in this selection has samples, or none matches the search.",
        search && action("Clear the search", { q: null }),
        !selection.isWhole && action("Select everything", EVERYTHING),
      );
    }
    /** @param {Line} row */
    const cell = (row) => [
      h(
        "a",
        { href: href({ view: "function", source: "samples", name: row.name }), title: files[row.file].path },
        placeOf(row),
      ),
      h("span", { class: "hint", title: row.name }, row.name),
    ];
    const text = (/** @type {Line} */ { file, line }) => files[file].lines[line]?.trim();
    const { own, ownShare, total, calls } = figureColumns(profile, (/** @type {Line} */ row) => row);
    const lineless = profile.all - all.reduce((sum, row) => sum + row.own, 0);
    return h(
      "section",
      { class: "card" },
      hint(
        "The time on each line, estimated from stack samples. Click one for its function's source.",
        lineless > profile.all / 100 &&
          ` ${percent(lineless, profile.all, 0)} of the time is in code without lines, which -g would give them.`,
      ),
      table({
        id: "lines",
        label: "Lines of the source",
        rows,
        sort: "Self",
        columns: [
          { title: "Line", value: placeOf, cell },
          rows.some(text) && { title: "Source", value: text, cell: (row) => h("code", {}, text(row)), isWide: true },
          ownShare,
          own,
          total,
          calls,
        ],
      }),
    );
  },
};
