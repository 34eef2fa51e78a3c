// The flame graph of the chosen tree.

import { href } from "page/address.js";
import { h } from "page/dom.js";
import { count, counted, percent } from "page/format.js";
import { nothingFound, nothingSelected } from "page/widgets/empty.js";
import { flameGraph, zoomedPath } from "page/widgets/flame.js";
import { action, hint } from "page/widgets/parts.js";
import { readout } from "page/widgets/tooltip.js";

/** @import { Path } from "page/model/tree.js" */
/** @import { Page, View } from "page/page.js" */

/**
 * The outermost paths that match, the longest first.
 * @param {Page} page
 */
function outermostMatches({ profile, tree, matches }) {
  const isInMatch = new Uint8Array(tree.paths.length);
  const found = tree.paths.filter((path) => {
    if (!path.parent) return false;
    isInMatch[path.id] = Number(isInMatch[path.parent.id] || matches(path.name));
    return isInMatch[path.id] && !isInMatch[path.parent.id] && profile.has(path);
  });
  return found.sort((a, b) => profile.total[b.id] - profile.total[a.id]);
}

/** @type {View} */
export const view = {
  id: "flame",
  title: "Flame graph",
  controls: ["source", "selection", "strip", "search"],
  draw(page) {
    const { profile, tree, search, matches } = page;
    if (profile.isEmpty()) return nothingSelected(page);
    const found = search ? outermostMatches(page) : [];
    if (search && found.length === 0) return nothingFound(page);
    const size = (/** @type {Path} */ path) => profile.total[path.id];
    const both = (/** @type {number} */ ns) => `${tree.format(ns)}, ${percent(ns, profile.all)}`;
    const zoomed = zoomedPath(tree.paths, size);
    const graph = flameGraph({
      zoomed,
      size,
      color: (path) => (path.parent ? tree.color(path) : "#c9d0dc"),
      isDim: (path) => search !== "" && !(path.parent && matches(path.name)),
      figure: (path) => both(size(path)),
      read: (path) =>
        readout(
          path.name,
          path.parent
            ? [
                ["Total", both(size(path))],
                ["Self", both(profile.own[path.id])],
                [tree.wording.calls, count(profile.calls[path.id])],
              ]
            : [["Summed over threads", tree.format(profile.all)]],
        ),
    });
    // A match may be too narrow to see, or outside the zoom.
    const ways = found
      .slice(0, 3)
      .map((path) => [" · ", h("a", { href: href({ zoom: path.id }), title: "Zoom to it" }, path.name)]);
    const matched = found.reduce((sum, path) => sum + size(path), 0);
    const advice =
      "A box is as wide as its time, and what it calls is below it. Click one to zoom, or use the arrow keys and Enter.";
    return h(
      "section",
      { class: "card" },
      h(
        "div",
        { class: "toolbar" },
        search
          ? h(
              "p",
              { id: "matched" },
              h("b", {}, percent(matched, profile.all)),
              ` matches, in ${counted(found.length, "path")}`,
              ways,
            )
          : hint(advice),
        zoomed.parent &&
          h(
            "div",
            { class: "actions" },
            action("Callers and details", { view: "function", source: tree.id, name: zoomed.name }),
            action("Zoom out", { zoom: null }),
          ),
      ),
      graph,
    );
  },
};
