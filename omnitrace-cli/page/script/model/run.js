// A report's data, ready for the views.

import { DEVICE_PALETTE, HOST_PALETTE, OTHER, PALETTES } from "page/colors.js";
import { moment, ranges, seconds } from "page/format.js";
import { Tree } from "page/model/tree.js";

/** @import { Process, Report } from "page/data.js" */
/** @import { Wording } from "page/model/tree.js" */

export const PEAK_MEMORY = "CPU Peak Memory (S)";

/** @type {Record<Wording["id"], Wording>} */
const WORDINGS = {
  regions: { id: "regions", title: "Regions", item: "Region", calls: "Calls" },
  samples: { id: "samples", title: "Samples", item: "Function", calls: "Samples" },
  work: { id: "work", title: "GPU work", item: "Region or kernel", calls: "Runs" },
  path: { id: "path", title: "Critical path", item: "Name", calls: "" },
};

/** @param {Tree} tree */
const workNs = (tree) =>
  tree.stored.nodes.reduce((sum, node, at) => sum + (tree.paths[tree.pathOf[at]].kind === "work" ? node.own_ns : 0), 0);

/**
 * The kernel's peak of memory goes by a rough count, and older journals have it as it was told. It is no less than the
 * usage that has been read by then.
 * @param {Report} report
 */
function raisePeaks({ gauges }) {
  const usages = new Map(
    gauges.filter((it) => it.name === "CPU Memory Usage (S)").map((it) => [it.process, it.readings]),
  );
  for (const { process, readings } of gauges.filter((it) => it.name === PEAK_MEMORY)) {
    const usage = usages.get(process) ?? [];
    let [next, most] = [0, 0];
    for (const reading of readings) {
      for (; usage[next]?.[0] <= reading[0]; next++) most = Math.max(most, usage[next][1]);
      reading[1] = Math.max(reading[1], most);
    }
  }
}

export class Run {
  /** @param {Report} report */
  constructor(report) {
    const { grid, processes, about } = report;
    raisePeaks(report);
    this.report = report;
    this.processes = processes;
    this.intervals = Math.ceil((grid.to_ns - grid.from_ns) / grid.step_ns);
    /** Between hosts, the findings have corrected the clocks. */
    this.elapsed_ns = (about.hosts > 1 && report.diagnosis?.elapsed_ns) || grid.to_ns - grid.from_ns;
    this.hasRanks = processes.every((process) => process.rank !== null);
    /** The numbers of the threads that have a track of their own in some process. */
    const numbers = processes.flatMap((process) => Object.keys(process.threads).map(Number));
    this.threadNumbers = [...new Set(numbers.map((it) => Math.min(it, report.last_thread)))].sort((a, b) => a - b);

    const waits = report.regions.nodes.filter((node) => node.kind !== "work");
    const kinds = new Map(waits.map((node) => [node.name, node.kind]));
    const palette = report.work.nodes.length > 0 ? HOST_PALETTE : PALETTES.work;
    this.regions = new Tree(report.regions, WORDINGS.regions, new Map(), palette);
    this.samples = new Tree(report.samples, WORDINGS.samples, kinds, palette);
    this.work = new Tree(report.work, WORDINGS.work, new Map(), DEVICE_PALETTE);
    this.path = report.critical_path && new Tree(report.critical_path.tree, WORDINGS.path, kinds, palette);
    /** The trees that have anything. */
    this.sources = [this.regions, this.samples, this.work].filter((tree) => tree.paths.length > 1);
    const saysMore = this.sources.includes(this.samples) && workNs(this.regions) <= workNs(this.samples) / 4;
    /** Samples, if the regions cover little of the work that they have found. */
    this.usualSource = about.opens.sampled || saysMore ? this.samples : this.regions;
    this.regionsByName = new Map(report.functions.map((region) => [region.name, region]));
  }

  /**
   * Gives each name on the critical path the colour that it has in the lanes beside it.
   * @param {Tree} tree That of the threads' lanes.
   */
  colorPathLike(tree) {
    for (const series of this.path?.series ?? []) {
      series.color = tree.colors.get(series.name) ?? this.work.colors.get(series.name) ?? OTHER[series.kind];
    }
  }

  /**
   * What a process is chosen by.
   * @param {Process} process
   */
  numberOf(process) {
    return this.hasRanks ? (process.rank ?? 0) : process.pid;
  }

  /**
   * @param {number} process
   * @param {number} thread
   */
  threadLabel(process, thread) {
    const { label, threads } = this.processes[process];
    const name = threads[thread] && threads[thread] !== threads[0] ? ` (${threads[thread]})` : "";
    const own = thread === 0 ? "main thread" : `thread ${thread}${name}`;
    const which = thread === this.report.last_thread ? `threads from ${thread} on` : own;
    if (this.processes.length === 1) return which;
    return this.threadNumbers.length === 1 ? label : `${label}, ${which}`;
  }

  /**
   * @param {number} process
   * @param {number} device
   */
  deviceLabel(process, device) {
    return `${this.processes.length === 1 ? "" : `${this.processes[process].label}, `}GPU ${device}`;
  }

  /**
   * When an interval begins.
   * @param {number} interval
   */
  timeOf(interval) {
    const { from_ns, to_ns, step_ns } = this.report.grid;
    return Math.min(from_ns + interval * step_ns, to_ns);
  }

  /**
   * A moment, as precisely as the intervals go.
   * @param {number} ns
   */
  moment(ns) {
    return moment(ns, this.report.grid.step_ns, this.report.grid.to_ns);
  }

  /** The filters that the page was written with, by their flags. */
  filters() {
    const { has_ranks, threads, from_ns, to_ns, name, category } = this.report.about.filter;
    return {
      from: from_ns === null ? null : seconds(from_ns),
      to: to_ns === null ? null : seconds(to_ns),
      rank: has_ranks ? ranges(this.processes.map((process) => process.rank ?? 0)) : null,
      thread: threads && (ranges(threads) || "none"),
      name,
      category,
    };
  }
}
