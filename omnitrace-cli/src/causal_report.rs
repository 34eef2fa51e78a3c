//! `omnitrace report --causal`: what all the experiments in a folder predict.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail};
use omnitrace_analysis::Runs;
use omnitrace_analysis::causal::{Prediction, Series};
use omnitrace_journal::format::experiment::Goal;
use omnitrace_report::Escaped;
use omnitrace_settings::Settings;
use serde_json::Value;

use crate::formats::{Format, causal, coz, deliver};

#[derive(clap::Args)]
#[group(skip)]
pub struct Flags {
    /// What the experiments of `omnitrace causal` predict, from all the runs in the folder
    #[arg(long, conflicts_with_all = ["rows", "sampled", "flat", "top", "last"])]
    pub causal: bool,
    /// With --causal: judge by this progress point, or with --latency by its latency
    #[arg(long, value_name = "NAME", requires = "causal")]
    progress: Option<String>,
}

/// For the page, if the folder has experiments.
pub fn for_page(flags: &Flags, runs: &Runs, is_latency: bool) -> Result<Option<Value>> {
    let series = Series::of(runs);
    let has_view = flags.causal || series.newest().is_some();
    has_view.then(|| Ok(causal::json(&series, &predict(flags, &series, is_latency)?))).transpose()
}

fn predict(flags: &Flags, series: &Series, is_latency: bool) -> Result<Prediction> {
    let newest = series.newest().context("the folder has no experiments; `omnitrace causal` makes them")?;
    let goal = match flags.progress.clone() {
        Some(point) => Goal { point, is_latency },
        None => Goal { is_latency: is_latency || newest.goal.is_latency, ..newest.goal.clone() },
    };
    let passes = || {
        series.experiments().flat_map(|it| &it.progress).filter(|it| !goal.is_latency || it.latency_ns > 0)
    };
    if passes().all(|it| it.point != goal.point) {
        let known = BTreeSet::from_iter(passes().map(|it| &*it.point));
        let what = if goal.is_latency { "latency" } else { "progress" };
        bail!(
            "the experiments have no {what} of {}, but of: {}",
            Escaped(&goal.point),
            Vec::from_iter(known).join(", ")
        );
    }
    Ok(Prediction::of(series, goal))
}

/// Without a format, it also writes the files for Coz's viewer and Omnitrace's.
pub fn write(
    flags: &Flags,
    runs: &Runs,
    is_latency: bool,
    format: Option<Format>,
    output: Option<&Path>,
) -> Result<()> {
    let series = Series::of(runs);
    let (prediction, process) = (predict(flags, &series, is_latency)?, &runs.newest.processes[0]);
    if let (None, Some(folder)) = (format, process.journal.path().parent()) {
        coz::write_files(
            folder,
            &Settings::from_pairs(&process.header().settings).causal_file,
            &series,
            &prediction.goal,
        )?;
    }
    deliver(output, |out| match format.unwrap_or(Format::Text) {
        Format::Text => Ok(causal::write_text(out, &series, &prediction)?),
        Format::Json => Ok(writeln!(out, "{}", causal::json(&series, &prediction))?),
        _ => bail!("--causal is text, JSON or an HTML page"),
    })
}
