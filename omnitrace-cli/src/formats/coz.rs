//! The experiments of causal profiling in the files that Coz's viewer and Omnitrace's read.
//!
//! Both compare a target's experiments with its own baselines. So each experiment comes with one, which has its progress and
//! the time that the real baselines around it took for that.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use omnitrace_analysis::causal::Series;
use omnitrace_journal::format::experiment::{Goal, Sort, Target};
use serde_json::{Value, json};

use super::deliver;

struct Row<'a> {
    target: &'a Target,
    percent: u8,
    count: u64,
    ns: u64,
}

/// Writes `NAME.coz` and `NAME.json` into the folder `causal`.
pub fn write_files(folder: &Path, name: &str, series: &Series, goal: &Goal) -> Result<()> {
    let mut rows = Vec::new();
    for trial in series.trials(goal) {
        let (target, (count, ns, usual_ns)) = (&trial.experiment.target, trial.figures(goal));
        rows.extend([(0, usual_ns), (trial.experiment.percent, ns)].map(|(percent, ns)| Row {
            target,
            percent,
            count,
            ns: ns as u64,
        }));
    }
    let folder = folder.join("causal");
    std::fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let stem = name.trim_end_matches(".json").trim_end_matches(".coz");
    deliver(Some(&folder.join(format!("{stem}.coz"))), |out| {
        Ok(rows.iter().try_for_each(|it| coz(out, it, goal))?)
    })?;
    let experiments = Vec::from_iter(rows.iter().map(|it| omnitraces(it, goal)));
    let records =
        json!({ "omnitrace": { "causal": { "records": [{ "experiments": experiments, "samples": [] }] } } });
    deliver(Some(&folder.join(format!("{stem}.json"))), |out| Ok(writeln!(out, "{records}")?))
}

/// A latency is written as if one request had been in flight at a time.
fn coz(
    out: &mut dyn Write,
    Row { target, percent, count, ns }: &Row<'_>,
    goal: &Goal,
) -> std::io::Result<()> {
    let [name, point] = [&target.name, &goal.point].map(|it| it.replace(char::is_control, " "));
    let speedup = f64::from(*percent) / 100.0;
    writeln!(out, "experiment\tselected={name}\tspeedup={speedup:.2}\tduration={ns}\tselected-samples=0")?;
    match goal.is_latency {
        true => {
            writeln!(out, "latency-point\tname={point}\tarrivals={count}\tdepartures={count}\tdifference=1")
        }
        false => writeln!(out, "throughput-point\tname={point}\tdelta={count}"),
    }
}

/// Omnitrace's viewer gets a latency as the time between passes, which gives the same gains.
fn omnitraces(Row { target, percent, count, ns }: &Row<'_>, goal: &Goal) -> Value {
    let place = target.name.rsplit_once(':').filter(|_| target.sort == Sort::Line);
    let (file, line) = place.map_or(("", 0), |(file, line)| (file, line.parse().unwrap_or(0)));
    json!({
        "virtual_speedup": percent, "duration": ns,
        "selection": { "symbol_address": u8::from(place.is_none()), "info": { "file": file, "line": line, "dfunc": target.name } },
        "progress_points": [{ "name": goal.point, "delta": count }],
    })
}
