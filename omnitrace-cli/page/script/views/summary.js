// What ran, what to fix, where the time went, and what is missing.

import { h, prose } from "page/dom.js";
import { bytes, capitalized, duration, percent } from "page/format.js";
import { functions, grouped, sumOf } from "page/model/functions.js";
import { loads, spent } from "page/model/loads.js";
import { Profile } from "page/model/profile.js";
import { PEAK_MEMORY } from "page/model/run.js";
import { EVERYTHING, Selection } from "page/model/selection.js";
import { figureColumns, nameColumn } from "page/widgets/columns.js";
import { nothingSelected } from "page/widgets/empty.js";
import { findings } from "page/widgets/findings.js";
import { action, card, columns, hint, tiles } from "page/widgets/parts.js";
import { table } from "page/widgets/table.js";

/** @import { Sum } from "page/model/functions.js" */
/** @import { Run } from "page/model/run.js" */
/** @import { View } from "page/page.js" */

const MOST_NAMES = 8;

/** @param {Selection} everything */
function keyFigures(everything) {
  const { run } = everything;
  const { diagnosis, gpus, gauges } = run.report;
  const efficiency = diagnosis?.efficiency;
  const mains = loads(everything).filter((it) => it.thread === 0);
  const [waited, lived] = [mains.map((it) => it.wait), mains.map(spent)].map(sum);
  const devices = gpus?.devices ?? [];
  const [busy, judged] = [devices.map((it) => it.parts_ns[0]), devices.map((it) => it.to_ns - it.from_ns)].map(sum);
  const peaks = gauges
    .filter((it) => it.name === PEAK_MEMORY)
    .flatMap((it) => it.readings.map((reading) => reading[1]));
  const peak = peaks.reduce((a, b) => Math.max(a, b), 0);
  const isWindow = run.report.about.filter.from_ns !== null || run.report.about.filter.to_ns !== null;
  const jobNs = diagnosis?.elapsed_ns ?? run.elapsed_ns;
  const judgedPart =
    jobNs < 0.99 * run.elapsed_ns
      ? `the findings are of the job's ${duration(jobNs)}`
      : "from the first start to the last end";
  return tiles([
    ["Elapsed", duration(run.elapsed_ns), isWindow ? "in this page's window" : judgedPart],
    efficiency && [
      "Parallel efficiency",
      percent(efficiency.parallel, 1, 0),
      `load balance ${percent(efficiency.load_balance, 1, 0)}, communication ${percent(efficiency.communication, 1, 0)}`,
    ],
    waited > lived / 200 && [
      "Waiting",
      percent(waited, lived, 0),
      mains.length > 1 ? "of the main threads' time" : "of the main thread's time",
    ],
    judged > 0 && [
      "GPU busy",
      percent(busy, judged, 0),
      devices.every((it) => it.is_steady) ? "of the steady steps" : "from its first work to its last",
    ],
    peak > 0 && [
      "Peak memory",
      bytes(peak),
      run.processes.length > 1 ? "the largest reading of any process" : "the largest reading",
    ],
  ]);
}

/** @param {number[]} values */
const sum = (values) => values.reduce((a, b) => a + b, 0);

/** @param {Profile} profile */
function longest(profile) {
  const { tree } = profile;
  const { own, ownShare, calls } = figureColumns(profile, (/** @type {Sum} */ row) => row);
  const groups = grouped(
    tree.paths.filter((path) => profile.own[path.id] > 0),
    (path) => path.owner,
  );
  const sums =
    tree.id === "samples"
      ? groups.map((paths) => ({ ...sumOf(profile, paths), name: paths[0].owner }))
      : functions(profile);
  const rows = sums
    .filter((row) => row.own > 0)
    .sort((a, b) => b.own - a.own)
    .slice(0, MOST_NAMES);
  const [title, about] = {
    regions: ["The longest regions", "By their self time, summed over threads."],
    samples: ["The hottest functions", "By their self time in stack samples. A waiting call includes its insides."],
    work: ["The longest GPU work", "Kernels and copies by their time on the devices."],
    path: [],
  }[tree.id];
  const shown = [nameColumn(tree), ownShare, own, ...(tree.id === "samples" ? [] : [calls])].map((column) => ({
    ...column,
    about: undefined,
  }));
  const fresh = { ...EVERYTHING, q: null, source: tree.id };
  return card(
    `longest-${tree.id}`,
    title,
    about,
    table({ id: `top-${tree.id}`, label: title, rows, columns: shown, sort: "Self" }),
    h(
      "div",
      { class: "actions" },
      action("Flame graph", { view: "flame", ...fresh }),
      action("All of them", { view: "functions", ...fresh }),
    ),
  );
}

/** @param {string[]} lines */
const list = (lines) =>
  h(
    "ul",
    { class: "notes" },
    lines.map((line) => h("li", {}, prose(capitalized(line)))),
  );

/** @param {Run} run */
function whatRan({ report: { about, overhead, notes, left_out } }) {
  return card(
    "about",
    "What ran",
    null,
    h("p", { class: "command-line" }, h("code", {}, about.command || about.program)),
    hint(`Recorded by omnitrace ${about.version}, and read from `, h("code", {}, about.folder), "."),
    list([
      ...about.remarks,
      ...overhead,
      ...(notes.length === 0 ? ["nothing is known to be missing from the recording"] : []),
    ]),
    left_out.length > 0 && h("div", { id: "left-out" }, h("h3", {}, "Left out of this page"), list(left_out)),
  );
}

/** @type {View} */
export const view = {
  id: "summary",
  title: "Summary",
  controls: [],
  draw(page) {
    const { run } = page;
    const [everything, { notes }] = [new Selection(run), run.report];
    const sources = [...run.sources].sort((a, b) => Number(b === run.usualSource) - Number(a === run.usualSource));
    const missing = card("missing", "What was not recorded", null, list(notes));
    missing.classList.add("warning");
    return [
      keyFigures(everything),
      findings(run),
      notes.length > 0 && missing,
      !run.sources.includes(page.tree) && nothingSelected(page),
      columns(
        sources.map((tree) => longest(new Profile(tree, everything))),
        whatRan(run),
      ),
    ];
  },
};
