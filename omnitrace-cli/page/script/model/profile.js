// The figures of a tree within a selection.

/** @import { Range, Selection } from "page/model/selection.js" */
/** @import { Path, Tree } from "page/model/tree.js" */

/** @typedef {{calls: Float64Array, total: Float64Array, own: Float64Array}} Figures */
/** @typedef {{least: number, mean: number, most: number, slowest: number}} Spread */

/** @type {(size: number) => Figures} */
const zeros = (size) => ({ calls: new Float64Array(size), total: new Float64Array(size), own: new Float64Array(size) });

/** The rows of the range that each tree was last asked for. @type {WeakMap<Tree, {key: string, rows: number[]}>} */
const lastRows = new WeakMap();

/**
 * Rows like those of `by_track`, for a range of time.
 * @type {(tree: Tree, range: Range) => number[]}
 */
function rowsWithin(tree, [first, end]) {
  const known = lastRows.get(tree);
  if (known?.key === `${first} ${end}`) return known.rows;
  const { nodes, cells } = tree.stored;
  const { calls, total, own } = zeros(nodes.length);
  const [isTouched, rows] = [new Uint8Array(nodes.length), /** @type {number[]} */ ([])];
  for (let at = 0; at < cells.length;) {
    const [track, touched] = [cells[at], /** @type {number[]} */ ([])];
    for (; cells[at] === track; at += 6) {
      const node = cells[at + 1];
      if (cells[at + 2] >= end) continue;
      calls[node] += cells[at + 4] - (cells[at + 2] < first ? cells[at + 5] : 0);
      if (cells[at + 2] >= first) own[node] += cells[at + 3];
      for (let up = /** @type {number | null} */ (node); up !== null && !isTouched[up]; up = nodes[up].parent) {
        isTouched[up] = 1;
        touched.push(up);
      }
    }
    for (const node of Int32Array.from(touched).sort().reverse()) {
      const { parent } = nodes[node];
      total[node] += own[node];
      if (parent !== null) total[parent] += total[node];
      if (parent !== null && tree.countsUpwards) calls[parent] += calls[node];
      if (total[node] > 0) rows.push(track, node, calls[node], total[node], own[node]);
      isTouched[node] = calls[node] = total[node] = own[node] = 0;
    }
  }
  lastRows.set(tree, { key: `${first} ${end}`, rows });
  return rows;
}

export class Profile {
  /**
   * @param {Tree} tree
   * @param {Selection} selection
   */
  constructor(tree, selection) {
    const { nodes } = tree.stored;
    this.tree = tree;
    this.selection = selection;
    this.rows = selection.range ? rowsWithin(tree, selection.range) : tree.stored.by_track;
    const { calls, total, own } = (this.byNode = zeros(nodes.length));
    if (selection.isWhole) {
      nodes.forEach((node, at) => ([calls[at], total[at], own[at]] = [node.calls, node.total_ns, node.own_ns]));
    } else {
      this.eachRow((_, node, rowCalls, rowTotal, rowOwn) => {
        calls[node] += rowCalls;
        total[node] += rowTotal;
        own[node] += rowOwn;
      });
    }
    if (tree.isTimeless) {
      total.set(calls);
      own.set(calls);
      nodes.forEach(({ parent }, at) => parent !== null && (own[parent] -= calls[at]));
    }

    const byPath = zeros(tree.paths.length);
    /** These three are by path. */
    this.calls = byPath.calls;
    this.total = byPath.total;
    this.own = byPath.own;
    tree.pathOf.forEach((path, node) => {
      this.calls[path] += calls[node];
      this.total[path] += total[node];
      this.own[path] += own[node];
    });
    /** What shares are of: all the time in the tree, summed over threads. */
    this.all = this.total[0] = tree.root.children.reduce((sum, path) => sum + this.total[path.id], 0);
  }

  /**
   * Goes through the nodes of each selected track, track by track.
   * @param {(track: number, node: number, calls: number, total: number, own: number) => void} visit
   */
  eachRow(visit) {
    const { rows } = this;
    const { tracks } = this.selection;
    for (let at = 0; at < rows.length; at += 5) {
      if (tracks[rows[at]]) visit(rows[at], rows[at + 1], rows[at + 2], rows[at + 3], rows[at + 4]);
    }
  }

  /** @param {Path} path */
  has(path) {
    return this.total[path.id] > 0 || this.calls[path.id] > 0;
  }

  /** @param {Path} path */
  children(path) {
    return path.children.filter((child) => this.has(child));
  }

  isEmpty() {
    return this.children(this.tree.root).length === 0;
  }

  /**
   * How a path's time on the longest thread of each process differs. It has none if its tracks were not all kept.
   * @returns {(path: Path) => Spread | null}
   */
  spreads() {
    const { tracks } = this.selection.run.report;
    const size = this.tree.paths.length;
    const [onTrack, longest, seen, sum, most, slowest, present] = Array.from(
      { length: 7 },
      () => new Float64Array(size),
    );
    const least = new Float64Array(size).fill(Infinity);
    /** @type {number[]} */
    const touched = [];
    let [track, process] = [-1, -1];
    const endProcess = () => {
      for (const path of touched.splice(0)) {
        if (longest[path] > most[path]) [most[path], slowest[path]] = [longest[path], process];
        least[path] = Math.min(least[path], longest[path]);
        sum[path] += longest[path];
        present[path]++;
        longest[path] = 0;
      }
    };
    const lastTrack = new Int32Array(size).fill(-1);
    this.eachRow((own, node, _, total) => {
      if (own !== track && tracks[(track = own)].process !== process) {
        endProcess();
        process = tracks[own].process;
      }
      const path = this.tree.pathOf[node];
      if (total === 0) return;
      if (longest[path] === 0) touched.push(path);
      onTrack[path] = (lastTrack[path] === own ? onTrack[path] : 0) + total;
      lastTrack[path] = own;
      longest[path] = Math.max(longest[path], onTrack[path]);
      seen[path] += total;
    });
    endProcess();
    const processes = this.selection.processes.filter(Boolean).length;
    return ({ id }) => {
      if (present[id] === 0 || Math.abs(seen[id] - this.total[id]) > 1e-3 * this.total[id]) return null;
      return {
        least: present[id] === processes ? least[id] : 0,
        mean: sum[id] / processes,
        most: most[id],
        slowest: slowest[id],
      };
    };
  }
}
