// Ranks and threads side by side: their work and their waiting, what they wait in, and who talks to whom.

import { href } from "page/address.js";
import { OUTSIDE, PALETTES } from "page/colors.js";
import { h } from "page/dom.js";
import { capitalized, count, duration, percent } from "page/format.js";
import { grouped, sumOf } from "page/model/functions.js";
import { loads, spent } from "page/model/loads.js";
import { Profile } from "page/model/profile.js";
import { EVERYTHING } from "page/model/selection.js";
import { shareColumn } from "page/widgets/columns.js";
import { empty } from "page/widgets/empty.js";
import { action, bar, card, columns, hint, legend, nameLink, tiles } from "page/widgets/parts.js";
import { table } from "page/widgets/table.js";
import { traffic } from "page/widgets/traffic.js";

/** @import { Diagnosis } from "page/data.js" */
/** @import { Load } from "page/model/loads.js" */
/** @import { Run } from "page/model/run.js" */
/** @import { Selection } from "page/model/selection.js" */
/** @import { View } from "page/page.js" */

/** @type {{kind: "work" | "wait" | "launch" | "outside", name: string, color: string, about: string}[]} */
const PARTS = [
  {
    kind: "work",
    name: "Work",
    color: PALETTES.work[0],
    about: "In regions that do not wait. For the main thread of a rank or a team, also the time in no region.",
  },
  {
    kind: "wait",
    name: "Waiting",
    color: PALETTES.wait[0],
    about: "In MPI, in locks, barriers and joins, and in calls that wait for a GPU.",
  },
  { kind: "launch", name: "Start and end", color: PALETTES.launch[0], about: "In MPI_Init and MPI_Finalize." },
  {
    kind: "outside",
    name: "In no region",
    color: OUTSIDE,
    about: "A main thread's other time. It may have worked then, or slept.",
  },
];

/** A thread with less of the busiest one's work is a helper, and no part of the mean. */
const LEAST_WORK = 0.01;

/** @type {(run: Run, what: "rank" | "process" | "thread", rows: Load[]) => HTMLElement} */
function loadCard(run, what, rows) {
  const parts = PARTS.filter(({ kind }, at) => at < 2 || rows.some((row) => row[kind] > 0));
  const [most, busiest] = [Math.max(...rows.map(spent)), rows.reduce((a, b) => (b.work > a.work ? b : a))];
  const workers = rows.filter((row) => what === "rank" || row.work > LEAST_WORK * busiest.work);
  const isTeam =
    workers.length > 1 && busiest.work > 0 && (what === "rank" || Boolean(run.report.diagnosis?.efficiency));
  const mean = workers.reduce((sum, row) => sum + row.work, 0) / workers.length;
  const labelOf = (/** @type {Load} */ row) =>
    what === "thread" ? run.threadLabel(row.process, row.thread) : run.processes[row.process].label;
  /** @param {Load} row */
  const link = (row) => {
    const choice = {
      ranks: run.processes.length > 1 ? run.numberOf(run.processes[row.process]) : null,
      threads: what === "thread" ? row.thread : null,
    };
    return h("a", { href: href({ view: "flame", ...choice }), title: "Its flame graph" }, labelOf(row));
  };
  const about = [
    isTeam &&
      `${capitalized(labelOf(busiest))} works for ${percent(busiest.work - mean, mean, 0)} longer than the mean. `,
    what !== "thread" && run.threadNumbers.length > 1 && `Each ${what} stands here with its busiest thread.`,
  ];
  return card(
    `${what}-loads`,
    `Time by ${what}`,
    about,
    legend(parts),
    table({
      id: `by-${what}`,
      label: `Time by ${what}`,
      rows,
      sort: rows.length > 8 ? "Work" : capitalized(what),
      most: 16,
      columns: [
        { title: capitalized(what), value: (row) => row.process * 2 ** 24 + row.thread, cell: link },
        run.processes.some((it) => it.host !== run.processes[0].host) && {
          title: "Host",
          value: (row) => run.processes[row.process].host,
        },
        {
          title: "Its time",
          value: spent,
          format: duration,
          isWide: true,
          cell: (row) =>
            bar(
              parts.map((it) => ({ ...it, value: row[it.kind] })),
              most,
            ),
        },
        ...parts.map(({ kind, name, about }) => ({
          title: name,
          about,
          value: (/** @type {Load} */ row) => row[kind],
          format: duration,
        })),
        isTeam && {
          title: "Work vs. mean",
          value: (row) => (what === "rank" || workers.includes(row) ? row.work / mean - 1 : null),
          format: (it) => `${it > -0.005 ? "+" : "-"}${percent(Math.abs(it), 1, 0)}`,
        },
      ],
    }),
  );
}

