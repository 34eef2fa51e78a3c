// The call tree turned over: where the time is spent, and below each name who called it.

import { h } from "page/dom.js";
import { grouped, sumOf } from "page/model/functions.js";
import { figureColumns, nameColumn } from "page/widgets/columns.js";
import { nothingFound, nothingSelected } from "page/widgets/empty.js";
import { hint } from "page/widgets/parts.js";
import { table } from "page/widgets/table.js";

/** @import { Sum } from "page/model/functions.js" */
/** @import { Profile } from "page/model/profile.js" */
/** @import { Path } from "page/model/tree.js" */
/** @import { View } from "page/page.js" */

/**
 * The paths that end in one chain of names. Each `end` has the figures, and its `start` is the chain's outermost call.
 * @typedef {Sum & {id: string, members: {end: Path, start: Path}[], depth: number}} Chain
 */

/** @type {(profile: Profile, members: Chain["members"], depth: number) => Chain} */
function chainOf(profile, members, depth) {
  const ends = members.map((member) => member.end);
  return { ...sumOf(profile, ends, members[0].start), id: `${ends[0].id}.${depth}`, members, depth };
}

/** @type {(profile: Profile, chain: Chain) => Chain[]} */
function longer(profile, { members, depth }) {
  const called = members.flatMap(({ end, start: { parent } }) => (parent?.parent ? [{ end, start: parent }] : []));
  return grouped(called, (member) => member.start.name).map((own) => chainOf(profile, own, depth + 1));
}

/** @type {View} */
export const view = {
  id: "bottom-up",
  title: "Bottom-up",
  controls: ["source", "selection", "strip", "search"],
  draw(page) {
    const { profile, tree, matches } = page;
    if (profile.isEmpty()) return nothingSelected(page);
    /** @type {Chain[]} */
    const rows = [];
    for (const [name, paths] of tree.byName) {
      const members = matches(name)
        ? paths.filter((path) => profile.has(path)).map((end) => ({ end, start: end }))
        : [];
      if (members.length > 0) rows.push(chainOf(profile, members, 0));
    }
    if (rows.length === 0) return nothingFound(page);
    const first = rows.reduce((a, b) => (b.own > a.own ? b : a));
    const figures = figureColumns(profile, (/** @type {Chain} */ chain) => chain);
    return h(
      "section",
      { class: "card" },
      hint(
        "Where the time is spent. Unfold a row for its callers: their figures are the top row's, when it is called that way.",
      ),
      table({
        id: "inverted",
        label: "Names, and below each its callers",
        rows,
        sort: "Self",
        columns: [nameColumn(tree), figures.ownShare, figures.own, figures.total, figures.calls],
        tree: {
          id: (chain) => chain.id,
          children: (chain) => longer(profile, chain),
          hasChildren: ({ members }) => members.some(({ start }) => start.parent?.parent),
          isOpen: (chain) => chain.depth < 2 && chain.members[0].end.name === first.name,
        },
      }),
    );
  },
};
