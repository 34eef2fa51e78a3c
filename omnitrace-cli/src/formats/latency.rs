//! How long calls took, for a terminal: percentiles, what futures did with their lives, and the slowest calls.

use std::io::{Result, Write};

use omnitrace_analysis::diff::PERCENTILES;
use omnitrace_analysis::merged::{Merged, Node};
use omnitrace_journal::replay::DISTRIBUTION_BYTES;
use omnitrace_report::{Escaped, duration};

/// The parts of a future's life.
const PARTS: [&str; 3] = ["running", "runnable", "waiting"];

/// The async functions among the rows, if there are any.
pub fn write_futures(out: &mut dyn Write, merged: &Merged, shown: &[usize]) -> Result<()> {
    let futures =
        Vec::from_iter(shown.iter().copied().filter(|&at| merged.lives(&merged.nodes[at]).is_some()));
    if futures.is_empty() {
        return Ok(());
    }
    writeln!(
        out,
        "\nomnitrace: above, an async function has the time in its polls; here it has its whole life"
    )?;
    write_table(out, merged, &futures, false)
}

/// All rows, each with its slowest calls.
pub fn write_all(out: &mut dyn Write, merged: &Merged, shown: &[usize]) -> Result<()> {
    write_table(out, merged, shown, true)
}

fn write_table(out: &mut dyn Write, merged: &Merged, rows: &[usize], with_slowest: bool) -> Result<()> {
    let nodes = || rows.iter().map(|&at| &merged.nodes[at]);
    let parts = if nodes().any(|node| merged.lives(node).is_some()) { PARTS.len() } else { 0 };
    let mut titles =
        ["calls"].into_iter().chain(PERCENTILES.map(|it| it.0)).chain(PARTS.into_iter().take(parts));
    titles.try_for_each(|title| write!(out, "{title:>9} "))?;
    writeln!(out, " region")?;
    for node in nodes() {
        let percentiles = PERCENTILES.map(|it| node.durations()?.quantile(it.1).map(|ns| ns as f64));
        write!(out, "{:>9} ", node.calls)?;
        for ns in
            percentiles.into_iter().chain(life(merged, node).unwrap_or_default().into_iter().take(parts))
        {
            write!(out, "{:>9} ", ns.map(duration).unwrap_or_default())?;
        }
        writeln!(out, " {}{}", "  ".repeat(node.depth.min(24)), Escaped(&node.name).cut(80))?;
        if let Some(errors) =
            PERCENTILES.iter().map(|it| node.quantile_error_ns(it.1)).collect::<Option<Vec<_>>>()
        {
            write!(out, "{:>9} ", "±")?;
            errors.into_iter().try_for_each(|ns| write!(out, "{:>9} ", duration(ns)))?;
            writeln!(out, "{:width$}(estimated)", "", width = 10 * parts + 1 + 2 * node.depth.min(24))?;
        }
    }
    if parts > 0 {
        writeln!(
            out,
            "omnitrace: a mean call is running in its polls, runnable from a wake of its task to its next poll, and else waiting"
        )?;
    }
    if nodes().any(|node| node.calls > 0 && node.durations().is_none()) {
        writeln!(
            out,
            "omnitrace: a row has no percentiles if its calls came in pieces, past {} MiB of them, or in a long run of release 1.0",
            DISTRIBUTION_BYTES >> 20
        )?;
    }
    if with_slowest {
        writeln!(out, "\n{:>9} {:>12}  the slowest calls", "took", "began at")?;
        nodes().try_for_each(|node| write_slowest(out, merged, node))?;
    }
    Ok(())
}

/// The [`PARTS`] of a mean call. Where wakes were not seen, waiting includes being runnable.
fn life(merged: &Merged, node: &Node) -> Option<[Option<f64>; 3]> {
    let (lives, latency) =
        (merged.lives(node)?, node.latency.as_ref().filter(|_| node.durations().is_some())?);
    let (polls, running_ns) = latency.slices.histogram.at_least(0);
    let never_waited = polls == lives.count && latency.runnable_ns.is_none();
    let running_ns = if never_waited { lives.sum } else { running_ns.min(lives.sum) };
    let runnable_ns = latency.runnable_ns.or(never_waited.then_some(0)).map(|ns| ns as f64);
    let waiting_ns = (lives.sum - running_ns - runnable_ns.unwrap_or(0.0)).max(0.0);
    Some([Some(running_ns), runnable_ns, Some(waiting_ns)].map(|ns| Some(ns? / lives.count as f64)))
}

fn write_slowest(out: &mut dyn Write, merged: &Merged, node: &Node) -> Result<()> {
    for call in node.durations().iter().flat_map(|it| &it.slowest) {
        let (process, name) = (&merged.processes[call.process], Escaped(&node.name).cut(80));
        let (took, seconds) =
            (duration(call.ns as f64), call.begin_ns.saturating_sub(process.start_ns) as f64 / 1e9);
        let whose = if merged.processes.len() > 1 { format!(" of {}", process.label) } else { String::new() };
        let gap = if call.fields.is_empty() { "" } else { ": " };
        writeln!(
            out,
            "{took:>9} {seconds:>10.6} s  {name} on thread {}{whose}{gap}{}",
            call.thread, call.fields
        )?;
    }
    Ok(())
}
