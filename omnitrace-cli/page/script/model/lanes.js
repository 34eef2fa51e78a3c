// The lanes of a timeline, and what each holds at a time.

import { grouped } from "page/model/functions.js";

/** @import { Run } from "page/model/run.js" */
/** @import { Range, Selection } from "page/model/selection.js" */
/** @import { Path, Tree } from "page/model/tree.js" */

/**
 * @typedef {object} Lane
 * @property {string} label
 * @property {Tree} tree
 * @property {number[]} tracks Whose time it adds up.
 * @property {number} width How many threads or devices those are.
 * @property {Record<string, number | null>} [choice] What selects it in the address.
 * @property {[number, number]} [life] When its process ran, if the time outside regions is the lane's.
 * @property {[number, number] | null} [gap] What its timeline lacks.
 * @property {Range[]} [holds] When it has the critical path.
 */

/**
 * When the critical path is whose, by process and thread.
 * @param {Run} run
 */
const holdings = ({ report }) =>
  new Map(report.critical_path?.holders.map((it) => [`${it.process} ${it.thread}`, it.intervals]));

/**
 * Who has the critical path in an interval.
 * @type {(run: Run, interval: number) => string[]}
 */
export function holdersAt(run, interval) {
  const holders =
    run.report.critical_path?.holders.filter((it) =>
      it.intervals.some(([first, end]) => first <= interval && interval < end),
    ) ?? [];
  return holders.map(({ process, thread }) =>
    thread === null ? `a GPU of ${run.processes[process].label}` : run.threadLabel(process, thread),
  );
}

/**
 * A lane for each selected thread that has anything in the tree.
 * @type {(tree: Tree, selection: Selection) => Lane[]}
 */
export function threadLanes(tree, selection) {
  const { run } = selection;
  const [rows, held] = [tree.stored.by_track, holdings(run)];
  const isUsed = new Uint8Array(run.report.tracks.length);
  for (let at = 0; at < rows.length; at += 5) isUsed[rows[at]] = 1;
  const tracks = run.report.tracks
    .map((track, at) => ({ ...track, at }))
    .filter(({ at }) => isUsed[at] && selection.tracks[at]);
  return tracks
    .sort((a, b) => a.process - b.process || a.thread - b.thread)
    .map(({ process, thread, at }) => {
      const own = run.processes[process];
      const choice = {
        ranks: run.processes.length > 1 ? run.numberOf(own) : null,
        threads: run.threadNumbers.length > 1 ? thread : null,
      };
      /** @type {Lane} */
      const lane = {
        label: run.threadLabel(process, thread),
        tree,
        tracks: [at],
        width: 1,
        choice,
        gap: own.gap,
        holds: held.get(`${process} ${thread}`),
      };
      return thread === 0 && tree === run.regions ? { ...lane, life: [own.start_ns, own.end_ns] } : lane;
    });
}

/** @type {(selection: Selection) => Lane[]} */
export function deviceLanes({ run, tracks: isSelected }) {
  const tracks = run.report.tracks
    .map((track, at) => ({ ...track, at }))
    .filter((it) => it.device !== null && isSelected[it.at]);
  const [held, devices] = [holdings(run), run.processes.map(() => new Set())];
  for (const { process, device } of run.report.tracks) if (device !== null) devices[process].add(device);
  return grouped(tracks, (track) => `${track.process} ${track.device}`).map((own) => {
    const { process, device } = own[0];
    const label = run.deviceLabel(process, device ?? 0);
    // The path does not say on which of a process's devices it is.
    const isOnly = devices[process].size === 1;
    const holds = isOnly ? held.get(`${process} null`) : undefined;
    return { label, tree: run.work, tracks: own.map((it) => it.at), width: 1, gap: run.processes[process].gap, holds };
  });
}

/**
 * One lane for all that is selected in a tree.
 * @type {(tree: Tree, selection: Selection) => Lane}
 */
export function jointLane(tree, selection) {
  const lanes = tree === selection.run.work ? deviceLanes(selection) : threadLanes(tree, selection);
  const gap = lanes.find((lane) => lane.gap)?.gap;
  return {
    label: "All that is selected",
    tree,
    tracks: lanes.flatMap((lane) => lane.tracks),
    width: lanes.length,
    gap,
  };
}

/** @type {(run: Run) => Lane[]} */
export const pathLanes = ({ path, processes }) =>
  path ? [{ label: "Critical path", tree: path, tracks: [0], width: 1, gap: processes.find((it) => it.gap)?.gap }] : [];

/**
 * Goes through the cells of some lanes of one tree within a range.
 * @type {(lanes: Lane[], range: Range, visit: (lane: number, node: number, interval: number, ns: number) => void) => void}
 */
export function eachCell(lanes, [first, end], visit) {
  const cells = lanes[0]?.tree.stored.cells ?? [];
  const laneOf = new Int32Array((cells.at(-6) ?? 0) + 1).fill(-1);
  lanes.forEach((lane, at) => lane.tracks.forEach((track) => (laneOf[track] = at)));
  for (let at = 0; at < cells.length; at += 6) {
    const interval = cells[at + 2];
    if (laneOf[cells[at]] >= 0 && interval >= first && interval < end)
      visit(laneOf[cells[at]], cells[at + 1], interval, cells[at + 3]);
  }
}

/**
 * The names that have a lane's time in a range, the longest first.
 * @type {(lane: Lane, range: Range) => {path: Path, node: number, ns: number}[]}
 */
export function contents(lane, range) {
  const { paths, pathOf } = lane.tree;
  const byNode = new Float64Array(pathOf.length);
  eachCell([lane], range, (_lane, node, _interval, ns) => (byNode[node] += ns));
  const found = [...byNode.keys()]
    .filter((node) => byNode[node] > 0)
    .map((node) => ({ path: paths[pathOf[node]], node, ns: byNode[node] }));
  const sums = grouped(found, (it) => it.path.owner).map((own) => ({
    ...own[0],
    ns: own.reduce((sum, it) => sum + it.ns, 0),
  }));
  return sums.sort((a, b) => b.ns - a.ns);
}
