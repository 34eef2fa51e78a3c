// Draws lanes: at each time, the shares that the names have of it.

import { go, href } from "page/address.js";
import { OUTSIDE, channels } from "page/colors.js";
import { h, length } from "page/dom.js";
import { count, percent } from "page/format.js";
import { contents, eachCell, holdersAt } from "page/model/lanes.js";
import { hint, swatch } from "page/widgets/parts.js";
import { readout } from "page/widgets/tooltip.js";

/** @import { Content } from "page/dom.js" */
/** @import { Lane } from "page/model/lanes.js" */
/** @import { Chart, Row } from "page/widgets/chart.js" */

/** More lanes share one picture, with a line of pixels each. */
export const MOST_ROWS = 40;
export const CROWD_COLORS = [
  { name: "at work", color: "#3f7fe0" },
  { name: "waiting for half of the time", color: "#efe3b8" },
  { name: "waiting", color: "#ee7f2d" },
];
const MOST_PIXELS = 150_000;
const HEIGHT = 64;
/** A column of samples has about so many, or else it would show only when they were taken. */
const SAMPLES_A_COLUMN = 4;

/** Some intervals that are drawn as one. */
class Columns {
  /**
   * @param {Chart} chart
   * @param {Lane[]} lanes
   */
  constructor(chart, lanes) {
    const [{ tree }, [first, end]] = [lanes[0], chart.shown];
    const top = tree.root.children.flatMap((path) => path.nodes).filter((node) => node.calls > 0);
    const [ns, samples] = top.reduce((sum, node) => [sum[0] + node.total_ns, sum[1] + node.calls], [0, 0]);
    const columnNs = tree.id === "samples" && samples > 0 ? (SAMPLES_A_COLUMN * ns) / samples : 0;
    const most = Math.min(Math.max(innerWidth * 0.75, 200), MOST_PIXELS / lanes.length);
    this.chart = chart;
    this.size = Math.ceil(
      Math.max((end - first) / most, Math.min(columnNs / chart.run.report.grid.step_ns, (end - first) / 20), 1),
    );
    this.count = Math.ceil((end - first) / this.size);
    /** When each begins and ends, and its length. */
    this.times = Array.from({ length: this.count }, (_, at) => this.range(at).map((it) => chart.run.timeOf(it)));
    this.ns = this.times.map(([from, to]) => to - from);
  }

  /** @param {number} interval */
  of(interval) {
    return Math.floor((interval - this.chart.shown[0]) / this.size);
  }

  /** @type {(column: number) => [number, number]} */
  range(column) {
    const [first, end] = this.chart.shown;
    return [first + column * this.size, Math.min(first + (column + 1) * this.size, end)];
  }

