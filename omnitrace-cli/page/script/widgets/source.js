// A function's source, with the sampled time on each line.

import { h, length } from "page/dom.js";
import { grouped } from "page/model/functions.js";
import { hint } from "page/widgets/parts.js";

/** @import { SourceFile } from "page/data.js" */
/** @import { Content } from "page/dom.js" */
/** @import { Line } from "page/model/functions.js" */

/** So many lines are shown on each side of one that has time. */
const CONTEXT = 4;

/** @type {(lines: Line[], files: SourceFile[], format: (ns: number) => string) => Content} */
export function annotatedSource(lines, files, format) {
  const most = Math.max(...lines.map((line) => line.total));
  return grouped(lines, (line) => String(line.file)).map((own) => {
    const [file, sampled] = [files[own[0].file], new Map(own.map((line) => [line.line, line]))];
    const around = own.flatMap(({ line }) => Array.from({ length: 2 * CONTEXT + 1 }, (_, at) => line - CONTEXT + at));
    const numbers = [...new Set(around)].filter((it) => it in file.lines || sampled.has(it)).sort((a, b) => a - b);
    const rows = numbers.map((number, at) => {
      const line = sampled.get(number);
      const style = { "--part": length(line?.total ?? 0, most) };
      return h(
        "tr",
        { class: at > 0 && numbers[at - 1] < number - 1 && "jump" },
        h("td", { class: "filled", style }, line && format(line.total)),
        h("td", {}, line && line.own > 0 && format(line.own)),
        h("td", { class: "number" }, String(number)),
        h("td", { class: "text" }, h("code", {}, file.lines[number])),
      );
    });
    const head = h(
      "tr",
      {},
      ["Total", "Self", "Line", "Source"].map((title) => h("th", { scope: "col" }, title)),
    );
    return [
      hint(h("code", {}, file.path), file.error && ` could not be read when the page was written: ${file.error}`),
      h(
        "table",
        { class: "source", "aria-label": `Source of ${file.path}` },
        h("thead", {}, head),
        h("tbody", {}, rows),
      ),
    ];
  });
}
