// The top of every page.

import { h } from "page/dom.js";

/** @import { Child } from "page/dom.js" */

function switchTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
}

/** @type {(title: string, facts: string[], tabs?: Child) => HTMLElement} */
export function masthead(title, facts, tabs) {
  const theme = h("button", {
    class: "theme",
    title: "Light or dark",
    "aria-label": "Switch between light and dark",
    onclick: switchTheme,
  });
  const line = h(
    "ul",
    { class: "facts" },
    facts.filter(Boolean).map((fact) => h("li", {}, fact)),
  );
  const brand = h("span", { class: "brand" }, "omnitrace");
  return h("header", {}, h("div", { class: "title" }, h("h1", {}, title), line, brand, theme), tabs);
}
