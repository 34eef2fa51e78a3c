// The call tree, from the outermost calls inwards.

import { h } from "page/dom.js";
import { counted } from "page/format.js";
import { figureColumns, nameColumn, wholeRunColumns } from "page/widgets/columns.js";
import { nothingFound, nothingSelected } from "page/widgets/empty.js";
import { hint, nameLink } from "page/widgets/parts.js";
import { table } from "page/widgets/table.js";

/** @import { Profile } from "page/model/profile.js" */
/** @import { Path } from "page/model/tree.js" */
/** @import { Page, View } from "page/page.js" */
/** @import { Column } from "page/widgets/table.js" */

/** A tree of up to so many paths starts unfolded. Of a larger one, the paths with this share of the time do. */
const [FEW_PATHS, OPEN_SHARE] = [60, 0.05];

/**
 * Which paths a search leaves, and which of those lead to a match further down.
 * @param {Page} page
 */
function searched({ tree, profile, matches }) {
  const [isInMatch, leads] = [new Uint8Array(tree.paths.length), new Uint8Array(tree.paths.length)];
  for (const path of tree.paths.slice(1).filter((it) => profile.has(it))) {
    const isMatch = matches(path.name);
    isInMatch[path.id] = Number(isMatch || isInMatch[path.parent?.id ?? 0]);
    for (let up = isMatch ? path.parent : null; up && !leads[up.id]; up = up.parent) leads[up.id] = 1;
  }
  return { isLeft: (/** @type {Path} */ { id }) => isInMatch[id] + leads[id] > 0, leads };
}

/** @type {(profile: Profile) => Column<Path>[]} */
function spreadColumns(profile) {
  const { run, processes } = profile.selection;
  if (processes.filter(Boolean).length < 2 || profile.tree.isTimeless) return [];
  const [spread, { format }] = [profile.spreads(), profile.tree];
  const of = `of the ${run.hasRanks ? "ranks" : "processes"}' times, each on its longest thread.`;
  return [
    { title: "Min", value: (path) => spread(path)?.least, format, about: `The least ${of}` },
    { title: "Mean", value: (path) => spread(path)?.mean, format, about: `The mean ${of}` },
    { title: "Max", value: (path) => spread(path)?.most, format, about: `The largest ${of}` },
    {
      title: "Slowest",
      value: (path) => run.processes[spread(path)?.slowest ?? -1]?.label,
      about: "Who has the largest.",
    },
  ];
}

/** @type {View} */
export const view = {
  id: "top-down",
  title: "Top-down",
  controls: ["source", "selection", "strip", "search"],
  draw(page) {
    const { profile, tree, search, matches, selection } = page;
    if (profile.isEmpty()) return nothingSelected(page);
    const { isLeft, leads } = searched(page);
    const children = (/** @type {Path} */ path) => path.children.filter(isLeft);
    if (children(tree.root).length === 0) return nothingFound(page);
    const figures = figureColumns(profile, (/** @type {Path} */ { id }) => ({
      calls: profile.calls[id],
      total: profile.total[id],
      own: profile.own[id],
    }));
    /** @param {Path} path */
    const cell = (path) => {
      const open = selection.isWhole ? path.nodes[0].incomplete : 0;
      const link = nameLink(tree, path);
      return [
        search && matches(path.name) ? h("mark", {}, link) : link,
        open > 0 &&
          h("small", { title: `${counted(open, "call")} had not ended when the recording did` }, "incomplete"),
      ];
    };
    const rows = table({
      id: "tree",
      label: "The call tree",
      rows: children(tree.root),
      sort: "Total",
      columns: [
        { ...nameColumn(tree), cell },
        figures.totalShare,
        figures.total,
        figures.own,
        figures.calls,
        ...spreadColumns(profile),
        ...wholeRunColumns(profile, (/** @type {Path} */ path) => path.nodes, ["p50", "p99"]),
      ],
      tree: {
        id: (path) => path.id,
        children,
        hasChildren: (path) => path.children.some(isLeft),
        isOpen: ({ id }) =>
          search ? leads[id] > 0 : tree.paths.length <= FEW_PATHS || profile.total[id] >= OPEN_SHARE * profile.all,
      },
    });
    const lacks =
      !selection.isWhole &&
      tree.id === "regions" &&
      " Percentiles and components are shown when everything is selected.";
    return h(
      "section",
      { class: "card" },
      hint("What each call spends its time on. The arrow keys move and fold, and Enter opens a row.", lacks),
      rows,
    );
  },
};
