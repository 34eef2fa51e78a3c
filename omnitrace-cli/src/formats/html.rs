//! One page that works offline. The figures go in as JSON, and the script makes only text nodes of them.

use std::io::{Result, Write};

use omnitrace_analysis::merged::Merged;
use omnitrace_analysis::plots::Plot;
use omnitrace_report::Escaped;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

/// A browser stays quick with this many paths. The longest are kept.
pub const MOST_PATHS: usize = 20_000;
const MOST_KERNELS: usize = 30;
/// The counters of this many processes are plotted.
pub const PLOTTED: usize = 4;
const MOST_PLOTS: usize = 64;

/// `plots` are those of the first processes.
pub fn write(
    out: &mut dyn Write,
    merged: &Merged,
    shown: &[usize],
    plots: &[Vec<Plot>],
    verdict: Value,
) -> Result<()> {
    let places: FxHashMap<_, _> = shown.iter().enumerate().map(|(place, &at)| (at, place)).collect();
    let nodes = shown.iter().map(|&at| {
        let node = &merged.nodes[at];
        let metrics = Vec::from_iter(merged.metrics.keys().map(|name| merged.metric(node, name)));
        json!({
            "name": Escaped(&node.name).cut(400), "parent": node.parent.map(|parent| places[&parent]), "calls": node.calls,
            "total": node.total_ns, "self": node.self_ns, "spread": merged.spread(node), "slowest": node.slowest,
            "incomplete": node.incomplete, "metrics": metrics,
        })
    });
    let mut kernels = Vec::from_iter(&merged.kernels);
    kernels.sort_by(|a, b| b.1.sum.total_cmp(&a.1.sum));
    let kernels = kernels
        .iter()
        .take(MOST_KERNELS)
        .map(|(name, it)| json!([Escaped(name).cut(400), it.count, it.sum, it.mean(), it.max]));
    let processes = merged.processes.iter().map(|it| json!({ "label": it.label }));
    let plots = plots.iter().zip(&merged.processes).flat_map(|(plots, process)| {
        let whose = if merged.processes.len() > 1 { format!("{}: ", process.label) } else { String::new() };
        plots.iter().take(MOST_PLOTS).map(move |Plot { name, unit, points }| {
            json!({ "name": format!("{whose}{}", Escaped(name).cut(80)), "unit": unit, "points": points })
        })
    });
    let left_out = (shown.len() < merged.nodes.len())
        .then(|| format!("{} paths are not shown", merged.nodes.len() - shown.len()));
    let data = json!({
        "heading": super::text::heading(merged),
        "warnings": Vec::from_iter(merged.warnings().into_iter().chain(left_out)),
        "overhead": merged.overhead(),
        "metrics": Vec::from_iter(merged.metrics.iter().map(|(name, quantity)| json!({ "name": name, "unit": quantity.unit }))),
        "nodes": Vec::from_iter(nodes),
        "kernels": Vec::from_iter(kernels),
        "processes": Vec::from_iter(processes),
        "sampled": merged.is_sampled,
        "verdict": verdict,
        "plots": Vec::from_iter(plots),
    });
    let (page, script) = (include_str!("report.html"), include_str!("report.js"));
    let data = data.to_string().replace('<', "\\u003c");
    write!(
        out,
        "{page}<script id=\"data\" type=\"application/json\">{data}</script>\n<script>\n{script}</script>\n"
    )
}
