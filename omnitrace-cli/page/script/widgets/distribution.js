// How long a region's calls took, as a histogram. Both its axes are logarithmic, so that a few slow calls can be seen.

import { h, length } from "page/dom.js";
import { count, counted, duration, percent } from "page/format.js";
import { PERCENTILES } from "page/widgets/columns.js";
import { hideTip, readout, showTip } from "page/widgets/tooltip.js";

/** @import { Region } from "page/data.js" */

/** @type {(region: Region, color: string) => HTMLElement} */
export function histogram({ bars, percentiles }, color) {
  const [first, last] = [bars[0][0], bars[bars.length - 1][0]];
  const place = (/** @type {number} */ ns) => Math.log(Math.max(ns, first) / first) / Math.log(last / first);
  const [most, all] = [Math.max(...bars.map((bar) => bar[1])), bars.reduce((sum, bar) => sum + bar[1], 0)];
  const columns = bars.slice(0, -1).map(([ns, calls], at) => {
    const end = bars[at + 1][0];
    const title = `${duration(ns)} to ${duration(end)}`;
    const read = (/** @type {PointerEvent} */ event) =>
      showTip(event, readout(title, [[counted(calls, "call"), percent(calls, all)]]));
    const style = { left: length(place(ns)), width: length(place(end) - place(ns)) };
    const fill = h("i", { style: { height: length(Math.log1p(calls), Math.log1p(most)), background: color } });
    return calls > 0 && h("div", { style, "data-calls": calls, onpointermove: read, onpointerleave: hideTip }, fill);
  });
  const [median, tail] = [0, 2].map((at) => place(percentiles?.[at] ?? first));
  const marks = [median, tail].map(
    (left, at) =>
      (at === 0 || tail - median > 0.08) &&
      h("span", { class: "mark", style: { left: length(left) } }, PERCENTILES[2 * at]),
  );
  const ticks = [0, 1, 2, 3].map((at) => h("span", {}, duration(first * (last / first) ** (at / 3))));
  const label = `A histogram of ${counted(all, "call")}, from ${duration(first)} to ${duration(last)}`;
  return h(
    "div",
    { class: "histogram", role: "img", "aria-label": label },
    h("div", { class: "scale" }, h("span", {}, count(most)), h("span", {}, "0")),
    h("div", { class: "bars" }, columns, marks),
    h("div", { class: "ticks" }, ticks),
  );
}
