// What to fix, with links to the views that hold the evidence.

import { h, length, prose } from "page/dom.js";
import { capitalized, duration, percent } from "page/format.js";
import { EVERYTHING } from "page/model/selection.js";
import { action, card, command } from "page/widgets/parts.js";

/** @import { Finding } from "page/data.js" */
/** @import { Run } from "page/model/run.js" */

/** The kinds whose evidence is in the view of the GPUs. */
const ON_GPUS = ["gpu_starved", "gpu_sync", "launch_bound"];
/** Those in that of the ranks and threads. */
const ON_LOADS = ["imbalance", "late_sender", "late_receiver", "serial", "lock", "shared_core"];

/** @type {(run: Run, finding: Finding) => (HTMLElement | false | undefined)[]} */
function links(run, { kind, region, rank, thread, more }) {
  const trees = more === "samples" ? [run.samples, run.regions] : [run.regions, run.work, run.samples];
  const tree = trees.find((it) => it.byName.has(region));
  const fresh = { ...EVERYTHING, q: null, source: tree?.id ?? null };
  const ranks = run.hasRanks ? rank : null;
  const whose = [thread !== null && `thread ${thread}`, ranks !== null && `rank ${ranks}`].filter(Boolean).join(" of ");
  const workers = run.processes.length > 1 ? "ranks" : run.threadNumbers.length > 1 && "threads";
  return [
    tree &&
      action(more === "latency" ? "See its calls" : "See it in detail", { view: "function", ...fresh, name: region }),
    ON_GPUS.includes(kind) && action("See the GPUs' idle time", { view: "gpus", ...fresh }),
    ON_LOADS.includes(kind) && workers && action(`Compare the ${workers}`, { view: "ranks", ...fresh }),
    tree &&
      action(whose ? `Flame graph of ${whose}` : "Flame graph", {
        view: "flame",
        ...fresh,
        ranks,
        threads: thread,
        q: region,
      }),
    action("Timeline", { view: "timeline", ...fresh }),
  ];
}

/** @param {Run} run */
export function findings(run) {
  const { diagnosis, about } = run.report;
  if (!diagnosis) {
    const text = "Findings are about a whole run, and this page has none.";
    return card("findings", "What to fix", text, command("This lists them", `omnitrace explain ${about.folder}`));
  }
  const { elapsed_ns, held_up, longest, hot_line } = diagnosis;
  const items = diagnosis.findings.map((finding) => {
    const share = Math.min(finding.saving_ns / Math.max(elapsed_ns, 1), 1);
    const saving = h(
      "div",
      { class: "saving" },
      h("b", {}, percent(finding.saving_ns, elapsed_ns, 0)),
      h("span", { class: "bar" }, h("i", { style: { width: length(share) } })),
      h("span", { class: "hint" }, finding.kind.replaceAll("_", " ")),
    );
    return h(
      "li",
      {},
      saving,
      h(
        "div",
        {},
        h("h3", {}, prose(finding.text)),
        h(
          "p",
          {},
          "The run would take ",
          h("b", {}, duration(finding.saving_ns)),
          " less if ",
          prose(finding.fix),
          ".",
        ),
        h(
          "ul",
          { class: "hint" },
          finding.evidence.map((line) => h("li", {}, prose(capitalized(line)))),
        ),
        h("div", { class: "actions" }, links(run, finding)),
      ),
    );
  });
  const allClear =
    items.length + held_up.length === 0 &&
    h(
      "div",
      { class: "all-clear" },
      h("h3", {}, "Nothing in this recording shows a fault that costs 5% of the run."),
      longest &&
        h(
          "p",
          {},
          prose(`The longest work on the critical path is ${longest[0]}, with ${duration(longest[1])}.`),
          hot_line && prose(` In it, ${hot_line}.`),
        ),
    );
  return card(
    "findings",
    "What to fix",
    items.length > 1 && "The most valuable comes first.",
    held_up.map((text) => h("p", { class: "notice warning" }, prose(text))),
    items.length > 0 && h("ol", { class: "findings" }, items),
    allClear,
  );
}
