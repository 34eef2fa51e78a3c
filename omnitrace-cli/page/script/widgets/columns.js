// The columns that several tables have, so that each is named and explained once.

import { amount, count, duration, percent } from "page/format.js";
import { nameLink } from "page/widgets/parts.js";

/** @import { Kind, StoredNode } from "page/data.js" */
/** @import { Profile } from "page/model/profile.js" */
/** @import { Tree } from "page/model/tree.js" */
/** @import { Column } from "page/widgets/table.js" */

export const PERCENTILES = ["p50", "p90", "p99", "p99.9"];

const COUNTS = {
  regions: "How often it was entered. In a range, the calls that were under way at any time.",
  samples: "How many stack samples have it. That says nothing of how often it was called.",
  work: "How many kernels, copies and fills ran.",
  path: "",
};

/** @type {(tree: Tree) => Column<{name: string, kind: Kind}>} */
export const nameColumn = (tree) => ({
  title: tree.wording.item,
  value: (row) => row.name,
  cell: (row) => nameLink(tree, row),
});

/** @type {<R>(title: string, value: (row: R) => number, whole: number, about?: string) => Column<R>} */
export const shareColumn = (title, value, whole, about) => ({
  title,
  value,
  whole,
  about,
  format: (part) => percent(part, whole),
});

/**
 * @template R
 * @param {Profile} profile
 * @param {(row: R) => {calls: number, total: number, own: number}} of
 * @returns {Record<"total" | "totalShare" | "own" | "ownShare" | "calls", Column<R>>}
 */
export function figureColumns({ tree, all }, of) {
  const { format } = tree;
  const whole = `${format(all)}, which is all the time that is shown, summed over threads`;
  return {
    total: {
      title: "Total",
      value: (row) => of(row).total,
      format,
      about: "Its time with all that it calls, summed over threads and processes.",
    },
    totalShare: shareColumn("Total %", (row) => of(row).total, all, `The total's part of ${whole}.`),
    own: { title: "Self", value: (row) => of(row).own, format, about: "Its time without what it calls." },
    ownShare: shareColumn("Self %", (row) => of(row).own, all, `The self time's part of ${whole}.`),
    calls: { title: tree.wording.calls, value: (row) => of(row).calls, format: count, about: COUNTS[tree.id] },
  };
}

/**
 * The percentiles and the components. They are known only for all of a page, so a selection has none.
 * @template R
 * @param {Profile} profile
 * @param {(row: R) => StoredNode[]} nodesOf
 * @param {string[]} percentiles Those that are wanted.
 * @returns {Column<R>[]}
 */
export function wholeRunColumns({ tree, selection }, nodesOf, percentiles) {
  if (!selection.isWhole) return [];
  const durations = (tree.id === "regions" ? percentiles : []).map((title) => ({
    title,
    format: duration,
    value: (/** @type {R} */ row) => nodesOf(row)[0]?.percentiles?.[PERCENTILES.indexOf(title)],
    about: `${title.slice(1)}% of the calls took no longer. For an async function, that is its whole life.`,
  }));
  const metrics = tree.stored.metrics.map(({ name, unit, description }, at) => ({
    title: ["cupti", "roctracer"].includes(name) ? `GPU time (${name})` : name === "elapsed" ? "Lives, summed" : name,
    about: description || `What the component ${name} has measured.`,
    format: (/** @type {number} */ value) => amount(value, unit),
    value: (/** @type {R} */ row) => {
      const values = nodesOf(row).flatMap((node) => node.metrics[at] ?? []);
      return values.length > 0 ? values.reduce((sum, value) => sum + value) : null;
    },
  }));
  return [...durations, ...metrics];
}
