//! A verdict as data for the HTML page.

use omnitrace_analysis::diff::Measure;
use omnitrace_report::Escaped;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::output::Answer;

/// A browser stays quick with this many changes.
const USUAL_ROWS: usize = 5000;

pub fn data(answers: &[Answer], folders: [String; 2], limit: Option<f64>, top: Option<usize>) -> Value {
    let answers = Vec::from_iter(answers.iter().map(|it| answer(it, top.unwrap_or(USUAL_ROWS))));
    json!({ "diff": { "folders": folders, "limit": limit, "answers": answers } })
}

fn answer(of: &Answer, top: usize) -> Value {
    let Answer { comparison, verdict, .. } = of;
    // Each path is the one above it and a name. The first is the whole run.
    let (mut paths, mut index) = (vec![json!([null, ""])], FxHashMap::default());
    let mut place = |path| {
        comparison.names(path).into_iter().fold(0, |parent, name| {
            *index.entry((parent, name)).or_insert_with(|| {
                paths.push(json!([parent, Escaped(name).cut(400)]));
                paths.len() - 1
            })
        })
    };
    let explained_by = verdict.explained_by.map(&mut place);
    let changes = Vec::from_iter(of.rows(top).map(|it| {
        json!({
            "path": place(it.path), "before": it.figures[0], "after": it.figures[1], "growth": it.growth,
            "noise": (comparison.runs != [1, 1]).then_some(it.noise), "is_regression": it.is_regression,
            "is_life": it.measure == Measure::Life,
        })
    }));
    let adds_up = matches!(of.rule.measure, Measure::Total | Measure::Elapsed | Measure::PerIteration);
    json!({
        "benchmark": of.benchmark.as_ref().map(|it| Escaped(it).cut(200)), "method": of.method(),
        "unit": Escaped(of.unit()).cut(40), "nests": adds_up && !of.rule.async_by_life,
        "losses": Vec::from_iter(of.losses.iter().map(|it| Escaped(it).to_string())), "explained_by": explained_by,
        "left_out": verdict.changes.len() - changes.len(), "paths": paths, "changes": changes,
    })
}
