// How the selected threads have spent their time: at work, waiting, or starting and ending MPI.

import { Profile } from "page/model/profile.js";

/** @import { Selection } from "page/model/selection.js" */

/** @typedef {{process: number, thread: number, work: number, wait: number, launch: number, outside: number}} Load */

/** @param {Load} load */
export const spent = ({ work, wait, launch, outside }) => work + wait + launch + outside;

/**
 * Only of a main thread is it known how long it lived outside regions. That is work in a rank, and in the leader of a team.
 * In any other process it may as well be a sleep that no hook sees.
 * @type {(selection: Selection) => Load[]}
 */
export function loads(selection) {
  const { run } = selection;
  const { paths, pathOf } = run.regions;
  const { tracks, about, diagnosis } = run.report;
  /** @type {Map<string, Load>} */
  const all = new Map();
  /** @type {(process: number, thread: number) => Load} */
  const loadOf = (process, thread) => {
    const load = all.get(`${process} ${thread}`) ?? { process, thread, work: 0, wait: 0, launch: 0, outside: 0 };
    all.set(`${process} ${thread}`, load);
    return load;
  };
  /** @type {Load[]} */
  const byTrack = [];
  new Profile(run.regions, selection).eachRow((track, node, _calls, _total, own) => {
    (byTrack[track] ??= loadOf(tracks[track].process, tracks[track].thread))[paths[pathOf[node]].kind] += own;
  });
  const hasAllRegions = about.filter.name === null && about.filter.category === null;
  const hasWindow = selection.range || about.filter.from_ns !== null || about.filter.to_ns !== null;
  run.processes.forEach(({ start_ns, end_ns, gap, threads, rank }, process) => {
    if (!hasAllRegions || !selection.processes[process] || !selection.threads.has(0) || !(0 in threads)) return;
    /** @type {(from: number, to: number) => number} */
    const within = (from, to) => Math.max(0, Math.min(to, selection.to_ns) - Math.max(from, selection.from_ns));
    const lived = within(start_ns, end_ns) - (gap && hasWindow ? within(...gap) : 0);
    const main = loadOf(process, 0);
    const isWorker = rank !== null || (run.processes.length === 1 && diagnosis?.efficiency);
    main[isWorker ? "work" : "outside"] += Math.max(0, lived - spent(main));
  });
  return [...all.values()].sort((a, b) => a.process - b.process || a.thread - b.thread);
}
