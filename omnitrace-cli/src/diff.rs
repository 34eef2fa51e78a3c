//! `omnitrace diff`: what has changed between two sets of runs, by call path.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use omnitrace_analysis::diff::{Comparison, Side};
use omnitrace_analysis::merged::Merged;
use omnitrace_analysis::{Filter, Runs};
use omnitrace_report::{Escaped, duration};

use crate::formats::deliver;
use crate::stderr::say;
use crate::{filter, progress};

/// A path is cut to this many characters.
const PATH_WIDTH: usize = 120;

/// Compare two recordings by call path, the largest change first.
///
/// Each folder may hold several runs of its program, which give an estimate of the noise.
#[derive(clap::Args)]
pub struct Options {
    /// The folder of the runs before
    before: PathBuf,
    /// The folder of the runs after
    after: PathBuf,
    /// Exit with 1 if a path has slowed by more than this. Noise, and paths under 1% of the time or 1 ms, do not count
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_above: Option<f64>,
    /// Show this many paths
    #[arg(long, value_name = "N", default_value_t = 30)]
    top: usize,
    #[command(flatten)]
    filter: filter::Flags,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    text.trim_end_matches('%')
        .parse()
        .ok()
        .filter(|it: &f64| it.is_finite() && *it >= 0.0)
        .ok_or("expected a percentage, such as 10")
}

/// Adds all runs of the newest one's program.
fn read(comparison: &mut Comparison, side: Side, folder: &Path, filter: &Filter) -> Result<()> {
    let Runs { newest, older, unreadable } = Runs::find(folder)?;
    if let Some(failure) = unreadable.first() {
        bail!("{failure}");
    }
    let (same, others): (Vec<_>, Vec<_>) =
        older.into_iter().partition(|run| run.program() == newest.program());
    if !others.is_empty() {
        say(format_args!("{}: only the runs of {} are taken", folder.display(), newest.program()));
    }
    for mut run in [newest].into_iter().chain(same) {
        filter.narrow(&mut run)?;
        let bar = progress::bar(&run)?;
        let merged = Merged::of(&run, filter, || bar.inc(1));
        bar.finish_and_clear();
        merged.warnings().iter().for_each(|warning| say(format_args!("{}: {warning}", folder.display())));
        comparison.add(side, &merged);
    }
    if !comparison.has_regions(side) {
        bail!("{} has no regions to compare", folder.display());
    }
    Ok(())
}

fn label(mut names: Vec<&str>) -> String {
    if names.is_empty() {
        return "(all regions)".into();
    }
    // The middle of a deep path would only be cut out.
    if names.len() > 2 * PATH_WIDTH {
        names.drain(PATH_WIDTH..names.len() - PATH_WIDTH);
    }
    Escaped(&names.join(" > ")).cut(PATH_WIDTH)
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let (filter, mut comparison) = (options.filter.filter()?, Comparison::default());
    read(&mut comparison, Side::Before, &options.before, &filter)?;
    read(&mut comparison, Side::After, &options.after, &filter)?;
    let changes = comparison.changes(options.fail_above);

    let printed = deliver(None, |out| {
        writeln!(
            out,
            "omnitrace: means of {} and {} runs, summed over threads and processes",
            comparison.runs[0], comparison.runs[1]
        )?;
        writeln!(out, "{:>11} {:>11} {:>12} {:>9} {:>11}  path", "before", "after", "change", "", "noise")?;
        for (_, change) in
            changes.iter().enumerate().filter(|(at, change)| *at < options.top || change.is_regression)
        {
            let [before, after] = change.times.map(|time| time.map_or("-".into(), duration));
            let share = match change.times {
                [None, _] => "new".into(),
                [_, None] => "vanished".into(),
                [Some(before), _] => format!("{:+.1}%", 100.0 * change.ns / before.max(1.0)),
            };
            let ns = format!("{}{}", if change.ns < 0.0 { '-' } else { '+' }, duration(change.ns.abs()));
            let noise = if comparison.runs != [1, 1] { duration(change.noise_ns) } else { "unknown".into() };
            let path = label(comparison.names(change));
            let flag = if change.is_regression { "  REGRESSION" } else { "" };
            writeln!(out, "{before:>11} {after:>11} {ns:>12} {share:>9} {noise:>11}  {path}{flag}")?;
        }
        Ok(())
    });
    // A closed pipe must not hide a regression.
    if changes.iter().any(|change| change.is_regression) {
        Ok(ExitCode::FAILURE)
    } else {
        printed.map(|()| ExitCode::SUCCESS)
    }
}
