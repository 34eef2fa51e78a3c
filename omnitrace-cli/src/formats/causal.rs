//! What the experiments of causal profiling predict, as a table and as JSON.

use std::collections::BTreeSet;
use std::io::{Result, Write};

use omnitrace_analysis::causal::{Candidate, Estimate, Prediction, Series};
use omnitrace_journal::format::experiment::{Sort, WHOLE_RUN};
use omnitrace_report::{Escaped, duration};
use serde_json::{Value, json};

/// A table has columns for so many speed-ups.
const MOST_COLUMNS: usize = 7;

fn kind(sort: Sort) -> &'static str {
    match sort {
        Sort::Function => "function",
        Sort::Line => "line",
        Sort::Region => "region",
    }
}

/// What the gains are reductions of.
fn measure(prediction: &Prediction) -> String {
    let point = Escaped(&prediction.goal.point).cut(60);
    let what = match prediction.goal.is_latency {
        _ if prediction.goal.point == WHOLE_RUN => "the time of the whole run".into(),
        true => format!("the latency of `{point}`"),
        false => format!("the time from one `{point}` to the next"),
    };
    prediction.usual_ns.map_or_else(|| what.clone(), |ns| format!("{what} ({})", duration(ns)))
}

pub fn json(series: &Series, prediction: &Prediction) -> Value {
    let speedup = |it: &Estimate| {
        let [low, high] = it.interval().map_or([None; 2], |ends| ends.map(Some));
        json!({
            "by_percent": it.by_percent, "program_percent": it.gain, "low_percent": low, "high_percent": high,
            "experiments": it.count,
        })
    };
    let candidate = |it: &Candidate| {
        json!({
            "name": it.target.name, "kind": kind(it.target.sort), "speedups": Vec::from_iter(it.estimates.iter().map(speedup)),
            "contention": it.has_contention(), "too_few_data": it.lacks_data(prediction.ranking_percent),
        })
    };
    json!({
        "candidates": Vec::from_iter(prediction.candidates.iter().map(candidate)), "progress_point": prediction.goal.point,
        "latency": prediction.goal.is_latency, "usual_ns": prediction.usual_ns.map(|it| it as u64),
        "ranked_by_percent": prediction.ranking_percent, "experiments": series.experiments().count(),
        "measure": measure(prediction), "notes": prediction.notes,
    })
}

pub fn write_text(out: &mut dyn Write, series: &Series, prediction: &Prediction) -> Result<()> {
    let (count, main) = (series.experiments().count(), prediction.ranking_percent);
    let all = BTreeSet::from_iter(
        prediction.candidates.iter().flat_map(|it| &it.estimates).map(|it| it.by_percent),
    );
    let every = all.len().div_ceil(MOST_COLUMNS).max(1);
    let columns = BTreeSet::from_iter(all.into_iter().step_by(every).chain([main]));
    if prediction.candidates.is_empty() {
        writeln!(out, "omnitrace: {count} experiments say nothing yet of {}", measure(prediction))?;
    } else {
        writeln!(
            out,
            "omnitrace: by {count} experiments, {} falls by so much if this takes less time",
            measure(prediction)
        )?;
        columns.iter().try_for_each(|percent| write!(out, "{:>15}", format!("{percent}% less")))?;
        writeln!(out, "  {}", kind(prediction.candidates[0].target.sort))?;
    }
    for candidate in &prediction.candidates {
        let cell = |it: &Estimate| match it.error {
            Some(error) => format!("{:.1}% ±{error:>4.1}", it.gain),
            None => format!("{:.1}% ±   ?", it.gain),
        };
        columns
            .iter()
            .try_for_each(|&it| write!(out, "{:>15}", candidate.at(it).map(cell).unwrap_or_default()))?;
        let remark = match () {
            () if candidate.has_contention() => " (contention)",
            () if candidate.lacks_data(main) => " (too few data)",
            () => "",
        };
        writeln!(out, "  {}{remark}", Escaped(&candidate.target.name).cut(100))?;
    }
    if !prediction.candidates.is_empty() {
        writeln!(out, "omnitrace: ± is the 95% confidence interval, in points")?;
    }
    prediction.notes.iter().try_for_each(|note| writeln!(out, "omnitrace: {note}"))
}
