// The box that searches names. It stays on the page while the view below it is drawn anew.

import { chosen, go } from "page/address.js";
import { h } from "page/dom.js";

export function searchBox() {
  const element = h("input", {
    type: "search",
    id: "search",
    placeholder: "Search names  ( / )",
    "aria-label": "Search names",
    spellcheck: "false",
  });
  element.addEventListener("input", () => go({ q: element.value }, false));
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || element.hidden || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    element.select();
  });
  /** @param {boolean} isShown */
  const show = (isShown) => {
    element.hidden = !isShown;
    if (element.value !== chosen("q")) element.value = chosen("q");
  };
  return { element, show };
}
