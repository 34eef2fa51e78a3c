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
const MOST_PICTURES = 16;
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
    this.ofInterval = Int32Array.from({ length: end }, (_, interval) => (interval - first) / this.size);
    /** When each begins and ends, and its length. */
    this.times = Array.from({ length: this.count }, (_, at) => this.range(at).map((it) => chart.run.timeOf(it)));
    this.ns = this.times.map(([from, to]) => to - from);
  }

  /** @type {(column: number) => [number, number]} */
  range(column) {
    const [first, end] = this.chart.shown;
    return [first + column * this.size, Math.min(first + (column + 1) * this.size, end)];
  }

  /**
   * An image with a pixel for each, on the axis. The last may reach past it.
   * @param {ImageData} image
   */
  canvas(image) {
    const { run, from_ns, to_ns } = this.chart;
    const style = { width: length(this.count * this.size * run.report.grid.step_ns, to_ns - from_ns) };
    const canvas = h("canvas", { width: image.width, height: image.height, style });
    canvas.getContext("2d")?.putImageData(image, 0, 0);
    return canvas;
  }

  /**
   * What a lane holds in the column of an interval.
   * @type {(lane: Lane, interval: number) => Content}
   */
  read(lane, interval) {
    const [{ tree }, { run }, column] = [lane, this.chart, this.ofInterval[interval]];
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

/** The latest pictures. Most clicks change neither the lanes nor the axis. @type {Map<string, HTMLElement[]>} */
const pictures = new Map();

/** @type {(columns: Columns, lanes: Lane[], draw: () => HTMLElement[]) => HTMLElement[]} */
function remembered({ chart, size }, lanes, draw) {
  const { id, series } = lanes[0].tree;
  const key = [id, chart.shown, size, series.map((it) => it.color), ...lanes.map((it) => it.tracks)].join(" ");
  const canvases = pictures.get(key) ?? draw();
  if (pictures.size >= MOST_PICTURES) pictures.clear();
  pictures.set(key, canvases);
  return canvases;
}

/**
 * A colour as one element of an image's pixels.
 * @param {number[]} channels
 */
const pixel = ([red, green, blue]) => new Uint32Array(Uint8ClampedArray.of(red, green, blue, 255).buffer)[0];

/**
 * For each lane, the shares of its names, one on top of another.
 * @type {(columns: Columns, lanes: Lane[]) => HTMLElement[]}
 */
function stacks(columns, lanes) {
  const [{ series, seriesOf }, { count, ofInterval }] = [lanes[0].tree, columns];
  const colors = series.map(({ color }) => pixel(channels(color)));
  const times = lanes.map(() => new Float64Array(count * series.length));
  eachCell(lanes, columns.chart.shown, (lane, node, interval, ns) => {
    times[lane][ofInterval[interval] * series.length + seriesOf[node]] += ns;
  });
  return lanes.map((lane, at) => {
    const image = new ImageData(count, HEIGHT);
    const pixels = new Uint32Array(image.data.buffer);
    for (let column = 0; column < count; column++) {
      const own = times[at].subarray(column * series.length, (column + 1) * series.length);
      const all = Math.max(
        columns.ns[column] * lane.width,
        own.reduce((sum, ns) => sum + ns, 0),
      );
      for (let which = 0, sum = 0, filled = 0; which < own.length; which++) {
        // Whatever is there at all can be seen.
        const top = (sum += own[which]) > 0 ? Math.max(Math.round((HEIGHT * sum) / all), 2) : 0;
        for (; filled < top; filled++) pixels[(HEIGHT - 1 - filled) * count + column] = colors[which];
      }
    }
    return columns.canvas(image);
  });
}

/**
 * Lanes of one tree.
 * @type {(chart: Chart, lanes: Lane[]) => Row[]}
 */
export function laneRows(chart, lanes) {
  if (lanes.length === 0) return [];
  const columns = new Columns(chart, lanes);
  if (lanes.length > MOST_ROWS) return [crowd(columns, lanes)];
  const canvases = remembered(columns, lanes, () => stacks(columns, lanes));
  return lanes.map((lane, at) => {
    const canvas = canvases[at];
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
 * @type {(columns: Columns, lanes: Lane[]) => HTMLElement}
 */
function heat(columns, lanes) {
  const [{ series, seriesOf }, { count, ofInterval, times }] = [lanes[0].tree, columns];
  const isWaiting = seriesOf.map((at) => Number(series[at].kind !== "work"));
  const [all, waiting] = [0, 1].map(() => new Float64Array(lanes.length * count));
  eachCell(lanes, columns.chart.shown, (lane, node, interval, ns) => {
    all[lane * count + ofInterval[interval]] += ns;
    waiting[lane * count + ofInterval[interval]] += ns * isWaiting[node];
  });
  const [cool, middle, warm] = CROWD_COLORS.map(({ color }) => channels(color));
  const shades = Array.from({ length: 101 }, (_, percent) => {
    const [far, lean] = [percent < 50 ? cool : warm, Math.abs(percent - 50) / 50];
    return pixel(middle.map((own, at) => own + lean * (far[at] - own)));
  });
  const image = new ImageData(count, lanes.length);
  const [bytes, pixels] = [image.data, new Uint32Array(image.data.buffer)];
  lanes.forEach(({ life, gap }, row) => {
    for (let column = 0, at = row * count; column < count; column++, at++) {
      const from = times[column][0];
      const to = times[column][1];
      // A main thread's time in no region counts as work.
      const spent = Math.max(all[at], life ? Math.min(to, life[1]) - Math.max(from, life[0]) : 0);
      if (spent <= 0 || (gap && gap[0] < to && gap[1] > from)) continue;
      pixels[at] = shades[Math.round((100 * waiting[at]) / spent)];
      bytes[4 * at + 3] = (255 * spent) / (to - from);
    }
  });
  return columns.canvas(image);
}

/**
 * Many lanes as one row.
 * @type {(columns: Columns, lanes: Lane[]) => Row}
 */
function crowd(columns, lanes) {
  const [canvas] = remembered(columns, lanes, () => [heat(columns, lanes)]);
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
