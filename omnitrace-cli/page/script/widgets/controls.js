// What stands above a view: the choice of the tree, of ranks and threads, and of a range of time.

import { chosen, go } from "page/address.js";
import { h } from "page/dom.js";
import { parseRanges, ranges, seconds } from "page/format.js";
import { jointLane } from "page/model/lanes.js";
import { EVERYTHING } from "page/model/selection.js";
import { Chart } from "page/widgets/chart.js";
import { laneRows } from "page/widgets/lanes.js";
import { action } from "page/widgets/parts.js";

/** @import { Content } from "page/dom.js" */
/** @import { Page, View } from "page/page.js" */

/** More ranks or threads are typed. */
const MOST_BUTTONS = 8;

const SMALLER = "(smaller paths)";

const ABOUT = {
  regions: "The regions that the program and the hooks have marked, timed exactly",
  samples: "Stack samples, from which the time in each function is estimated",
  work: "Time on the GPUs, below the regions that launched the work",
  path: "",
};

/** @type {(label: string, ...content: Content[]) => HTMLElement} */
const group = (label, ...content) =>
  h("div", { class: "choice", role: "group", "aria-label": label }, h("span", { class: "hint" }, label), ...content);

/** @type {(key: string, text: string, isOn: boolean, onclick: (event: MouseEvent) => void, title?: string) => HTMLElement} */
const toggle = (key, text, isOn, onclick, title) =>
  h("button", { "data-key": `${key} ${text}`, "aria-pressed": String(isOn), title, onclick }, text);

/** @type {(key: string, label: string, value: string, placeholder: string) => HTMLElement} */
function field(key, label, value, placeholder) {
  // By then the focus has moved on, and can be kept.
  const onchange = () => setTimeout(() => go({ [key]: input.value.trim() }));
  const input = h("input", { id: key, "data-key": key, "aria-label": label, value, placeholder, onchange });
  return input;
}

/** @type {(key: string, label: string, numbers: number[], titleOf: (number: number) => string) => Content} */
function numberChoice(key, label, numbers, titleOf) {
  const wants = parseRanges(chosen(key));
  if (numbers.length < 2 && !wants) return null;
  if (numbers.length > MOST_BUTTONS) {
    return group(label, field(key, label, chosen(key), `all, or ${numbers[0]},${numbers[4]}-${numbers[7]}`));
  }
  const on = numbers.filter((number) => wants?.(number));
  const button = (/** @type {number} */ number) => {
    /** @param {MouseEvent} event */
    const choose = ({ shiftKey, ctrlKey, metaKey }) => {
      const others = shiftKey || ctrlKey || metaKey ? on.filter((it) => it !== number) : [];
      const isDropped = on.includes(number) && others.length === on.length - 1;
      go({ [key]: ranges(isDropped ? others : [...others, number]) });
    };
    return toggle(
      key,
      String(number),
      on.includes(number),
      choose,
      `${titleOf(number)}. With Shift, add it to the others`,
    );
  };
  return group(
    label,
    h(
      "div",
      { class: "segments", id: key },
      toggle(key, "All", !wants, () => go({ [key]: null })),
      numbers.map(button),
    ),
  );
}

/** @type {(page: Page, view: View) => Content} */
export function controls({ run, tree, selection }, view) {
  const sources = run.sources.map((it) =>
    toggle("source", it.wording.title, it === tree, () => go({ source: it.id, zoom: null, open: null }), ABOUT[it.id]),
  );
  const source =
    view.controls.includes("source") &&
    h("div", { class: "segments", id: "source", role: "group", "aria-label": "What is shown" }, sources);
  if (!view.controls.includes("selection")) return source;
  const numbers = [...new Set(run.processes.map((process) => run.numberOf(process)))];
  const processOf = (/** @type {number} */ number) => run.processes.find((it) => run.numberOf(it) === number);
  const nameOf = (/** @type {number} */ number) => run.processes.find((it) => number in it.threads)?.threads[number];
  const [from, to] = [selection.from_ns, selection.to_ns].map(seconds);
  return [
    run.sources.length > 0 && source,
    numberChoice(
      "ranks",
      run.hasRanks ? "Ranks" : "Processes",
      numbers,
      (it) => `${processOf(it)?.label}: ${processOf(it)?.program} on ${processOf(it)?.host}`,
    ),
    numberChoice("threads", "Threads", run.threadNumbers, (it) => nameOf(it) || `Thread ${it}`),
    group(
      "Seconds",
      field("from", "From, in seconds", selection.range ? from : "", from),
      h("span", { class: "hint" }, "to"),
      field("to", "To, in seconds", selection.range ? to : "", (selection.to_ns / 1e9).toPrecision(3)),
    ),
    !selection.isWhole && action("Select everything", EVERYTHING),
  ];
}

/**
 * The selected threads over time, in which a range can be dragged.
 * @param {Page} page
 */
export function strip({ run, tree, selection }) {
  const [chart, lane] = [new Chart(selection, [0, run.intervals]), jointLane(tree, selection)];
  return lane.tracks.length > 0 && !tree.isTimeless && chart.draw("strip", laneRows(chart, [lane]));
}

/**
 * What the reader must know to read the figures right.
 * @type {(page: Page, view: View) => Content}
 */
export function remarks(page, view) {
  const { run, tree, selection } = page;
  if (!view.controls.includes("selection")) return null;
  const unread = ["ranks", "threads"].filter(
    (key) => chosen(key) && chosen(key).toLowerCase() !== "all" && !parseRanges(chosen(key)),
  );
  const warnings = [
    ...unread.map((key) => `“${chosen(key)}” is no list of ${key}, so all are shown. Write numbers such as 0,4-7.`),
    selection.isCut() && "This range reaches into a time that the timeline has not kept, so its figures are too small.",
  ];
  const isSampled = view.controls.includes("source") && tree === run.samples && run.sources.includes(tree);
  const estimate = tree.isTimeless
    ? "each figure counts a counter's overflows"
    : "times are estimates, and counts are samples and not calls";
  const isAsync =
    view.controls.includes("search") && tree === run.regions && run.report.functions.some((it) => it.is_async);
  const lacks = view.controls.includes("search") && tree.byName.get(SMALLER)?.some((path) => page.profile.has(path));
  return [
    warnings.map((text) => text && h("p", { class: "notice warning", role: "alert" }, text)),
    isSampled && h("p", { class: "hint remark", id: "sampled" }, `These are stack samples: ${estimate}.`),
    isAsync &&
      h(
        "p",
        { class: "hint remark" },
        "An async function has the time in its polls. Its percentiles are of its whole life.",
      ),
    lacks &&
      h(
        "p",
        { class: "hint remark" },
        h("code", {}, SMALLER),
        " stands for what this page leaves out. The summary says how much that is.",
      ),
  ];
}