/** @type {(selection: Selection, allNs: number) => HTMLElement | null} */
function waitCard(selection, allNs) {
  const profile = new Profile(selection.run.regions, selection);
  const { tree } = profile;
  const waits = tree.paths.filter((path) => path.kind !== "work" && path.parent?.kind === "work" && profile.has(path));
  const rows = grouped(waits, (path) => `${path.name}\n${path.parent?.name}`).map((paths) => ({
    ...sumOf(profile, paths),
    caller: paths[0].parent,
  }));
  if (rows.length === 0) return null;
  return card(
    "waits",
    "What they wait in",
    "By call, and by the region that made it.",
    table({
      id: "by-call",
      label: "Waiting by call",
      rows,
      sort: "Total",
      most: 10,
      columns: [
        {
          title: "Call",
          value: (row) => row.name,
          cell: (row) => [
            nameLink(tree, row),
            row.caller?.parent && h("span", { class: "hint" }, `in ${row.caller.name}`),
          ],
        },
        shareColumn("Share", (row) => row.total, allNs, "Its part of the selected threads' time."),
        { title: "Total", value: (row) => row.total, format: duration },
        { title: "Calls", value: (row) => row.calls, format: count },
      ],
    }),
  );
}

/** @type {(stored: Diagnosis["collectives"][0], at: number) => HTMLElement} */
function collectiveCard({ title, head, rows, left_out }, at) {
  const order = [head.length - 1, ...head.slice(1).keys()];
  const shown = order.map((column) => ({
    title: capitalized(head[column]),
    value: (/** @type {string[]} */ row) => row[column],
  }));
  const name = ["Collective operations on GPUs", "Communication by GPU"][at];
  return card(
    `collectives-${at}`,
    name,
    `${capitalized(title)}. These are of the whole run.`,
    table({ id: `collective-${at}`, label: name, rows, columns: shown, most: 16, isText: true }),
    left_out > 0 && hint(`and ${count(left_out)} more`),
  );
}

/** @type {View} */
export const view = {
  id: "ranks",
  title: (run) =>
    run.processes.length === 1 && !run.report.traffic?.pairs.length ? "Threads" : run.hasRanks ? "Ranks" : "Processes",
  source: "regions",
  controls: ["selection", "strip"],
  isOffered: (run) =>
    run.processes.length > 1 || run.threadNumbers.length > 1 || Boolean(run.report.traffic?.pairs.length),
  draw({ run, selection }) {
    const threads = loads(selection).filter((load) => spent(load) > 0);
    if (threads.length === 0)
      return empty(
        "Nobody is selected",
        "No selected thread has any time in this range.",
        action("Select everything", EVERYTHING),
      );
    const busiest = grouped(threads, (load) => String(load.process)).map((own) =>
      own.reduce((a, b) => (b.work > a.work + a.outside ? b : a)),
    );
    const { efficiency, collectives = [] } = run.report.diagnosis ?? {};
    return [
      efficiency &&
        selection.isWhole &&
        tiles([
          ["Parallel efficiency", percent(efficiency.parallel, 1, 0), "the product of the other two"],
          ["Load balance", percent(efficiency.load_balance, 1, 0), "the mean worker's work over the busiest one's"],
          ["Communication", percent(efficiency.communication, 1, 0), "the busiest worker's work over the runtime"],
        ]),
      run.processes.length > 1 && loadCard(run, run.hasRanks ? "rank" : "process", busiest),
      collectives.map(collectiveCard),
      (threads.length > busiest.length || run.processes.length === 1) && loadCard(run, "thread", threads),
      columns(
        waitCard(
          selection,
          threads.reduce((sum, load) => sum + spent(load), 0),
        ),
        traffic(selection),
      ),
    ];
  },
};
