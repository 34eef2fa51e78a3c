// The call paths of a stored tree. Nodes that differ only in their lines are one path.

import { OTHER, PALETTES, hashedColor } from "page/colors.js";
import { count, duration } from "page/format.js";

/** @import { Kind, StoredNode, StoredTree } from "page/data.js" */

/**
 * @typedef {object} Path
 * @property {number} id Its place in the tree. The first stands above all the others.
 * @property {Path | null} parent
 * @property {Path[]} children
 * @property {string} name
 * @property {Kind} kind
 * @property {string} owner The name that has its time in a lane: its own, or that of the waiting call around it.
 * @property {boolean} isRecursive A path above it has the same name.
 * @property {StoredNode[]} nodes
 */

/** @typedef {{name: string, kind: Kind, color: string, share: number}} Series */

/**
 * @typedef {object} Wording
 * @property {"regions" | "samples" | "work" | "path"} id
 * @property {string} title
 * @property {string} item What a row is.
 * @property {string} calls What is counted.
 */

/**
 * For each node of a tree whose parents come first, whether one above it has the same key.
 * @type {(parents: (number | null)[], keys: string[]) => boolean[]}
 */
export function repeats(parents, keys) {
  const children = parents.map(() => /** @type {number[]} */ ([]));
  const pending = /** @type {number[]} */ ([]);
  parents.forEach((parent, at) => (parent === null ? pending : children[parent]).push(at));
  const [open, found] = [new Set(), parents.map(() => false)];
  // A node is left again under the complement of its number.
  for (let at = pending.pop(); at !== undefined; at = pending.pop()) {
    if (at < 0) open.delete(keys[~at]);
    else if (!(found[at] = open.has(keys[at]))) {
      open.add(keys[at]);
      pending.push(~at);
    }
    if (at >= 0) for (const child of children[at]) pending.push(child);
  }
  return found;
}

export class Tree {
  /**
   * @param {StoredTree} stored
   * @param {Wording} wording
   * @param {Map<string, Kind>} kinds Of the regions that are no work, for a tree whose nodes do not say.
   * @param {string[]} palette For its work.
   */
  constructor(stored, wording, kinds, palette) {
    this.palettes = { ...PALETTES, work: palette };
    this.stored = stored;
    this.wording = wording;
    this.id = wording.id;
    /** A path's count includes those of the paths below it. */
    this.countsUpwards = this.id !== "regions";
    /** A counter's overflows stand for no time, so their number takes its place. */
    this.isTimeless = this.id === "samples" && stored.nodes.every((node) => node.total_ns === 0);
    this.format = this.isTimeless ? count : duration;

    /** @type {Path} */
    this.root = {
      id: 0,
      parent: null,
      children: [],
      name: "all",
      kind: "work",
      owner: "",
      isRecursive: false,
      nodes: [],
    };
    this.paths = [this.root];
    /** By node. */
    this.pathOf = new Int32Array(stored.nodes.length);
    /** @type {Map<string, Path[]>} */
    this.byName = new Map();
    this.#fold(kinds);

    /** @type {Map<string, string>} */
    this.colors = new Map();
    /** What a lane tells apart. @type {Series[]} */
    this.series = [];
    /** By node. */
    this.seriesOf = this.#rank();
  }

  /** @param {Map<string, Kind>} kinds */
  #fold(kinds) {
    /** @type {Map<string, Path>} */
    const known = new Map();
    this.stored.nodes.forEach((node, at) => {
      const parent = this.paths[node.parent === null ? 0 : this.pathOf[node.parent]];
      const key = `${parent.id} ${node.name}`;
      let path = known.get(key);
      if (!path) {
        const isInWait =
          this.id === "samples" ? parent.kind !== "work" : parent.kind === "launch" && node.kind === "wait";
        const kind = isInWait ? parent.kind : (kinds.get(node.name) ?? node.kind);
        const [id, name, owner] = [this.paths.length, node.name, isInWait ? parent.owner : node.name];
        path = { id, parent, children: [], name, kind, owner, isRecursive: false, nodes: [] };
        known.set(key, path);
        this.paths.push(path);
        parent.children.push(path);
        if (!this.byName.get(name)?.push(path)) this.byName.set(name, [path]);
      }
      path.nodes.push(node);
      this.pathOf[at] = path.id;
    });
    const names = this.paths.map((path) => (path.parent ? ` ${path.name}` : ""));
    repeats(
      this.paths.map((path) => path.parent?.id ?? null),
      names,
    ).forEach((is, at) => (this.paths[at].isRecursive = is));
  }

  /** Gives the names with the most time a colour each. */
  #rank() {
    /** @type {Map<string, {path: Path, ns: number}>} */
    const owners = new Map();
    this.stored.nodes.forEach((node, at) => {
      const path = this.paths[this.pathOf[at]];
      const owner = owners.get(path.owner) ?? { path, ns: 0 };
      owners.set(path.owner, owner);
      owner.ns += node.own_ns;
    });
    const longest = [...owners.values()].sort((a, b) => b.ns - a.ns).map((owner) => owner.path);
    /** @type {Map<string, number>} */
    const places = new Map();
    for (const kind of /** @type {Kind[]} */ (["work", "wait", "launch"])) {
      const palette = this.palettes[kind];
      const names = longest.filter((path) => path.kind === kind).map((path) => path.owner);
      // The critical path borrows its colours, so each of its names is a series.
      const most = this.id === "path" ? names.length : palette.length;
      names.slice(0, most).forEach((name, at) => {
        places.set(name, this.series.push({ name, kind, color: palette[at], share: 0 }) - 1);
        this.colors.set(name, palette[at]);
      });
      if (names.length <= most) continue;
      const other = this.series.push({
        name: kind === "work" ? "other work" : "other waiting",
        kind,
        color: OTHER[kind],
        share: 0,
      });
      for (const name of names.slice(most)) places.set(name, other - 1);
    }
    const all = [...owners.values()].reduce((sum, owner) => sum + owner.ns, 0);
    for (const [name, { ns }] of owners) this.series[places.get(name) ?? 0].share += ns / all;
    return this.pathOf.map((id) => places.get(this.paths[id].owner) ?? 0);
  }

  /** @param {{name: string, kind: Kind}} path */
  color({ name, kind }) {
    return this.colors.get(name) ?? hashedColor(name, this.palettes[kind]);
  }
}
