// Who sends how much to whom: a matrix with a row for each sender, and the largest pairs.

import { h } from "page/dom.js";
import { bytes, count, counted } from "page/format.js";
import { card, hint } from "page/widgets/parts.js";
import { table } from "page/widgets/table.js";
import { hideTip, readout, showTip } from "page/widgets/tooltip.js";

/** @import { Pair } from "page/data.js" */
/** @import { Selection } from "page/model/selection.js" */

/** A side of the matrix has at most so many cells. */
const MOST_CELLS = 128;

/** @type {(first: number, size: number) => string} */
const ranksFrom = (first, size) => (size === 1 ? `rank ${first}` : `ranks ${first}-${first + size - 1}`);

/** @type {(pairs: Pair[], block: number, ranks: number) => HTMLElement} */
function matrix(pairs, block, ranks) {
  const size = block * Math.ceil(ranks / block / MOST_CELLS);
  const side = Math.ceil(ranks / size);
  const [sent, messages] = [new Float64Array(side * side), new Float64Array(side * side)];
  for (const [from, to, number, amount] of pairs) {
    const at = Math.floor(from / size) * side + Math.floor(to / size);
    sent[at] += amount;
    messages[at] += number;
  }
  const most = sent.reduce((a, b) => Math.max(a, b));
  /** @param {PointerEvent} event */
  const read = (event) => {
    const [from, to] = [event.offsetY / canvas.clientHeight, event.offsetX / canvas.clientWidth].map((part) =>
      Math.min(Math.max(Math.floor(part * side), 0), side - 1),
    );
    const at = from * side + to;
    showTip(
      event,
      readout(`From ${ranksFrom(from * size, size)} to ${ranksFrom(to * size, size)}`, [
        [counted(messages[at], "message"), bytes(sent[at])],
      ]),
    );
  };
  const label = "The bytes that each rank sent to each other. The table below it has the figures";
  const canvas = h("canvas", {
    width: side,
    height: side,
    role: "img",
    "aria-label": label,
    onpointermove: read,
    onpointerleave: hideTip,
  });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const image = pen.createImageData(side, side);
  messages.forEach(
    (number, at) => number > 0 && image.data.set([66, 126, 224, 50 + (205 * sent[at]) / (most || 1)], 4 * at),
  );
  pen.putImageData(image, 0, 0);
  const numbers = side <= 16 && size === 1 ? [...Array(side).keys()] : [0, ranks - 1];
  const axis = (/** @type {string} */ name) =>
    h(
      "div",
      { class: `${name} ${numbers.length === side ? "each" : ""}` },
      numbers.map((it) => h("span", {}, String(it))),
    );
  return h(
    "div",
    {},
    h("div", { class: "matrix" }, axis("receivers"), axis("senders"), canvas),
    hint(`Senders go down, and receivers across. The strongest colour is ${bytes(most)}.`),
  );
}

/** @param {Selection} selection */
export function traffic({ run, processes, range, hasAllThreads }) {
  const { block, pairs: all } = run.report.traffic ?? { block: 1, pairs: [] };
  const selected = new Set(
    run.processes.filter((_, at) => processes[at]).map(({ rank }) => Math.floor((rank ?? -1) / block)),
  );
  const pairs = all.filter(([from, to]) => selected.has(from / block) || selected.has(to / block));
  if (pairs.length === 0) return null;
  const [messages, sent] = [2, 3].map((at) => pairs.reduce((sum, pair) => sum + pair[at], 0));
  const about = [
    `${bytes(sent)} in ${counted(messages, "message")}, without collective operations. `,
    (range || !hasAllThreads) && "These are of the whole time and of all threads. ",
    run.processes.some((process) => process.gap) && "Only the part of the timeline that was kept counts.",
  ];
  return card("traffic", "Who talks to whom", about, [
    matrix(pairs, block, all.reduce((most, [from, to]) => Math.max(most, from, to), 0) + block),
    table({
      id: "pairs",
      label: "Messages between ranks",
      rows: pairs,
      sort: "Bytes",
      most: 10,
      columns: [
        {
          title: "Pair",
          value: ([from, to]) => from * 2 ** 24 + to,
          cell: ([from, to]) => `${ranksFrom(from, block)} to ${ranksFrom(to, block)}`,
        },
        {
          title: "Bytes",
          value: (pair) => pair[3],
          format: bytes,
          whole: pairs.reduce((most, pair) => Math.max(most, pair[3]), 0),
        },
        { title: "Messages", value: (pair) => pair[2], format: count },
      ],
    }),
  ]);
}
