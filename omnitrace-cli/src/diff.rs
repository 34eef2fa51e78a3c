//! `omnitrace diff`: what has changed between two sets of runs, by call path.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use omnitrace_journal::replay::Values;
use omnitrace_report::{Escaped, duration};

use crate::analysis::filter::Filter;
use crate::analysis::merged::Merged;
use crate::analysis::run::runs;
use crate::formats::deliver;
use crate::report;
use crate::stderr::say;

/// A path matters from this share of all the time, and from this many nanoseconds.
const SMALL: (f64, f64) = (0.01, 1e6);
/// A change within this many standard errors is noise.
const NOISE: f64 = 2.0;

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
    filter: Filter,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    text.trim_end_matches('%')
        .parse()
        .ok()
        .filter(|it: &f64| it.is_finite() && *it >= 0.0)
        .ok_or("expected a percentage, such as 10")
}

/// Each path's time in each run. The empty path is all the time in regions.
struct Side {
    runs: usize,
    paths: BTreeMap<Vec<String>, Values>,
}

impl Side {
    fn read(folder: &Path, filter: &Filter) -> Result<Self> {
        let (mut runs, failures) = runs(folder)?;
        if let Some(failure) = failures.first() {
            bail!("{failure}");
        }
        let (program, all) = (runs[0].processes[0].header().program().to_owned(), runs.len());
        runs.retain(|run| run.processes[0].header().program() == program);
        if runs.len() < all {
            say(format_args!("{}: only the runs of {program} are taken", folder.display()));
        }
        let mut paths = BTreeMap::<_, Values>::new();
        for run in &mut runs {
            let mut merged = Merged::new(false);
            filter.narrow(run)?;
            run.each(|process| {
                let report = report::read(run, process, filter, None);
                merged.add(process.label(), &report, &filter.profile(&report));
                Ok(())
            })?;
            merged.warnings().iter().for_each(|warning| say(format_args!("{}: {warning}", folder.display())));
            paths.entry(Vec::new()).or_default().add(merged.total_ns(), 1.0);
            for (at, node) in merged.nodes.iter().enumerate() {
                paths
                    .entry(merged.names(at).into_iter().map(Into::into).collect())
                    .or_default()
                    .add(node.total_ns, 1.0);
            }
        }
        if paths.len() == 1 {
            bail!("{} has no regions to compare", folder.display());
        }
        // A run that lacks a path has spent no time there.
        paths
            .values_mut()
            .for_each(|times| (times.count..runs.len() as u64).for_each(|_| times.add(0.0, 1.0)));
        Ok(Self { runs: runs.len(), paths })
    }
}

struct Change<'a> {
    path: &'a [String],
    /// Before and after; `None` where the path is missing.
    times: [Option<f64>; 2],
    ns: f64,
    noise_ns: f64,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let sides = [Side::read(&options.before, &options.filter)?, Side::read(&options.after, &options.filter)?];
    let paths =
        sides[0].paths.keys().chain(sides[1].paths.keys().filter(|path| !sides[0].paths.contains_key(*path)));
    let mut changes = Vec::from_iter(paths.map(|path| {
        let values = sides.each_ref().map(|side| side.paths.get(path));
        let times = values.map(|values| values.map(Values::mean));
        let variance: f64 = values.iter().flatten().map(|it| it.variance() / it.count as f64).sum();
        Change {
            path,
            times,
            ns: times[1].unwrap_or(0.0) - times[0].unwrap_or(0.0),
            noise_ns: NOISE * variance.sqrt(),
        }
    }));
    let small = (SMALL.0 * changes[0].times[0].unwrap_or(0.0)).max(SMALL.1);
    changes.sort_by(|a, b| b.ns.abs().total_cmp(&a.ns.abs()).then(b.path.len().cmp(&a.path.len())));
    // A new path counts through the one above it, so that a renamed region fails nothing.
    let is_regression = |change: &Change| match (change.times, options.fail_above) {
        ([Some(before), Some(after)], Some(limit)) => {
            after >= small && change.ns > change.noise_ns.max(before * limit / 100.0)
        }
        _ => false,
    };
    let regressions = changes.iter().filter(|change| is_regression(change)).count();

    let printed = deliver(None, |out| {
        writeln!(
            out,
            "omnitrace: means of {} and {} runs, summed over threads and processes",
            sides[0].runs, sides[1].runs
        )?;
        writeln!(out, "{:>11} {:>11} {:>12} {:>9} {:>11}  path", "before", "after", "change", "", "noise")?;
        for (_, change) in
            changes.iter().enumerate().filter(|(at, change)| *at < options.top || is_regression(change))
        {
            let [before, after] = change.times.map(|time| time.map_or("-".into(), duration));
            let share = match change.times {
                [None, _] => "new".into(),
                [_, None] => "vanished".into(),
                [Some(before), _] => format!("{:+.1}%", 100.0 * change.ns / before.max(1.0)),
            };
            let ns = format!("{}{}", if change.ns < 0.0 { '-' } else { '+' }, duration(change.ns.abs()));
            let noise = if sides.iter().any(|side| side.runs > 1) {
                duration(change.noise_ns)
            } else {
                "unknown".into()
            };
            let path = if change.path.is_empty() {
                "(all regions)".into()
            } else {
                Escaped(&change.path.join(" > ")).cut(120)
            };
            let flag = if is_regression(change) { "  REGRESSION" } else { "" };
            writeln!(out, "{before:>11} {after:>11} {ns:>12} {share:>9} {noise:>11}  {path}{flag}")?;
        }
        Ok(())
    });
    // A closed pipe must not hide a regression.
    if regressions > 0 { Ok(ExitCode::FAILURE) } else { printed.map(|()| ExitCode::SUCCESS) }
}
