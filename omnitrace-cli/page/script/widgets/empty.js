// What a view says when it has nothing to show, with a way on.

import { h } from "page/dom.js";
import { EVERYTHING, asFlags } from "page/model/selection.js";
import { action, hint } from "page/widgets/parts.js";

/** @import { Content } from "page/dom.js" */
/** @import { Page } from "page/page.js" */

/** @type {(title: string, advice: Content, ...actions: Content[]) => HTMLElement} */
export const empty = (title, advice, ...actions) =>
  h("div", { class: "empty" }, h("h2", {}, title), hint(advice), h("div", { class: "actions" }, ...actions));

/**
 * For a tree that has nothing in the selection.
 * @param {Page} page
 */
export function nothingSelected({ run, tree, selection }) {
  const what = tree === run.work ? "GPU work" : tree.id;
  const others = run.sources
    .filter((it) => it !== tree)
    .map((it) => action(`Show ${it.wording.title}`, { source: it.id }));
  if (run.sources.includes(tree)) {
    const advice = selection.isCut()
      ? "The timeline has not kept this range."
      : "Try other ranks or threads, or a wider range.";
    return empty(`No ${what} in this selection`, advice, action("Select everything", EVERYTHING), others);
  }
  const flags = asFlags(run.filters()).trim();
  if (flags)
    return empty(`No ${what} pass the filters`, ["Write the page again without ", h("code", {}, flags), "."], others);
  const sample = h("code", {}, "omnitrace run --sample -- PROGRAM");
  const advice = [
    tree === run.samples ? "Record with " : "Mark regions in the code, or record any program with ",
    sample,
    ".",
  ];
  return empty(`No ${what} were recorded`, advice, others);
}

/**
 * For a search that finds nothing.
 * @param {Page} page
 */
export function nothingFound({ run, tree, selection, search, matches }) {
  const found = run.sources.filter((it) => [...it.byName.keys()].some(matches));
  return empty(
    `Nothing here matches “${search}”`,
    "The search looks for that text in names, in any letter case.",
    action("Clear the search", { q: null }),
    found.includes(tree) && !selection.isWhole && action("Search the whole run", EVERYTHING),
    found.filter((it) => it !== tree).map((it) => action(`It is in ${it.wording.title}`, { source: it.id })),
  );
}