  /**
   * A canvas with a pixel for each. The last may reach past the axis.
   * @param {number} height
   */
  canvas(height) {
    const { run, from_ns, to_ns } = this.chart;
    const style = { width: length(this.count * this.size * run.report.grid.step_ns, to_ns - from_ns) };
    const canvas = h("canvas", { width: this.count, height, style });
    return { canvas, pen: /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d")) };
  }

  /**
   * What a lane holds in the column of an interval.
   * @type {(lane: Lane, interval: number) => Content}
   */
  read(lane, interval) {
    const [{ tree }, { run }, column] = [lane, this.chart, this.of(interval)];
    const [[from, to], found] = [this.times[column], contents(lane, this.range(column))];
    const all = Math.max(
      this.ns[column] * lane.width,
      found.reduce((sum, it) => sum + it.ns, 0),
    );
    /** @type {[Content, string][]} */
    const lines = found
      .slice(0, 6)
      .map(({ path, node, ns }) => [[swatch(tree.series[tree.seriesOf[node]].color), path.owner], percent(ns, all, 0)]);
    const holders = tree === run.path ? holdersAt(run, interval) : [];
    const isLost = lane.gap && lane.gap[0] < to && lane.gap[1] > from;
    const nothing = { regions: "In no region", samples: "No samples", work: "Idle", path: "Before or after the job" }[
      tree.id
    ];
    const rest = isLost
      ? "The timeline has not kept this time"
      : found.length
        ? found.length > 6 && `and ${count(found.length - 6)} more`
        : nothing;
    return [
      readout(`${lane.label}, ${run.moment(from)} to ${run.moment(to)}`, lines),
      rest && hint(rest),
      holders.length > 0 && hint(`On ${holders.join("; ")}`),
    ];
  }
}

/** @type {(chart: Chart, lane: Lane) => Content} */
const lost = (chart, { gap }) => gap && h("div", { class: "lost", style: chart.spanning(gap) });

/** @type {(chart: Chart, lane: Lane, style?: Record<string, string>) => Content} */
const holds = (chart, lane, style = {}) =>
  lane.holds?.map((range) =>
    h("div", { class: "holds", style: { ...chart.spanning(range.map((it) => chart.run.timeOf(it))), ...style } }),
  );

/**
 * Lanes of one tree.
 * @type {(chart: Chart, lanes: Lane[]) => Row[]}
 */
export function laneRows(chart, lanes) {
  if (lanes.length === 0) return [];
  const columns = new Columns(chart, lanes);
  if (lanes.length > MOST_ROWS) return [crowd(columns, lanes)];
  const { series, seriesOf } = lanes[0].tree;
  const times = lanes.map(() => new Float64Array(columns.count * series.length));
  eachCell(
    lanes,
    chart.shown,
    (lane, node, interval, ns) => (times[lane][columns.of(interval) * series.length + seriesOf[node]] += ns),
  );
  return lanes.map((lane, at) => {
    const { canvas, pen } = columns.canvas(HEIGHT);
    const image = pen.createImageData(columns.count, HEIGHT);
    const colors = series.map(({ color }) => [...channels(color), 255]);
    for (let column = 0; column < columns.count; column++) {
      const own = times[at].subarray(column * series.length, (column + 1) * series.length);
      const all = Math.max(
        columns.ns[column] * lane.width,
        own.reduce((sum, ns) => sum + ns, 0),
      );
      let [sum, filled] = [0, 0];
      own.forEach((ns, which) => {
        // Whatever is there at all can be seen.
        const top = (sum += ns) > 0 ? Math.max(Math.round((HEIGHT * sum) / all), 2) : 0;
        for (; filled < top; filled++)
          image.data.set(colors[which], 4 * ((HEIGHT - 1 - filled) * columns.count + column));
      });
    }
    pen.putImageData(image, 0, 0);
    const life = lane.life && h("div", { class: "life", style: { ...chart.spanning(lane.life), background: OUTSIDE } });
    const canChoose = lane.choice && Object.values(lane.choice).some((it) => it !== null);
    const label = canChoose ? h("a", { href: href(lane.choice ?? {}) }, lane.label) : lane.label;
    const kind = lanes.length > 12 ? "lane thin" : "lane";
    return {
      name: lane.label,
      label,
      kind,
      picture: [life, canvas, lost(chart, lane), holds(chart, lane)],
      read: (interval) => columns.read(lane, interval),
    };
  });
}

/**
 * A pixel's colour says only how much of its time is work, since a mix of all the names' colours would be grey.
 * @type {(columns: Columns, lanes: Lane[]) => Row}
 */
function crowd(columns, lanes) {
  const { series, seriesOf } = lanes[0].tree;
  const isWaiting = seriesOf.map((at) => Number(series[at].kind !== "work"));
  const [all, waiting] = [0, 1].map(() => new Float64Array(lanes.length * columns.count));
  eachCell(lanes, columns.chart.shown, (lane, node, interval, ns) => {
    const at = lane * columns.count + columns.of(interval);
    all[at] += ns;
    waiting[at] += ns * isWaiting[node];
  });
  const { canvas, pen } = columns.canvas(lanes.length);
  const image = pen.createImageData(columns.count, lanes.length);
  const [cool, middle, warm] = CROWD_COLORS.map(({ color }) => channels(color));
  for (let at = 0; at < all.length; at++) {
    // A main thread's time in no region counts as work.
    const [ns, lane] = [columns.ns[at % columns.count], lanes[Math.floor(at / columns.count)]];
    const [from, to] = columns.times[at % columns.count];
    const spent = Math.max(all[at], lane.life ? Math.min(to, lane.life[1]) - Math.max(from, lane.life[0]) : 0);
    const lean = spent > 0 ? (2 * waiting[at]) / spent - 1 : 0;
    const far = lean < 0 ? cool : warm;
    for (let channel = 0; channel < 3; channel++) {
      image.data[4 * at + channel] = middle[channel] + Math.abs(lean) * (far[channel] - middle[channel]);
    }
    image.data[4 * at + 3] = lane.gap && lane.gap[0] < to && lane.gap[1] > from ? 0 : (255 * spent) / ns;
  }
  pen.putImageData(image, 0, 0);
  const height = lanes.length * Math.max(1, Math.min(8, Math.floor(560 / lanes.length)));
  canvas.style.height = `${height}px`;
  const stride = Math.ceil(lanes.length / (height / 32));
  const marks = lanes.filter((_, at) => at % stride === 0 && at < lanes.length - stride / 2);
  return {
    name: `${count(lanes.length)} lanes`,
    label: marks.map((lane, at) => h("span", { style: { top: length(at * stride, lanes.length) } }, lane.label)),
    kind: "crowd",
    choose: (down) => go(lanes[Math.floor(down * lanes.length)].choice ?? {}),
    picture: [
      lost(columns.chart, lanes.find((lane) => lane.gap) ?? lanes[0]),
      canvas,
      lanes.map((lane, at) => holds(columns.chart, lane, { top: length(at + 1, lanes.length), height: "1px" })),
    ],
    read: (interval, down) => columns.read(lanes[Math.floor(down * lanes.length)], interval),
  };
}
