"use strict";
const $ = (selector) => document.querySelector(selector);
const data = JSON.parse($("#data").textContent);
const many = data.processes.length > 1;
const MOST_ROWS = 2000;

function add(parent, tag, text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

function amount(value, unit) {
  if (value === null) return "";
  const units = { ns: [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]], B: [[1e9, "GB"], [1e6, "MB"], [1e3, "kB"]] }[unit];
  const [size, name] = (Array.isArray(units) && units.find(([size]) => Math.abs(value) >= size)) || [1, unit];
  return `${(value / size).toLocaleString("en", { maximumFractionDigits: 2 })} ${name}`.trim();
}

function addRow(table, tag, cells) {
  const row = add(table, "tr");
  cells.forEach((cell) => add(row, tag, cell));
  return row;
}

const root = { name: "all", total: 0, children: [], depth: -1 };
for (const node of data.nodes) {
  node.above = node.parent === null ? root : data.nodes[node.parent];
  Object.assign(node, { children: [], depth: node.above.depth + 1 });
  node.above.children.push(node);
  if (node.above === root) root.total += node.total;
}
let zoomed = root;
const matches = (node) => $("#search").value !== "" && node.name.toLowerCase().includes($("#search").value.toLowerCase());

function drawFlame() {
  const flame = $("#flame");
  let deepest = 0;
  const box = (node, left, width) => {
    const element = add(flame, "div", node.name);
    const hue = [...node.name].reduce((hash, letter) => (hash * 31 + letter.codePointAt(0)) % 50, 7);
    Object.assign(element.style, { left: `${left}%`, width: `${width}%`, top: `${20 * (node.depth + 1)}px`, background: `hsl(${hue + 5} 85% 74%)` });
    element.title = `${node.name}\n${amount(node.total, "ns")}, ${amount((100 * node.total) / root.total, "%")}`;
    element.classList.toggle("match", node !== root && matches(node));
    element.onclick = () => zoom(node);
    deepest = Math.max(deepest, node.depth + 2);
  };
  flame.replaceChildren();
  for (let node = zoomed.above; node; node = node.above) box(node, 0, 100);
  for (const pending = [[zoomed, 0]]; pending.length; ) {
    let [node, left] = pending.pop();
    box(node, left, node === zoomed ? 100 : (100 * node.total) / zoomed.total);
    for (const child of node.children) {
      if (child.total > zoomed.total / 2000) pending.push([child, left]);
      left += (100 * child.total) / zoomed.total;
    }
  }
  flame.style.height = `${20 * deepest}px`;
}

function zoom(node) {
  zoomed = node;
  drawFlame();
}

const spread = (title, at) => ({ title, unit: "ns", value: (node) => node.spread[at] });
const columns = [
  { title: data.sampled ? "Function" : "Region", value: (node) => node.name },
  { title: data.sampled ? "Samples" : "Calls", unit: "", value: (node) => node.calls },
  { title: "Total", unit: "ns", value: (node) => node.total },
  { title: "Self", unit: "ns", value: (node) => node.self },
  ...(many ? [spread("Min", 0), spread("Mean", 1), spread("Max", 2)] : [spread("Elapsed", 2)]),
  ...(many ? [{ title: "Slowest", value: (node) => data.processes[node.slowest].label }] : []),
  ...data.metrics.map(({ name, unit }, at) => ({ title: name, unit, value: (node) => node.metrics[at] })),
];
let sorted = { column: columns[2], sign: -1 };

function drawTree() {
  const table = $("#tree");
  table.replaceChildren();
  [...addRow(table, "th", columns.map((column) => column.title)).children].forEach((title, at) => {
    const column = columns[at];
    if (column === sorted.column) title.setAttribute("aria-sort", sorted.sign < 0 ? "descending" : "ascending");
    title.onclick = () => {
      sorted = { column, sign: column === sorted.column ? -sorted.sign : "unit" in column ? -1 : 1 };
      drawTree();
    };
  });
  const { value } = sorted.column;
  const lastFirst = (node) => [...node.children].sort((a, b) => sorted.sign * ((value(b) > value(a)) - (value(b) < value(a))));
  const pending = lastFirst(root);
  while (pending.length && table.children.length <= MOST_ROWS) {
    const node = pending.pop();
    if (node.hidden) continue;
    const row = addRow(table, "td", columns.map((it) => ("unit" in it ? amount(it.value(node), it.unit) : it.value(node))));
    const name = row.firstChild;
    row.classList.toggle("match", matches(node));
    Object.assign(name, { title: node.name }).style.paddingLeft = `${8 + 14 * Math.min(node.depth, 24)}px`;
    name.append(node.incomplete ? " (incomplete)" : "", node.folded ? " …" : "");
    if (node.children.length) {
      name.className = "parent";
      name.onclick = () => ((node.folded = !node.folded), drawTree());
    }
    if (!node.folded) lastFirst(node).forEach((child) => pending.push(child));
  }
  if (pending.length) addRow(table, "td", ["More rows follow: search or fold to see them."]);
}

