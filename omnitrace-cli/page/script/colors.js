// Work has cool colours and waiting warm ones. All of them carry dark text, and stand out on a light page and a dark one.

/** @import { Kind } from "page/data.js" */

/** @type {Record<Kind, string[]>} */
export const PALETTES = {
  work: ["#74a7f2", "#5ccbb0", "#b39df0", "#a3d277", "#6fcbe8", "#dba0dd", "#8f9fe0", "#7fbf96", "#b7cdf7"],
  wait: ["#f5a25d", "#f08a84", "#edc85a", "#d9a384"],
  launch: ["#b4b9c4", "#cdc6bb"],
};

/** Beside GPUs, the work of the threads leaves the purples to the kernels. */
export const HOST_PALETTE = [0, 1, 3, 4, 7, 8].map((at) => PALETTES.work[at]);
export const DEVICE_PALETTE = ["#b39df0", "#e59ad8", "#d6c6fa", "#9a8ae6", "#f0c2e6", "#c48be0"];

/** For all the names that have no colour of their own in a lane. */
export const OTHER = { work: "#9fb4cf", wait: "#e6c3a5", launch: "#c2c5cc" };
export const OUTSIDE = "#8797b133";

/**
 * A name's colour where it has no place in a ranking.
 * @type {(name: string, palette: string[]) => string}
 */
export function hashedColor(name, palette) {
  let hash = 7;
  for (let at = 0; at < name.length; at++) hash = (hash * 31 + name.charCodeAt(at)) % 65521;
  return palette[hash % palette.length];
}

/** @param {string} color */
export const channels = (color) => [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));
