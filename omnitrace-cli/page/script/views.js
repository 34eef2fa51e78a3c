// The views of a report, in the order of their tabs. A new one is a file in `views` and a line here.

export const VIEWS = [
  await import("page/views/summary.js"),
  await import("page/views/causal.js"),
  await import("page/views/timeline.js"),
  await import("page/views/flame.js"),
  await import("page/views/top-down.js"),
  await import("page/views/bottom-up.js"),
  await import("page/views/functions.js"),
  await import("page/views/function.js"),
  await import("page/views/lines.js"),
  await import("page/views/ranks.js"),
  await import("page/views/gpus.js"),
].map((module) => module.view);
