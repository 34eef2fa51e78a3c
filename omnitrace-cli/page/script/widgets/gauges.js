// Draws gauges and counters on a chart's axis. A value holds until the next reading.

import { h, svg } from "page/dom.js";
import { amount, count, counted } from "page/format.js";
import { grouped } from "page/model/functions.js";
import { hint, swatch } from "page/widgets/parts.js";
import { readout } from "page/widgets/tooltip.js";

/** @import { Gauge } from "page/data.js" */
/** @import { Content } from "page/dom.js" */
/** @import { Chart, Row } from "page/widgets/chart.js" */

/** Up to so many readings each have a dot. */
const MOST_DOTS = 12;
const COLORS = ["#4a86e8", "#1fa588", "#9575e8", "#6ba534", "#c86ccb", "#2ba5cc"];

/**
 * A row for each name, with a line for each selected process and each CPU or GPU. The program's own counters come first.
 * @type {(chart: Chart) => Row[]}
 */
export function gaugeRows(chart) {
  const selected = chart.run.report.gauges.filter((gauge) => chart.selection.processes[gauge.process]);
  const order = (/** @type {Gauge[]} */ [{ name }]) => Number(name.endsWith(" (S)")) + Number(name.startsWith("CPU "));
  return grouped(selected, (gauge) => parts(gauge).name)
    .sort((a, b) => order(a) - order(b))
    .map((own) => row(chart, own));
}

/**
 * A built-in gauge's name, such as `CPU Frequency [3] (S)`, has the number of its CPU, GPU or thread.
 * @param {Gauge} gauge
 */
function parts({ name }) {
  const [, start = name, number] = /^(.+?)( \[\d+\])? \(S\)$/.exec(name) ?? [];
  return { name: start, number: number?.trim() };
}

/** @type {(chart: Chart, gauges: Gauge[]) => Row} */
function row(chart, gauges) {
  const { unit, description } = gauges[0];
  const name = parts(gauges[0]).name;
  let [least, most, readings] = [Infinity, -Infinity, 0];
  for (const gauge of gauges) {
    readings += gauge.count;
    for (const [, value] of gauge.readings) [least, most] = [Math.min(least, value), Math.max(most, value)];
  }
  const [bottom, top] = [Math.min(least, 0), Math.max(most, 0)];
  const x = (/** @type {number} */ ns) => (1000 * chart.place(ns)).toFixed(1);
  const y = (/** @type {number} */ value) => (94 - (66 * (value - bottom)) / (top - bottom || 1)).toFixed(1);
  const colorOf = (/** @type {number} */ at) => COLORS[gauges.length > COLORS.length ? 0 : at];
  const strokes = grouped([...gauges.entries()], ([at]) => colorOf(at)).flatMap((own) => {
    const all = own.map(([, gauge]) => gauge.readings);
    const steps = all
      .filter((it) => it.length > 1)
      .map((it) => it.map(([ns, value], at) => (at ? `H${x(ns)}V${y(value)}` : `M${x(ns)} ${y(value)}`)));
    const dots = all
      .filter((it) => it.length === 1 || (it.length <= MOST_DOTS && gauges.length <= COLORS.length))
      .flat()
      .map(([ns, value]) => `M${x(ns)} ${y(value)}h0`);
    const stroke = colorOf(own[0][0]);
    return [
      steps.length > 0 && svg("path", { class: "line", stroke, d: steps.flat().join("") }),
      dots.length > 0 && svg("path", { class: "dots", stroke, d: dots.join("") }),
    ];
  });
  const [low, high] = [least, most].map((value) => amount(value, unit));
  const summary = readings === 1 ? `${high}, read once` : low === high ? `${high} throughout` : `${low} to ${high}`;

  /** @type {Row["read"]} */
  const read = (interval) => {
    const [from, to] = [interval, interval + 1].map((it) => chart.run.timeOf(it));
    const slack = (chart.to_ns - chart.from_ns) / 100;
    const found = gauges.map((gauge, at) => ({ gauge, at, reading: telling(gauge, from - slack, to + slack) }));
    /** @type {[Content, string][]} */
    const lines = found
      .sort((a, b) => b.reading[1] - a.reading[1])
      .slice(0, 6)
      .map(({ gauge, at, reading }) => {
        const whose = [chart.run.processes.length > 1 && chart.run.processes[gauge.process].label, parts(gauge).number];
        return [
          [swatch(colorOf(at)), `${whose.filter(Boolean).join(" ")} at ${chart.run.moment(reading[0])}`],
          amount(reading[1], unit),
        ];
      });
    const more = gauges.length > 6 ? `The highest of ${count(gauges.length)}. ` : "";
    return [readout(name, lines), hint(`${more}${description} ${counted(readings, "reading")} in all.`)];
  };
  const picture = [
    svg(
      "svg",
      { viewBox: "0 0 1000 100", preserveAspectRatio: "none" },
      svg("path", { class: "limit", d: `M0 ${y(top)}H1000` }),
      strokes,
    ),
    top !== bottom && h("span", { class: "scale top" }, amount(top, unit)),
    h("span", { class: "scale bottom" }, bottom === 0 ? "0" : amount(bottom, unit)),
  ];
  return { name, label: [h("div", {}, name), h("div", { class: "hint" }, summary)], kind: "gauge", picture, read };
}

/**
 * The largest reading within a time, so that a spike is easy to point at; or else the one that holds then.
 * @type {(gauge: Gauge, from: number, to: number) => [number, number]}
 */
function telling({ readings }, from, to) {
  const within = readings.filter(([ns]) => ns >= from && ns < to).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  return within[0] ?? readings.findLast(([ns]) => ns < from) ?? readings[0];
}
