// A profile by name: whatever called it, by who called it, and by line.

import { repeats } from "page/model/tree.js";

/** @import { Kind } from "page/data.js" */
/** @import { Profile } from "page/model/profile.js" */
/** @import { Path, Tree } from "page/model/tree.js" */

/** @typedef {{name: string, kind: Kind, calls: number, total: number, own: number}} Sum */

/**
 * The sum of some paths of one name. A recursive one counts its time once.
 * @type {(profile: Profile, paths: Path[], named?: Path) => Sum}
 */
export function sumOf(profile, paths, { name, kind } = paths[0]) {
  const sum = { name, kind, calls: 0, total: 0, own: 0 };
  for (const { id, isRecursive } of paths) {
    sum.own += profile.own[id];
    if (!isRecursive) sum.total += profile.total[id];
    if (!isRecursive || !profile.tree.countsUpwards) sum.calls += profile.calls[id];
  }
  return sum;
}

/**
 * The sum of a name. For all of a page, a region's includes the paths that the page has left out.
 * @type {(profile: Profile, name: string) => Sum | undefined}
 */
export function sumByName(profile, name) {
  const { tree, selection } = profile;
  const region = tree.id === "regions" && selection.isWhole ? selection.run.regionsByName.get(name) : undefined;
  const paths = tree.byName.get(name);
  const sum = region
    ? { name, kind: paths?.[0].kind ?? region.kind, calls: region.calls, total: region.total_ns, own: region.own_ns }
    : paths && sumOf(profile, paths);
  return sum && (sum.total > 0 || sum.calls > 0) ? sum : undefined;
}

/** @type {(profile: Profile) => Sum[]} */
export function functions(profile) {
  const { tree, selection } = profile;
  const names = tree.id === "regions" && selection.isWhole ? selection.run.regionsByName : tree.byName;
  return [...names.keys()].flatMap((name) => sumByName(profile, name) ?? []);
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => string} keyOf
 */
export function grouped(items, keyOf) {
  /** @type {Map<string, T[]>} */
  const groups = new Map();
  for (const item of items) if (!groups.get(keyOf(item))?.push(item)) groups.set(keyOf(item), [item]);
  return [...groups.values()];
}

/**
 * The time in a name by what called it. The root stands for no caller.
 * @type {(profile: Profile, name: string) => (Sum & {isRoot: boolean})[]}
 */
export function callers(profile, name) {
  const outermost = (profile.tree.byName.get(name) ?? []).filter((path) => !path.isRecursive && profile.has(path));
  return grouped(outermost, ({ parent }) => (parent?.parent ? ` ${parent.name}` : "")).map((paths) => {
    const caller = paths[0].parent ?? paths[0];
    return { ...sumOf(profile, paths, caller), isRoot: !caller.parent };
  });
}

/**
 * The time below a name, by what its innermost call has called. With its own time, that makes its total.
 * @type {(profile: Profile, name: string) => Sum[]}
 */
export function callees(profile, name) {
  /** @type {Map<string, Sum>} */
  const sums = new Map();
  /** @type {(Sum | undefined)[]} */
  const owners = [];
  for (const path of profile.tree.paths) {
    const { id, parent } = path;
    let owner = parent && path.name !== name ? owners[parent.id] : undefined;
    if (parent?.parent && parent.name === name && path.name !== name && profile.has(path)) {
      owner = sums.get(path.name) ?? { name: path.name, kind: path.kind, calls: 0, total: 0, own: 0 };
      sums.set(path.name, owner);
      if (!path.isRecursive || !profile.tree.countsUpwards) owner.calls += profile.calls[id];
    }
    if (owner) owner.total += profile.own[id];
    owners.push(owner);
  }
  return [...sums.values()];
}

/**
 * The total of a name on each track that has it.
 * @type {(profile: Profile, name: string) => Map<number, {calls: number, total: number}>}
 */
export function byTrack(profile, name) {
  const { paths, pathOf, countsUpwards } = profile.tree;
  const sums = new Map();
  profile.eachRow((track, node, calls, total) => {
    const path = paths[pathOf[node]];
    if (path.name !== name || (path.isRecursive && countsUpwards)) return;
    const sum = sums.get(track) ?? { calls: 0, total: 0 };
    sums.set(track, { calls: sum.calls + calls, total: sum.total + (path.isRecursive ? 0 : total) });
  });
  return sums;
}

/** @typedef {Sum & {file: number, line: number}} Line */

/** @type {WeakMap<Tree, boolean[]>} */
const repeatedLines = new WeakMap();

/**
 * The lines that have samples, of one function or of all.
 * @type {(profile: Profile, name?: string) => Line[]}
 */
export function lines({ tree, byNode }, name) {
  const { nodes } = tree.stored;
  const isRepeated =
    repeatedLines.get(tree) ??
    repeats(
      nodes.map((it) => it.parent),
      nodes.map((it) => `${it.line}`),
    );
  repeatedLines.set(tree, isRepeated);
  /** @type {Map<number, Line>} */
  const sums = new Map();
  nodes.forEach((node, at) => {
    if (!node.line || byNode.total[at] === 0 || (name !== undefined && node.name !== name)) return;
    const [[file, line], { kind }] = [node.line, tree.paths[tree.pathOf[at]]];
    const sum = sums.get(file * 2 ** 32 + line) ?? { name: node.name, kind, file, line, calls: 0, total: 0, own: 0 };
    sums.set(file * 2 ** 32 + line, sum);
    sum.own += byNode.own[at];
    if (isRepeated[at]) return;
    sum.total += byNode.total[at];
    sum.calls += byNode.calls[at];
  });
  return [...sums.values()];
}
