// What the experiments of causal profiling predict: one plot for each target, all on one scale.

import { h, prose, svg } from "page/dom.js";
import { counted } from "page/format.js";
import { card, hint } from "page/widgets/parts.js";

/** @import { Candidate } from "page/data.js" */
/** @import { View } from "page/page.js" */

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [320, 190, 44, 16, 10, 38];
/** The scale of gains ends at a multiple of this. */
const STEP = 10;

/** @param {Candidate["speedups"][number]} speedup */
function described({ by_percent, program_percent, high_percent }) {
  const error = high_percent === null ? "" : ` ± ${(high_percent - program_percent).toFixed(1)}`;
  return `${program_percent.toFixed(1)}%${error} for ${by_percent}%`;
}

/**
 * @param {Candidate} candidate
 * @param {[number, number]} scale
 */
function plot({ name, speedups, contention, too_few_data }, [least, most]) {
  const x = (/** @type {number} */ by) => LEFT + ((WIDTH - LEFT - RIGHT) * by) / 100;
  const y = (/** @type {number} */ gain) =>
    TOP + ((HEIGHT - TOP - BOTTOM) * (most - Math.min(Math.max(gain, least), most))) / (most - least);
  const points = [[0, 0], ...speedups.map((it) => [it.by_percent, it.program_percent])];
  const figures = speedups.map(described).join(", ");
  return h(
    "figure",
    {},
    h(
      "figcaption",
      {},
      h("code", {}, name),
      contention && h("small", { class: "bad" }, "contention"),
      too_few_data && h("small", {}, "too few data"),
    ),
    svg(
      "svg",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${name} gains ${figures}` },
      [...new Set([least, 0, most / 2, most])].map((gain) => [
        svg("path", { class: gain === 0 ? "zero" : "grid", d: `M${x(0)} ${y(gain)}H${x(100)}` }),
        svg("text", { x: LEFT - 6, y: y(gain) + 4, "text-anchor": "end" }, `${gain}%`),
      ]),
      [0, 25, 50, 75, 100].map((by) => svg("text", { x: x(by), y: HEIGHT - 20, "text-anchor": "middle" }, `${by}%`)),
      svg("text", { x: x(50), y: HEIGHT - 4, "text-anchor": "middle" }, "less time in it"),
      svg("path", { class: "curve", d: `M${points.map(([by, gain]) => `${x(by)} ${y(gain)}`).join("L")}` }),
      speedups.map(({ by_percent: by, program_percent: gain, low_percent: low, high_percent: high }) => [
        low !== null && high !== null && svg("path", { class: "curve", d: `M${x(by)} ${y(low)}V${y(high)}` }),
        svg("circle", { cx: x(by), cy: y(gain), r: 3.5 }),
      ]),
    ),
    hint(figures),
  );
}

/** @type {View} */
export const view = {
  id: "causal",
  title: "Speed-ups",
  controls: [],
  isOffered: (run) => run.report.causal !== null,
  draw({ run }) {
    if (!run.report.causal) return null;
    const { candidates, measure, experiments, notes } = run.report.causal;
    const gains = candidates.flatMap((it) => it.speedups.map(({ program_percent }) => program_percent));
    /** @type {[number, number]} */
    const scale = [
      STEP * Math.round(Math.min(0, ...gains) / STEP - 0.3),
      STEP * Math.ceil(Math.max(1, ...gains) / STEP + 0.3),
    ];
    const about = `By ${counted(experiments, "experiment")}, ${measure} falls by so much. The most promising comes first, and the bars are 95% confidence intervals. The times in the other views include the experiments' pauses.`;
    return [
      notes.map((note) => h("p", { class: "notice warning" }, prose(note))),
      card(
        "causal",
        "What a speed-up would be worth",
        prose(about),
        h(
          "div",
          { class: "curves" },
          candidates.map((it) => plot(it, scale)),
        ),
      ),
    ];
  },
};