function search() {
  let matched = 0;
  for (const node of data.nodes) {
    node.inMatch = node.above.inMatch || matches(node);
    node.hidden = $("#search").value !== "" && !node.inMatch;
    if (node.inMatch && !node.above.inMatch) matched += node.total;
  }
  for (const node of [...data.nodes].reverse()) node.above.hidden &&= node.hidden;
  $("#matched").textContent = $("#search").value && `${amount((100 * matched) / root.total, "%")} matches`;
  drawFlame();
  drawTree();
}

function drawLoads(section, what, loads) {
  if (!loads.length) return;
  const [table, most, mean] = [$(`${section} table`), loads[0][2], loads.reduce((sum, load) => sum + load[2], 0) / loads.length];
  const above = (useful) => amount(100 * (useful / mean - 1) || 0, "%");
  $(`${section} p`).textContent = `The busiest works for ${above(most)} longer than the mean. Time in MPI and in waits is no work.`;
  addRow(table, "th", [what, "Host", "Useful", "Against the mean", "The rest", ""]);
  for (const [label, host, useful] of loads.slice(0, MOST_ROWS)) {
    const rest = Math.max(0, data.verdict.runtime - useful);
    const bar = addRow(table, "td", [label, host, amount(useful, "ns"), above(useful), amount(rest, "ns"), ""]).lastChild;
    bar.className = "bar";
    add(bar, "div").style.width = `${(100 * useful) / most}%`;
  }
  if (loads.length > MOST_ROWS) addRow(table, "td", [`${loads.length - MOST_ROWS} more are less busy.`]);
  $(section).hidden = false;
}

function drawTable({ title, head, rows, left_out }) {
  const section = add($("#tables"), "section");
  add(section, "h2", title);
  const table = add(section, "table");
  const nameFirst = (cells) => [cells.at(-1), ...cells.slice(0, -1)];
  addRow(table, "th", nameFirst(head));
  rows.forEach((row) => addRow(table, "td", nameFirst(row)));
  if (left_out) addRow(table, "td", [`and ${left_out} more`]);
}

function drawPlot({ name, unit, points }) {
  const figure = add($("#plots div"), "figure");
  const [times, values] = [0, 1].map((at) => points.map((point) => point[at]));
  const [low, high, first, last] = [Math.min(...values), Math.max(...values), Math.min(...times), Math.max(...times)];
  const make = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const [svg, line] = [make("svg"), make("polyline")];
  const y = (value) => (high > low ? 95 - (90 * (value - low)) / (high - low) : 50);
  const places = last > first ? points.map(([ns, value]) => [(100 * (ns - first)) / (last - first), y(value)]) : [[0, 50], [100, 50]];
  line.setAttribute("points", places.join(" "));
  svg.setAttribute("viewBox", "0 0 100 100");
  svg.setAttribute("preserveAspectRatio", "none");
  add(figure, "figcaption", name);
  figure.appendChild(svg).append(line);
  add(figure, "p", `${amount(low, unit)} to ${amount(high, unit)}, over ${amount(last - first, "ns")}`).className = "hint";
}

document.title = $("h1").textContent = data.heading;
data.overhead.forEach((line) => add($("#overhead"), "div", line));
data.warnings.forEach((line) => add($("#warnings"), "p", line));
$("#search").oninput = search;
$("#reset").onclick = () => zoom(root);
search();
$("#efficiency").textContent = data.verdict.efficiency;
data.verdict.findings.forEach((line) => add($("#findings ol"), "li", line));
drawLoads("#ranks", "Process", data.verdict.ranks);
drawLoads("#threads", "Thread", data.verdict.threads);
data.verdict.tables.forEach(drawTable);
addRow($("#kernels table"), "th", ["Kernel", "Count", "Total", "Mean", "Max"]);
for (const [name, count, ...times] of data.kernels) addRow($("#kernels table"), "td", [name, count, ...times.map((ns) => amount(ns, "ns"))]);
data.plots.forEach(drawPlot);
[$("#findings").hidden, $("#kernels").hidden, $("#plots").hidden] = [!data.verdict.findings.length, !data.kernels.length, !data.plots.length];
