// One row for each name, whatever called it.

import { h } from "page/dom.js";
import { functions } from "page/model/functions.js";
import { PERCENTILES, figureColumns, nameColumn, wholeRunColumns } from "page/widgets/columns.js";
import { nothingFound, nothingSelected } from "page/widgets/empty.js";
import { hint } from "page/widgets/parts.js";
import { table } from "page/widgets/table.js";

/** @import { Sum } from "page/model/functions.js" */
/** @import { View } from "page/page.js" */

/** @type {View} */
export const view = {
  id: "functions",
  title: "Functions",
  controls: ["source", "selection", "strip", "search"],
  draw(page) {
    const { run, profile, tree, matches } = page;
    if (profile.isEmpty()) return nothingSelected(page);
    const rows = functions(profile).filter((row) => matches(row.name));
    if (rows.length === 0) return nothingFound(page);
    const { own, ownShare, total, totalShare, calls } = figureColumns(profile, (/** @type {Sum} */ row) => row);
    /** @param {Sum} row */
    const nodesOf = ({ name }) => {
      if (tree === run.regions) return [run.regionsByName.get(name) ?? []].flat();
      return (tree.byName.get(name) ?? []).flatMap((path) => (path.isRecursive ? [] : path.nodes));
    };
    const columns = [
      nameColumn(tree),
      ownShare,
      own,
      totalShare,
      total,
      calls,
      ...wholeRunColumns(profile, nodesOf, PERCENTILES),
    ];
    const lacks =
      !page.selection.isWhole &&
      tree === run.regions &&
      " Percentiles and components are shown when everything is selected.";
    return h(
      "section",
      { class: "card" },
      hint("Each name once, whatever called it. Click one for its callers, its callees and its calls.", lacks),
      table({ id: "functions", label: "All names", rows, columns, sort: "Self" }),
    );
  },
};
