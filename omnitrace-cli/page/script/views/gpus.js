// How busy the GPUs were, with which kernels from which regions, and what the host did while they were idle.

import { PALETTES } from "page/colors.js";
import { h } from "page/dom.js";
import { count, counted, duration, percent } from "page/format.js";
import { callers, functions } from "page/model/functions.js";
import { deviceLanes } from "page/model/lanes.js";
import { Profile } from "page/model/profile.js";
import { EVERYTHING } from "page/model/selection.js";
import { Chart } from "page/widgets/chart.js";
import { nameColumn, shareColumn } from "page/widgets/columns.js";
import { empty } from "page/widgets/empty.js";
import { laneRows } from "page/widgets/lanes.js";
import { action, bar, card, legend, nameLink } from "page/widgets/parts.js";
import { table } from "page/widgets/table.js";

/** @import { Device } from "page/data.js" */
/** @import { Sum } from "page/model/functions.js" */
/** @import { Selection } from "page/model/selection.js" */
/** @import { View } from "page/page.js" */

/** In the order of a device's parts. */
const PARTS = [
  { name: "Busy", color: PALETTES.work[2], about: "It ran a kernel, a copy or a fill." },
  {
    name: "Host waited",
    color: PALETTES.wait[1],
    about: "Idle, since the host had waited for it and so had launched nothing more.",
  },
  { name: "Launching", color: PALETTES.wait[2], about: "Idle for short times, from one launch to the next." },
  { name: "Host busy", color: PALETTES.wait[0], about: "Idle for long times, while the host did something else." },
  { name: "Queued", color: PALETTES.launch[0], about: "Idle, though its next work had been launched." },
];

/** @param {Selection} selection */
function useCard({ run, processes, range, hasAllThreads }) {
  const rows = run.report.gpus?.devices.filter((it) => processes[it.process]) ?? [];
  if (rows.length === 0) return null;
  const judged = (/** @type {Device} */ it) => it.to_ns - it.from_ns;
  const about = [
    "Each GPU is judged in its steady steps, after any warm-up. One that has none is judged from its first work to its last.",
    (range || !hasAllThreads) && " The range and the threads that are selected do not change this.",
  ];
  return card(
    "gpu-use",
    "Busy, or idle and why",
    about,
    legend(PARTS),
    table({
      id: "devices",
      label: "The use of each GPU",
      rows,
      most: 16,
      columns: [
        {
          title: "Device",
          value: (it) => it.process * 2 ** 16 + it.device,
          cell: (it) => [
            run.deviceLabel(it.process, it.device),
            h(
              "span",
              { class: "hint" },
              `${it.steps ? counted(it.steps, "step") : it.is_steady ? "steps" : "work"} from ${duration(it.from_ns)}`,
            ),
          ],
        },
        {
          title: "Its time",
          value: judged,
          format: duration,
          isWide: true,
          cell: (it) =>
            bar(
              PARTS.map((part, at) => ({ ...part, value: it.parts_ns[at] })),
              judged(it),
            ),
        },
        { title: "Judged", value: judged, format: duration, about: "The time that the percentages are of." },
        ...PARTS.map(({ name, about }, at) => ({
          title: name,
          about,
          value: (/** @type {Device} */ it) => it.parts_ns[at] / Math.max(judged(it), 1),
          format: (/** @type {number} */ part) => percent(part),
        })),
      ],
    }),
  );
}

/** @param {Profile} profile */
function kernelCard(profile) {
  const { tree } = profile;
  const rows = functions(profile).filter((row) =>
    tree.byName.get(row.name)?.some((path) => path.children.length === 0),
  );
  /** @param {Sum} row */
  const launchers = ({ name, total }) => {
    const all = callers(profile, name).sort((a, b) => b.total - a.total);
    const named = all
      .slice(0, 3)
      .map((it) => `${it.isRoot ? "no region" : it.name}${all.length > 1 ? ` (${percent(it.total, total, 0)})` : ""}`);
    return `${named.join(", ")}${all.length > 3 ? ` and ${count(all.length - 3)} more` : ""}`;
  };
  return card(
    "gpu-work",
    "Kernels and copies",
    "With the innermost regions that launched them.",
    table({
      id: "kernels",
      label: "Kernels and copies",
      rows,
      sort: "Total",
      most: 20,
      columns: [
        { ...nameColumn(tree), title: "Kernel or copy" },
        { title: "Launched from", value: launchers, isWide: true },
        shareColumn(
          "Share",
          (row) => row.total,
          profile.all,
          "Its part of all the selected work. Work that runs at once counts each.",
        ),
        { title: "Total", value: (row) => row.total, format: duration },
        { title: "Runs", value: (row) => row.calls, format: count },
        { title: "Mean", value: (row) => row.total / Math.max(row.calls, 1), format: duration },
      ],
    }),
    h("div", { class: "actions" }, action("As a flame graph", { view: "flame", source: tree.id, q: null })),
  );
}

/** @param {Selection} selection */
function idleCard({ run, isWhole }) {
  const rows = run.report.gpus?.idle_in ?? [];
  /** @param {[string, number]} row */
  const cell = ([name]) => {
    const tree = [run.regions, run.samples].find((it) => it.byName.has(name));
    return tree ? nameLink(tree, tree.byName.get(name)?.[0] ?? tree.root) : h("span", { title: name }, name);
  };
  const about = [
    "In the time that is judged, on the threads that launch the work.",
    !isWhole && " This is of the whole page, whatever is selected.",
  ];
  return (
    rows.length > 0 &&
    card(
      "gpu-idle",
      "What the host did while a GPU was idle",
      about,
      table({
        id: "idle",
        label: "The host's work while a GPU was idle",
        rows,
        sort: "Total",
        most: 10,
        columns: [
          { title: "In", value: (row) => row[0], cell },
          shareColumn(
            "Share",
            (row) => row[1],
            rows.reduce((sum, row) => sum + row[1], 0),
          ),
          { title: "Total", value: (row) => row[1], format: duration },
        ],
      }),
    )
  );
}

/** @type {View} */
export const view = {
  id: "gpus",
  title: "GPUs",
  controls: ["selection"],
  isOffered: (run) => run.sources.includes(run.work),
  draw({ run, selection }) {
    const [profile, chart] = [new Profile(run.work, selection), new Chart(selection, [0, run.intervals])];
    const lanes = laneRows(chart, deviceLanes(selection));
    return [
      lanes.length > 0 && h("section", { class: "card" }, chart.draw("device-lanes", lanes)),
      useCard(selection),
      profile.isEmpty()
        ? empty(
            "No GPU work in this selection",
            "Work belongs to the thread that launched it.",
            action("Select everything", EVERYTHING),
          )
        : kernelCard(profile),
      idleCard(selection),
    ];
  },
};
