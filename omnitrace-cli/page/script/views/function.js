// All that is known of one name: its callers and callees, its calls, who has it, and its source.

import { chosen, href } from "page/address.js";
import { h } from "page/dom.js";
import { count, duration, percent, seconds } from "page/format.js";
import { byTrack, callees, callers, lines, sumByName } from "page/model/functions.js";
import { Profile } from "page/model/profile.js";
import { EVERYTHING } from "page/model/selection.js";
import { PERCENTILES, nameColumn, shareColumn } from "page/widgets/columns.js";
import { histogram } from "page/widgets/distribution.js";
import { empty } from "page/widgets/empty.js";
import { action, bar, card, columns, command, hint, nameLink, swatch, tiles } from "page/widgets/parts.js";
import { annotatedSource } from "page/widgets/source.js";
import { table } from "page/widgets/table.js";

/** @import { Call, Region } from "page/data.js" */
/** @import { Sum } from "page/model/functions.js" */
/** @import { Page, View } from "page/page.js" */

/** @type {(page: Page, sum: Sum) => HTMLElement} */
function neighbours({ profile, tree }, { name, total, own }) {
  /** @type {(id: string, title: string, rows: (Sum & {isRoot?: boolean})[]) => HTMLElement} */
  const list = (id, title, rows) =>
    table({
      id,
      label: title,
      rows,
      sort: "Time",
      most: 10,
      columns: [
        {
          ...nameColumn(tree),
          cell: (row) => (row.isRoot ? h("span", { class: "hint" }, "nothing: it is outermost") : nameLink(tree, row)),
        },
        shareColumn("Share", (row) => row.total, total),
        { title: "Time", value: (row) => row.total, format: tree.format },
        { title: tree.wording.calls, value: (row) => row.calls, format: count },
      ],
    });
  const called = callees(profile, name);
  const rest =
    called.length > 0 ? `Besides, ${percent(own, total)} of its time is its own.` : "Nothing that this page has.";
  return columns(
    card("called-by", "What calls it", "Its time, by caller.", list("callers", "Callers", callers(profile, name))),
    card("calls", "What it calls", rest, called.length > 0 && list("callees", "Callees", called)),
  );
}

/** @type {(page: Page, region: Region) => HTMLElement | null} */
function durations({ run, tree, selection }, region) {
  const { percentiles, bars, slowest, is_async } = region;
  if (!percentiles || bars.length === 0) return null;
  const scope = !selection.isWhole && " These are of the whole page, whatever is selected.";
  /** @param {Call} call */
  const around = ({ begin_ns, ns }) => ({ from: seconds(begin_ns), to: seconds(begin_ns + Math.max(ns, 1)) });
  const slowestCalls = table({
    id: "slowest",
    label: "The slowest calls",
    rows: slowest,
    columns: [
      {
        title: "Began at",
        value: (call) => call.begin_ns,
        cell: (call) => [
          h(
            "a",
            { href: href({ view: "timeline", ...EVERYTHING, ...around(call) }), title: "Select it in the timeline" },
            `${(call.begin_ns / 1e9).toFixed(6)} s`,
          ),
        ],
      },
      {
        title: "On",
        value: ({ process, thread }) =>
          `${run.processes.length > 1 ? `${run.processes[process].label}, ` : ""}thread ${thread}`,
      },
      slowest.some((call) => call.fields) && {
        title: "Fields",
        value: (call) => call.fields,
        cell: (call) => h("code", {}, call.fields),
        isWide: true,
      },
      { title: "Took", value: (call) => call.ns, format: duration },
    ],
  });
  const rank = run.processes[slowest[0]?.process]?.rank ?? null;
  const flags = slowest.length > 0 && {
    ...around(slowest[0]),
    rank: rank === null ? null : String(rank),
    thread: null,
  };
  return columns(
    card(
      "distribution",
      is_async ? "How long its futures lived" : "How long its calls took",
      ["Both axes are logarithmic.", scope],
      histogram(region, tree.color(tree.byName.get(region.name)?.[0] ?? region)),
      tiles(PERCENTILES.map((title, at) => [title, duration(percentiles[at])])),
    ),
    card(
      "slowest-calls",
      "Its slowest calls",
      scope,
      slowestCalls,
      flags &&
        command("Write the slowest as a trace for the Perfetto UI", selection.command("-o slowest.proto", flags)),
    ),
  );
}

