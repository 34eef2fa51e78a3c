// All that the reader has chosen stands in the address after `#`, so a link restores it and Back undoes it.

/** @typedef {Record<string, string | number | null>} Changes A null or an empty text removes a key. */

/** The keys that hold in every view. All others are dropped on the way to another. */
const LASTING = ["source", "ranks", "threads", "from", "to", "q"];

/** @type {() => void} */
let listener = () => {};

const current = () => new URLSearchParams(location.hash.slice(1));

/** @param {string} key */
export const chosen = (key) => current().get(key) ?? "";

/** @param {Changes} changes */
export function href(changes) {
  const keys = new URLSearchParams([...current()].filter(([key]) => !("view" in changes) || LASTING.includes(key)));
  for (const [key, value] of Object.entries(changes)) {
    if (value === null || value === "") keys.delete(key);
    else keys.set(key, String(value));
  }
  return `#${keys}`;
}

/**
 * Notes what is already on the screen.
 * @param {Changes} changes
 */
export function remember(changes) {
  history.replaceState(null, "", href(changes));
}

/**
 * @param {Changes} changes
 * @param {boolean} isStep Whether Back returns to what was before.
 */
export function go(changes, isStep = true) {
  history[isStep ? "pushState" : "replaceState"](null, "", href(changes));
  listener();
}

/**
 * Draws now, and after each change.
 * @param {() => void} draw
 */
export function follow(draw) {
  listener = draw;
  addEventListener("hashchange", draw);
  draw();
}
