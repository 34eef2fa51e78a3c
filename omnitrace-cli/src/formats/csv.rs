//! The merged tree as a table, with times in nanoseconds and each metric in its stored unit.

use std::io::Write;

use anyhow::Result;
use omnitrace_analysis::merged::Merged;
use omnitrace_report::Escaped;

use super::call_path::CallPath;

const PERCENTILES: [(&str, u32); 4] = [("p50_ns", 500), ("p90_ns", 900), ("p99_ns", 990), ("p999_ns", 999)];
/// Only a run with estimates has these.
const ERRORS: [&str; 5] = ["total_error_ns", "p50_error_ns", "p90_error_ns", "p99_error_ns", "p999_error_ns"];

/// A spreadsheet takes a cell that starts with one of these for a formula, unless an apostrophe goes first.
pub fn text(text: &str) -> String {
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("{guard}{}", Escaped(text))
}

pub fn write(out: &mut dyn Write, merged: &Merged, shown: &[usize]) -> Result<()> {
    let mut table = csv::Writer::from_writer(out);
    let titles = [
        "path",
        "name",
        "depth",
        "calls",
        "incomplete",
        "total_ns",
        "self_ns",
        "min_ns",
        "mean_ns",
        "max_ns",
        "slowest",
    ];
    let metrics = merged.metrics.keys().map(|name| &**name);
    let has_estimates = merged.nodes.iter().any(|it| it.estimate.is_some());
    let errors = ERRORS.into_iter().filter(|_| has_estimates);
    table.write_record(
        titles.into_iter().chain(metrics).chain(PERCENTILES.map(|it| it.0)).chain(errors).map(text),
    )?;
    let mut path = CallPath::default();
    for &at in shown {
        let node = &merged.nodes[at];
        let name = text(&node.name);
        let last = if node.depth == 0 { name.clone() } else { Escaped(&node.name).to_string() };
        let mut cells = vec![path.enter(node.depth, " > ", &last).to_owned(), name];
        cells.extend([node.depth as u64, node.calls, node.incomplete].map(|count| count.to_string()));
        cells.extend(
            [node.total_ns, node.self_ns].into_iter().chain(merged.spread(node)).map(|ns| format!("{ns:.0}")),
        );
        cells.push(merged.processes[node.slowest].label.clone());
        cells.extend(
            merged
                .metrics
                .keys()
                .map(|name| merged.metric(node, name).map(|it| it.to_string()).unwrap_or_default()),
        );
        let quantile = |per_mille| node.durations()?.quantile(per_mille);
        cells.extend(PERCENTILES.map(|it| quantile(it.1).map(|ns| ns.to_string()).unwrap_or_default()));
        let errors = [node.estimate.as_ref().map(|it| it.error_ns())].into_iter();
        let errors =
            errors.chain(PERCENTILES.map(|it| node.quantile_error_ns(it.1))).filter(|_| has_estimates);
        cells.extend(errors.map(|it| it.map(|ns| format!("{ns:.0}")).unwrap_or_default()));
        table.write_record(cells)?;
    }
    Ok(table.flush()?)
}
