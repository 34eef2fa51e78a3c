//! The merged tree for a terminal.

use std::collections::BTreeSet;
use std::io::{Result, Write};

use omnitrace_analysis::merged::Merged;
use omnitrace_report::{Escaped, SampleRows, duration, estimated};

/// A line that says what was recorded.
pub fn heading(merged: &Merged) -> String {
    let count =
        |count: u64, one: &str, many: &str| format!("{count} {}", if count == 1 { one } else { many });
    let who = match &merged.processes[..] {
        [only] => only.label.clone(),
        all => count(all.len() as u64, "process", "processes"),
    };
    let hosts = BTreeSet::from_iter(merged.processes.iter().map(|it| &it.host)).len();
    let who = if hosts > 1 { format!("{who} on {hosts} hosts") } else { who };
    let threads = count(merged.processes.iter().map(|it| it.threads).sum(), "thread", "threads");
    let longest = merged.processes.iter().map(|it| it.elapsed_ns).max().unwrap_or(0);
    format!("{} ({who}), {threads}, {}", Escaped(&merged.program), duration(longest as f64))
}

pub fn write(out: &mut dyn Write, merged: &Merged, shown: &[usize], rows: &SampleRows) -> Result<()> {
    let many = merged.processes.len() > 1;
    let (count, what, has_own) = match rows {
        _ if !merged.is_sampled => ("calls", "region", true),
        SampleRows::Lines => ("samples", "line", true),
        SampleRows::CallersOf(_) => ("samples", "function, and below it its callers", false),
        _ => ("samples", "function", true),
    };
    // What a counter's overflows stand for.
    let metrics = Vec::from_iter(merged.metrics.keys().filter(|_| merged.is_sampled).map(|it| &**it));
    writeln!(out, "omnitrace: {}", heading(merged))?;
    if merged.nodes.is_empty() {
        let what = if merged.is_sampled { "samples" } else { "regions" };
        writeln!(out, "  no {what} were recorded, or none passes the filters")?;
    } else {
        let elapsed: &[_] = if many { &["min", "mean", "max", "slowest"] } else { &["longest"] };
        let titles = ["total"].into_iter().chain(has_own.then_some("self")).chain([count]);
        let mut titles = titles.chain(metrics.iter().chain(elapsed).copied());
        titles.try_for_each(|title| write!(out, "{:>11} ", Escaped(title).to_string()))?;
        writeln!(out, " {what}")?;
    }
    for node in shown.iter().map(|&at| &merged.nodes[at]) {
        let mut cells = vec![duration(node.total_ns)];
        cells.extend(has_own.then(|| duration(node.self_ns)).into_iter().chain([node.calls.to_string()]));
        cells.extend(metrics.iter().map(|name| format!("{:.0}", merged.metric(node, name).unwrap_or(0.0))));
        cells.extend(merged.spread(node)[if many { 0 } else { 2 }..].iter().map(|&ns| duration(ns)));
        cells.extend(many.then(|| merged.processes[node.slowest].label.clone()));
        cells.iter().try_for_each(|cell| write!(out, "{cell:>11} "))?;
        let flag = if node.incomplete > 0 { " (incomplete)" } else { "" };
        let estimate = node.estimate.as_ref().map(|it| estimated(it, node.total_ns)).unwrap_or_default();
        writeln!(out, " {}{}{estimate}{flag}", "  ".repeat(node.depth.min(24)), Escaped(&node.name).cut(80))?;
    }
    if shown.len() < merged.nodes.len() {
        writeln!(out, "  and {} more", merged.nodes.len() - shown.len())?;
    }
    if !merged.nodes.is_empty() {
        let rest = if many {
            "min, mean and max compare each process's longest thread"
        } else {
            "longest is the time of one"
        };
        writeln!(out, "omnitrace: total and self are summed over threads; {rest}")?;
    }
    super::latency::write_futures(out, merged, shown)?;
    write_notes(out, merged)
}

pub fn write_latencies(out: &mut dyn Write, merged: &Merged, shown: &[usize]) -> Result<()> {
    writeln!(out, "omnitrace: {}", heading(merged))?;
    super::latency::write_all(out, merged, shown)?;
    write_notes(out, merged)
}

fn write_notes(out: &mut dyn Write, merged: &Merged) -> Result<()> {
    merged.overhead().iter().chain(&merged.warnings()).try_for_each(|line| writeln!(out, "omnitrace: {line}"))
}
