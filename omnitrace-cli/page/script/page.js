// What a view is, and what it is given.

import { chosen } from "page/address.js";
import { Profile } from "page/model/profile.js";
import { Selection } from "page/model/selection.js";

/** @import { Content } from "page/dom.js" */
/** @import { Run } from "page/model/run.js" */

/**
 * @typedef {object} View
 * @property {string} id Its name in the address.
 * @property {string | ((run: Run) => string)} title
 * @property {("source" | "selection" | "strip" | "search")[]} controls Those that stand above it.
 * @property {(run: Run) => boolean} [isOffered] Whether the run has anything for it. By default every run has.
 * @property {"regions" | "samples"} [source] The tree that it shows, whichever is chosen.
 * @property {string} [below] It has no tab, and stands below that of this view.
 * @property {(page: Page) => Content} draw
 */

/** The run, and what the address says of it. */
export class Page {
  /** @type {Profile | undefined} */
  #profile;

  /**
   * @param {Run} run
   * @param {View} view
   */
  constructor(run, { source }) {
    const [ranks, threads, from, to] = ["ranks", "threads", "from", "to"].map(chosen);
    this.run = run;
    this.selection = new Selection(run, { ranks, threads, from, to });
    this.tree = run.sources.find((tree) => tree.id === (source ?? chosen("source"))) ?? run.usualSource;
    this.search = chosen("q").trim();
    const wanted = this.search.toLowerCase();
    /** Without a search, every name matches. */
    this.matches = (/** @type {string} */ name) => wanted === "" || name.toLowerCase().includes(wanted);
  }

  /** The figures of the chosen tree. */
  get profile() {
    return (this.#profile ??= new Profile(this.tree, this.selection));
  }
}
