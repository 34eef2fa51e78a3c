// The part of a run that the reader has chosen: some processes, some threads, and a range of time.

import { parseRanges, ranges, seconds } from "page/format.js";

/** @import { Run } from "page/model/run.js" */

/** @typedef {[first: number, end: number]} Range Intervals, up to and without the second. */

/** What clears a selection in the address. */
export const EVERYTHING = { ranks: null, threads: null, from: null, to: null };

/**
 * @param {Record<string, string | null>} values
 * @returns {string} Those that are set, each after a blank.
 */
export const asFlags = (values) =>
  Object.entries(values)
    .map(([flag, value]) => (value === null ? "" : ` --${flag}${value[0] === "-" ? "=" : " "}${value}`))
    .join("");

export class Selection {
  /**
   * A text that is empty, or that makes no sense, leaves nothing out.
   * @param {Run} run
   * @param {{ranks?: string, threads?: string, from?: string, to?: string}} texts
   */
  constructor(run, { ranks = "", threads = "", from = "", to = "" } = {}) {
    const [wantsProcess, wantsThread] = [ranks, threads].map(parseRanges);
    this.run = run;
    this.processes = run.processes.map((process) => wantsProcess?.(run.numberOf(process)) ?? true);
    this.threads = new Set(run.threadNumbers.filter((number) => wantsThread?.(number) ?? true));
    this.tracks = run.report.tracks.map(
      (track) => this.processes[track.process] && (wantsThread?.(track.thread) ?? true),
    );
    this.hasAllProcesses = this.processes.every(Boolean);
    this.hasAllThreads = this.threads.size === run.threadNumbers.length;
    /** Null for all the time. */
    this.range = rangeOf(run, from, to);
    this.isWhole = this.hasAllProcesses && this.hasAllThreads && !this.range;
    const [first, end] = this.range ?? [0, run.intervals];
    this.from_ns = run.timeOf(first);
    this.to_ns = run.timeOf(end);
  }

  /** Whether its range reaches into what some timeline has not kept. */
  isCut() {
    const overlaps = (/** @type {number[] | null} */ gap) => gap && gap[0] < this.to_ns && gap[1] > this.from_ns;
    return this.range !== null && this.run.processes.some((process, at) => this.processes[at] && overlaps(process.gap));
  }

  /**
   * The command that reports on this part of the run.
   * @param {string} rest
   * @param {Record<string, string | null>} flags These take the place of its own.
   */
  command(rest, flags = {}) {
    const { run } = this;
    const own = run.filters();
    if (this.range) [own.from, own.to] = [this.from_ns, this.to_ns].map(seconds);
    if (!this.hasAllThreads) own.thread = ranges([...this.threads]) || "none";
    if (!this.hasAllProcesses && run.hasRanks) {
      own.rank = ranges(run.processes.filter((_, at) => this.processes[at]).map((it) => run.numberOf(it))) || "none";
    }
    return `omnitrace report ${run.report.about.folder}${asFlags({ ...own, ...flags })} ${rest}`;
  }
}

/**
 * The whole intervals that cover the time between two texts of seconds.
 * @type {(run: Run, from: string, to: string) => Range | null}
 */
function rangeOf(run, from, to) {
  const { from_ns, step_ns } = run.report.grid;
  const [start, end] = [from, to].map(
    (text) => (Math.round(parseFloat(text.replace(",", ".")) * 1e9) - from_ns) / step_ns,
  );
  const bounds = [Number.isNaN(start) ? 0 : start, Number.isNaN(end) ? run.intervals : end].sort((a, b) => a - b);
  const first = Math.min(Math.max(Math.floor(bounds[0]), 0), run.intervals - 1);
  const last = Math.min(Math.max(Math.ceil(bounds[1]), first + 1), run.intervals);
  return first === 0 && last === run.intervals ? null : [first, last];
}

/**
 * What chooses a range in the address.
 * @type {(run: Run, range: Range) => {from: string, to: string}}
 */
export const choosing = (run, [first, end]) => ({ from: seconds(run.timeOf(first)), to: seconds(run.timeOf(end)) });
