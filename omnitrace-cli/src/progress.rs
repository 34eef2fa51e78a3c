//! A progress bar, which shows on a terminal once reading a run has taken a while.

use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use omnitrace_analysis::stream::Kind;
use omnitrace_analysis::{Process, Run, Timelines, critical_path};

/// Counts the processes of a run.
pub fn bar(run: &Run) -> Result<ProgressBar> {
    let style =
        ProgressStyle::with_template("{spinner} reading journal {pos} of {len} [{bar:30}] {elapsed}")?
            .progress_chars("=> ");
    let bar = ProgressBar::new(run.processes.len() as u64).with_style(style);
    bar.enable_steady_tick(Duration::from_millis(300));
    Ok(bar)
}

/// Goes through the processes of a run.
pub fn each(run: &Run, mut visit: impl FnMut(&Process) -> Result<()>) -> Result<()> {
    let bar = bar(run)?;
    let outcome = run.processes.iter().try_for_each(|process| (bar.inc(1), visit(process)).1);
    bar.finish_and_clear();
    outcome
}

/// The same, after `work` has been done for each on any core. That goes on whatever `visit` returns.
pub fn each_after<T: Send>(
    run: &Run,
    work: impl Fn(&Process) -> T + Sync,
    mut visit: impl FnMut(&Process, T) -> Result<()>,
) -> Result<()> {
    let (bar, mut outcome) = (bar(run)?, Ok(()));
    run.in_parallel(work, |process, done| {
        bar.inc(1);
        if outcome.is_ok() {
            outcome = visit(process, done);
        }
    });
    bar.finish_and_clear();
    outcome
}

/// Reads what the critical path of a run needs.
pub fn timelines(run: &Run) -> Result<Timelines<'_>> {
    timelines_with(run, critical_path::needs)
}

/// Reads a run with the events that `keep` wants.
pub fn timelines_with(run: &Run, keep: fn(&Kind) -> bool) -> Result<Timelines<'_>> {
    let bar = bar(run)?;
    let timelines = Timelines::read(run, keep, || bar.inc(1));
    bar.finish_and_clear();
    Ok(timelines?)
}