/** @type {(page: Page, sum: Sum) => HTMLElement | null} */
function shares({ run, profile, tree }, { name, total }) {
  const rows = [...byTrack(profile, name)].map(([at, sum]) => ({ ...run.report.tracks[at], ...sum, at }));
  const seen = rows.reduce((sum, row) => sum + row.total, 0);
  if (rows.length < 2 || Math.abs(seen - total) > total / 1000) return null;
  const [most, mean] = [Math.max(...rows.map((row) => row.total)), seen / rows.length];
  const what = run.threadNumbers.length > 1 ? "thread" : run.hasRanks ? "rank" : "process";
  /** @param {typeof rows[0]} row */
  const label = ({ process, thread, device }) =>
    `${run.threadLabel(process, thread)}${device === null ? "" : `, on GPU ${device}`}`;
  return card(
    "shares",
    `By ${what}`,
    `The largest has ${(most / mean).toFixed(2)} times the mean of the ${count(rows.length)} that have it.`,
    table({
      id: "by-track",
      label: `Its time by ${what}`,
      rows,
      sort: "Total",
      most: 16,
      columns: [
        { title: "Who", value: (row) => row.at, cell: label },
        {
          title: "Against the largest",
          value: (row) => row.total,
          isWide: true,
          format: String,
          cell: (row) =>
            bar([{ name, color: tree.color(tree.byName.get(name)?.[0] ?? tree.root), value: row.total }], most),
        },
        { title: "Total", value: (row) => row.total, format: tree.format },
        { title: tree.wording.calls, value: (row) => row.calls, format: count },
      ],
    }),
  );
}

/** @type {(page: Page, name: string) => HTMLElement | null} */
function source({ run, tree, profile, selection }, name) {
  if (!run.samples.byName.has(name)) return null;
  const found = lines(tree === run.samples ? profile : new Profile(run.samples, selection), name);
  if (found.length === 0)
    return tree === run.samples
      ? card("source-lines", "Source", "Its samples have no lines. A function has them if it is built with -g.")
      : null;
  return card(
    "source-lines",
    "Source",
    "The time on each line, estimated from stack samples.",
    annotatedSource(found, run.report.sources, run.samples.format),
  );
}

/** @type {View} */
export const view = {
  id: "function",
  title: "Function",
  below: "functions",
  controls: ["source", "selection", "strip"],
  draw(page) {
    const { run, profile, tree } = page;
    const name = chosen("name");
    const sum = sumByName(profile, name);
    const elsewhere = run.sources
      .filter((it) => it !== tree && it.byName.has(name))
      .map((it) => action(`See it in ${it.wording.title}`, { source: it.id }));
    const back = action("All functions", { view: "functions" });
    if (!sum) {
      const isKnown = tree.byName.has(name);
      const advice = isKnown
        ? "It has no time in this selection."
        : `It is not among the ${tree.wording.title.toLowerCase()}.`;
      return empty(name, advice, isKnown && action("Select everything", EVERYTHING), elsewhere, back);
    }
    const region = tree === run.regions ? run.regionsByName.get(name) : undefined;
    const share = (/** @type {number} */ ns) =>
      `${percent(ns, profile.all)} of all${region?.is_async ? ", in its polls" : ""}`;
    return [
      h(
        "div",
        { class: "toolbar subject" },
        h("div", {}, h("h2", {}, swatch(tree.color(sum)), name), region?.place && hint(h("code", {}, region.place))),
        h("div", { class: "actions" }, action("In the flame graph", { view: "flame", q: name }), elsewhere, back),
      ),
      tiles([
        ["Total", tree.format(sum.total), share(sum.total)],
        ["Self", tree.format(sum.own), share(sum.own)],
        [tree.wording.calls, count(sum.calls)],
        tree !== run.samples &&
          sum.calls > 0 && [
            "Mean",
            duration(sum.total / sum.calls),
            region?.is_async ? "in the polls of one call" : "for each",
          ],
      ]),
      region && durations(page, region),
      source(page, name),
      shares(page, sum),
      neighbours(page, sum),
    ];
  },
};
