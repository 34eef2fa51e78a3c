// The critical path, the threads, the devices and the gauges on one axis of time.

import { chosen } from "page/address.js";
import { OUTSIDE } from "page/colors.js";
import { h } from "page/dom.js";
import { duration } from "page/format.js";
import { contents, deviceLanes, pathLanes, threadLanes } from "page/model/lanes.js";
import { choosing } from "page/model/selection.js";
import { Chart } from "page/widgets/chart.js";
import { shareColumn } from "page/widgets/columns.js";
import { nothingSelected } from "page/widgets/empty.js";
import { gaugeRows } from "page/widgets/gauges.js";
import { CROWD_COLORS, MOST_ROWS, laneRows } from "page/widgets/lanes.js";
import { action, card, columns, command, hint, legend, nameLink } from "page/widgets/parts.js";
import { table } from "page/widgets/table.js";

/** @import { Lane } from "page/model/lanes.js" */
/** @import { Run } from "page/model/run.js" */
/** @import { Range, Selection } from "page/model/selection.js" */
/** @import { View } from "page/page.js" */

/** The read-out names the rest. */
const LEAST_IN_LEGEND = 0.003;

/** @type {(lanes: Lane[]) => {name: string, color: string}[]} */
const colorsOf = (lanes) =>
  lanes.length > MOST_ROWS ? CROWD_COLORS : lanes[0].tree.series.filter((it) => it.share >= LEAST_IN_LEGEND);

/**
 * The intervals that the address zooms to, or all.
 * @type {(run: Run) => Range}
 */
function shownRange({ intervals }) {
  const [first, end] = chosen("axis").split("-").map(Number);
  return Number.isInteger(first) && Number.isInteger(end) && first < end && end <= intervals
    ? [first, end]
    : [0, intervals];
}

/** @param {Selection} selection */
function criticalPath({ run, range, hasAllProcesses, hasAllThreads }) {
  const [[lane], ranks] = [pathLanes(run), run.report.critical_path?.ranks ?? []];
  if (!lane) return null;
  const whole = lane.tree.root.children
    .map((path) => ({ path, ns: path.nodes[0].total_ns }))
    .filter((row) => row.ns > 0);
  /** @type {typeof whole} */
  const rows = range ? contents(lane, range) : whole;
  const all = rows.reduce((sum, row) => sum + row.ns, 0);
  /** @param {typeof rows[0]} row */
  const name = ({ path }) => {
    const tree = run.sources.find((it) => it.byName.has(path.name));
    return tree ? nameLink(tree, path) : h("span", { title: path.name }, path.name);
  };
  const about = [
    "The chain of work that set the run's length: only a change on it makes the run shorter.",
    !(hasAllProcesses && hasAllThreads) && " It goes through all ranks and threads, whichever are selected.",
  ];
  return card(
    "critical-path",
    range ? "The critical path in this range" : "The critical path",
    about,
    columns(
      table({
        id: "path",
        label: "Names on the critical path",
        rows,
        sort: "On the path",
        most: 8,
        columns: [
          { title: "Name", value: (row) => row.path.name, cell: name },
          { title: "On the path", value: (row) => row.ns, format: duration },
          shareColumn("Share", (row) => row.ns, all),
        ],
      }),
      ranks.length > 1 &&
        !range &&
        table({
          id: "path-ranks",
          label: "Ranks on the critical path",
          rows: ranks,
          sort: "On the path",
          most: 8,
          columns: [
            { title: "Rank", value: (row) => row[0], cell: (row) => `rank ${row[0]}` },
            { title: "On the path", value: (row) => row[1], format: duration },
            shareColumn("Share", (row) => row[1], all),
          ],
        }),
    ),
  );
}

/** @type {(selection: Selection, shown: Range) => HTMLElement} */
function toolbar({ run, range, from_ns, to_ns }, shown) {
  const advice = "Drag across the lanes to select a range. The other views then show only that.";
  const isZoomed = shown[1] - shown[0] < run.intervals;
  return h(
    "div",
    { class: "toolbar" },
    range
      ? h(
          "p",
          {},
          h("b", {}, duration(to_ns - from_ns)),
          ` selected, from ${run.moment(from_ns)} to ${run.moment(to_ns)}`,
        )
      : hint(advice),
    h(
      "div",
      { class: "actions" },
      range && `${range}` !== `${shown}` && action("Zoom to the range", { axis: range.join("-") }),
      isZoomed && action("Zoom out", { axis: null }),
      range && action("Its flame graph", { view: "flame", ...choosing(run, range) }),
      range &&
        h(
          "button",
          { onclick: () => document.getElementById("detail")?.scrollIntoView({ block: "center" }) },
          "Cut it out for Perfetto",
        ),
      range && action("Clear the range", { from: null, to: null, axis: null }),
    ),
  );
}

/** @type {View} */
export const view = {
  id: "timeline",
  title: "Timeline",
  controls: ["source", "selection"],
  draw(page) {
    const { run, selection } = page;
    const chart = new Chart(selection, shownRange(run));
    const threads = page.tree === run.work ? [] : threadLanes(page.tree, selection);
    run.colorPathLike(page.tree);
    const groups = [pathLanes(run), threads, deviceLanes(selection)].filter((lanes) => lanes.length > 0);
    const rows = [...groups.flatMap((lanes) => laneRows(chart, lanes)), ...gaugeRows(chart)];
    if (rows.length === 0) return nothingSelected(page);
    const series = new Map(
      groups.flatMap((lanes) => (lanes[0].tree === run.path ? [] : colorsOf(lanes))).map((it) => [it.name, it]),
    );
    const outside =
      threads.length <= MOST_ROWS && threads.some((lane) => lane.life)
        ? [{ name: "in no region", color: OUTSIDE }]
        : [];
    const holding = run.path
      ? [{ name: "on the critical path", color: "linear-gradient(transparent 65%, var(--text) 0)" }]
      : [];
    const remarks = [
      `A lane shows the shares of each ${duration(run.report.grid.step_ns)} or more. Work has cool colours, and waiting warm ones.`,
      threads.length > MOST_ROWS && " Click a line to select it, or choose a few ranks or threads, to see their names.",
      run.processes.some((it) => it.gap) && " The timeline has not kept the hatched time.",
      run.report.about.hosts > 1 && " The lanes of different hosts are aligned only by their time of day.",
    ];
    const what = selection.isWhole ? "the run" : "this selection";
    return [
      h(
        "section",
        { class: "card" },
        toolbar(selection, chart.shown),
        legend([...series.values(), ...outside, ...holding]),
        chart.draw("timeline", rows),
        hint(remarks),
      ),
      card(
        "detail",
        "Every single call",
        "This page has sums. The Perfetto UI at ui.perfetto.dev shows each call, with its fields.",
        command(`Write ${what} as a trace for it`, selection.command("-o range.proto")),
        selection.range && command("Or as a page with finer steps", selection.command("-o range.html")),
      ),
      criticalPath(selection),
    ];
  },
};
