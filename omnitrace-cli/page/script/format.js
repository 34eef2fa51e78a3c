// Numbers as text. Times and sizes are spelled as the command spells them.

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const PRECISE = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });

/** @typedef {[size: number, name: string][]} Units */
/** @type {Units} */
const TIMES = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "us"],
  [1, "ns"],
];
/** @type {Units} */
const SIZES = [
  [1e12, "TB"],
  [1e9, "GB"],
  [1e6, "MB"],
  [1e3, "kB"],
  [1, "B"],
];

/** @type {(value: number, units: Units) => [number, string]} */
const unitOf = (value, units) => units.find(([size]) => Math.abs(value) >= size) ?? units[units.length - 1];

/** @type {(value: number, units: Units) => string} */
function scaled(value, units) {
  const [size, name] = unitOf(value, units);
  return `${(value / size).toFixed(size === 1 ? 0 : 2)} ${name}`;
}

/** @param {number} ns */
export const duration = (ns) => scaled(ns, TIMES);

/** @param {number} value */
export const bytes = (value) => scaled(value, SIZES);

/** @param {number} value */
export const count = (value) => WHOLE.format(value);

/** @type {(value: number, one: string, many?: string) => string} */
export const counted = (value, one, many = `${one}s`) => `${count(value)} ${value === 1 ? one : many}`;

/**
 * A value in any unit. However small it is, it keeps its digits.
 * @type {(value: number, unit: string) => string}
 */
export function amount(value, unit) {
  if (unit === "ns" || unit === "B") return unit === "ns" ? duration(value) : bytes(value);
  const size = Math.abs(value);
  const isExtreme = size >= 1e15 || (size > 0 && size < 1e-6);
  return `${isExtreme ? value.toExponential(2) : (size >= 1000 ? WHOLE : PRECISE).format(value)} ${unit}`.trim();
}

/** @type {(part: number, whole?: number, digits?: number) => string} */
export const percent = (part, whole = 1, digits = 1) => `${(whole > 0 ? (100 * part) / whole : 0).toFixed(digits)}%`;

/**
 * A moment as `--from` and `--to` take it.
 * @param {number} ns
 */
export const seconds = (ns) => (ns / 1e9).toFixed(9).replace(/\.?0+$/, "");

/**
 * A moment on an axis that ends at `last`, with the digits that tell moments `step` apart.
 * @type {(ns: number, step: number, last: number) => string}
 */
export function moment(ns, step, last) {
  const [size, name] = unitOf(last, TIMES);
  return `${(ns / size).toFixed(Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9)))} ${name}`;
}

/** @param {string} text */
export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/**
 * Numbers as `--rank` takes them, such as 0,4-7.
 * @param {number[]} numbers
 */
export function ranges(numbers) {
  /** @type {[number, number][]} */
  const runs = [];
  for (const number of [...new Set(numbers)].sort((a, b) => a - b)) {
    const last = runs.at(-1);
    if (last?.[1] === number - 1) last[1] = number;
    else runs.push([number, number]);
  }
  return runs.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(",");
}

/**
 * The reverse: a test for those numbers, or null if the text is no such list.
 * @param {string} text
 * @returns {((number: number) => boolean) | null}
 */
export function parseRanges(text) {
  const items = text
    .replace(/\s*[-–]\s*/g, "-")
    .split(/[\s,;]+/)
    .filter(Boolean);
  const runs = items.map((item) => item.split("-").map(Number)).map(([first, last = first]) => [first, last]);
  const isList = items.length > 0 && items.every((item, at) => /^\d+(-\d+)?$/.test(item) && runs[at][0] <= runs[at][1]);
  return isList ? (number) => runs.some(([first, last]) => first <= number && number <= last) : null;
}
