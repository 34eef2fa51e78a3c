// The page of one run: its heading, its tabs, and the view that the address names.

import { chosen, follow, href, remember } from "page/address.js";
import { h, redraw } from "page/dom.js";
import { counted, duration } from "page/format.js";
import { Run } from "page/model/run.js";
import { asFlags } from "page/model/selection.js";
import { Page } from "page/page.js";
import { VIEWS } from "page/views.js";
import { controls, remarks, strip } from "page/widgets/controls.js";
import { masthead } from "page/widgets/masthead.js";
import { searchBox } from "page/widgets/search.js";
import { hideTip } from "page/widgets/tooltip.js";

/** @import { Report } from "page/data.js" */
/** @import { View } from "page/page.js" */

/** @param {Run} run */
function facts({ report, processes, hasRanks, elapsed_ns }) {
  const { about } = report;
  const threads = processes.reduce(
    (sum, it) => sum + (about.filter.threads ? Object.keys(it.threads).length : it.thread_count),
    0,
  );
  return [
    duration(elapsed_ns),
    processes.length === 1
      ? processes[0].label
      : counted(processes.length, "process", hasRanks ? "ranks" : "processes"),
    counted(threads, "thread"),
    about.hosts > 1 ? counted(about.hosts, "host") : processes[0].host,
    about.started,
  ];
}

/** @param {Run} run */
function filterNotice(run) {
  const flags = asFlags(run.filters()).trim();
  const text = [
    "This page has only a part of the run: it was written with ",
    h("code", {}, flags),
    ". Every figure is of that part.",
  ];
  return flags && h("p", { class: "notice", id: "filter" }, text);
}

/** @param {Report} report */
export function showReport(report) {
  const run = new Run(report);
  const views = VIEWS.filter((view) => view.isOffered?.(run) ?? true);
  const titleOf = (/** @type {View} */ { title }) => (typeof title === "string" ? title : title(run));
  const tabs = views.filter((view) => !view.below).map((view) => ({ view, link: h("a", {}, titleOf(view)) }));
  const [choices, above, content, search] = [
    h("div", { class: "choices" }),
    h("div"),
    h("div", { id: "view" }),
    searchBox(),
  ];
  const bar = h("div", { class: "controls" }, choices, search.element);
  const main = h("main", { tabindex: -1 }, filterNotice(run), bar, above, content);
  const nav = h(
    "nav",
    { "aria-label": "Views" },
    tabs.map((tab) => tab.link),
  );
  document.body.append(masthead(report.about.program, facts(run), nav), main);

  const { opens } = report.about;
  if (!location.hash && opens.search) remember({ q: opens.search });
  let shown = "";
  follow(() => {
    const view = views.find((it) => it.id === (chosen("view") || opens.view)) ?? views[0];
    const page = new Page(run, view);
    hideTip();
    document.title = `${report.about.program}: ${titleOf(view)} · omnitrace`;
    for (const { view: own, link } of tabs) {
      link.href = href({ view: own.id });
      link.setAttribute("aria-current", own.id === (view.below ?? view.id) ? "page" : "false");
    }
    bar.hidden = view.controls.length === 0;
    search.show(view.controls.includes("search"));
    redraw(choices, controls(page, view));
    redraw(above, view.controls.includes("strip") && strip(page), remarks(page, view));
    redraw(content, view.draw(page));
    const place = `${view.id} ${chosen("name")}`;
    if (shown && shown !== place) scrollTo(0, 0);
    shown = place;
  });
}
