//! `omnitrace diff`: what has changed between two sets of runs, by call path.

mod output;
mod page;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use omnitrace_analysis::diff::{Comparison, Measure, PERCENTILES, Rule, Side, Verdict};
use omnitrace_analysis::merged::Merged;
use omnitrace_analysis::{Filter, Run, Runs};
use omnitrace_report::Escaped;

use self::output::{Answer, Format};
use crate::formats::{self, deliver};
use crate::stderr::say;
use crate::{filter, progress};

/// What `--by` takes besides the names of components.
const MEASURES: [Measure; 4] = [Measure::Elapsed, Measure::Total, Measure::PerCall, Measure::PerIteration];

/// Compare two recordings by call path, the largest change first.
///
/// Each folder may hold several runs of its program, which give an estimate of the noise. If they hold benchmarks,
/// each is compared with its namesake.
#[derive(clap::Args)]
pub struct Options {
    /// The folder of the runs before
    before: PathBuf,
    /// The folder of the runs after
    after: PathBuf,
    /// Exit with 1 on a slowdown of more than this, and with 2 if a profile lacks events. Noise, and paths under 1% of
    /// the time or 1 ms, do not count
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_above: Option<f64>,
    /// Judge by elapsed, total, per-call, per-iteration, p50, p90, p99, p99.9, or a component's name. By default several
    /// ranks or threads go by elapsed time, benchmarks per iteration, async functions by their life, and the rest by total time
    #[arg(long, value_name = "FIGURE")]
    by: Option<String>,
    /// One row for each name, whatever called it
    #[arg(long)]
    flat: bool,
    /// Show this many paths; by default 30 in text, 10 in Markdown, 5,000 on a page, and all in JSON
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// By default what the file's name suggests, or text
    #[arg(short, long, ignore_case = true)]
    format: Option<Format>,
    /// The file to write; by default stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    symbols: crate::symbols::Flag,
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

pub fn run(options: &Options) -> Result<ExitCode> {
    options.symbols.apply()?;
    let filter = options.filter.filter()?;
    let (mut before, mut after) = (subjects(&options.before)?, subjects(&options.after)?);
    let mut answers = Vec::new();
    if before.len() == 1 && after.len() == 1 {
        let (before, after) =
            (before.into_values().flatten().collect(), after.into_values().flatten().collect());
        answers.push(compare(options, &filter, None, [before, after])?);
    } else {
        let mut names = Vec::from_iter(before.keys().chain(after.keys()).cloned());
        names.sort();
        names.dedup();
        for name in names {
            let answer = match [before.remove(&name), after.remove(&name)] {
                [Some(before), Some(after)] => compare(options, &filter, Some(name.clone()), [before, after]),
                _ => Err(NothingToCompare("only one side has it".into()).into()),
            };
            match answer {
                Err(why) if why.is::<NothingToCompare>() => {
                    say(format_args!("{} is left out: {why}", Escaped(&name)))
                }
                answer => answers.push(answer?),
            }
        }
    }
    if answers.is_empty() {
        bail!("the two folders have no benchmark with regions in common");
    }
    let file = options.output.as_deref();
    let printed =
        deliver(file, |out| match options.format.or(file.map(Format::of)).unwrap_or(Format::Text) {
            Format::Html => {
                let folders =
                    [&options.before, &options.after].map(|it| Escaped(&it.to_string_lossy()).cut(200));
                Ok(formats::page::write(
                    out,
                    &page::data(&answers, folders, options.fail_above, options.top),
                )?)
            }
            format => output::write(out, &answers, format, options.top),
        });
    // A closed pipe must not open the gate.
    let losses = Vec::from_iter(answers.iter().flat_map(|it| &it.losses));
    if let (Some(_), [first, others @ ..]) = (options.fail_above, &losses[..]) {
        let more = if others.is_empty() { String::new() } else { format!(" (and {} more)", others.len()) };
        bail!("--fail-above cannot judge a profile that lacks events: {first}{more}");
    }
    if answers.iter().any(|it| it.verdict.fails()) {
        Ok(ExitCode::FAILURE)
    } else {
        printed.map(|()| ExitCode::SUCCESS)
    }
}

/// An error that leaves one benchmark of several out.
#[derive(Debug)]
struct NothingToCompare(String);

impl std::fmt::Display for NothingToCompare {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for NothingToCompare {}

/// The runs of each benchmark, if the newest run is one; else those of its program.
fn subjects(folder: &Path) -> Result<BTreeMap<String, Vec<Run>>> {
    let Runs { newest, older, unreadable } = Runs::find(folder)?;
    if let Some(failure) = unreadable.first() {
        bail!("{failure}");
    }
    let (same, others): (Vec<_>, Vec<_>) = older.into_iter().partition(|run| match newest.benchmark() {
        Some(_) => run.benchmark().is_some(),
        None => {
            run.benchmark().is_none()
                && (run.program() == newest.program() || run.is_of_tests() && newest.is_of_tests())
        }
    });
    if !others.is_empty() {
        let taken = if newest.benchmark().is_some() { "benchmarks" } else { newest.program() };
        say(format_args!("{}: only the runs of {taken} are taken", folder.display()));
    }
    let mut subjects = BTreeMap::<_, Vec<_>>::new();
    for run in [newest].into_iter().chain(same) {
        subjects.entry(run.benchmark().unwrap_or_default().into()).or_default().push(run);
    }
    Ok(subjects)
}

fn compare(
    options: &Options,
    filter: &Filter,
    benchmark: Option<String>,
    runs: [Vec<Run>; 2],
) -> Result<Answer> {
    let by = options.by.as_deref();
    let (mut comparison, mut losses) = (Comparison::new(by.unwrap_or_default()), Vec::new());
    let sides = [(Side::Before, &options.before), (Side::After, &options.after)];
    for ((side, folder), runs) in sides.into_iter().zip(runs) {
        for mut run in runs {
            filter.narrow(&mut run)?;
            let bar = progress::bar(&run)?;
            let merged = Merged::of(&run, filter, options.flat, || bar.inc(1));
            bar.finish_and_clear();
            merged.warnings().iter().for_each(|warning| say(format_args!("{}: {warning}", folder.display())));
            comparison.add(side, &merged);
            losses.extend(merged.losses);
        }
        if !comparison.has_regions(side) {
            bail!(NothingToCompare(format!("{} has no regions to compare", folder.display())));
        }
    }
    let rule = by.map_or_else(|| Ok(comparison.usual_rule()), |by| rule(by, &comparison))?;
    for (side, folder) in sides {
        if let Some(rank) = comparison.missing_rank(side) {
            let loss = format!("{}: a run has no journal of rank {rank}", folder.display());
            say(&loss);
            losses.push(loss);
        }
        if rule.measure == Measure::Percentile && !comparison.has_percentiles(side) {
            bail!(
                "{} has no percentiles: samples have none, nor has a long run of release 1.0",
                folder.display()
            );
        }
    }
    let (verdict, by) =
        (Verdict::new(&comparison, rule, options.fail_above), by.unwrap_or(rule.measure.name()).into());
    Ok(Answer { benchmark, comparison, rule, by, verdict, losses })
}

fn rule(by: &str, comparison: &Comparison) -> Result<Rule> {
    let measure = MEASURES.into_iter().find(|measure| measure.name() == by);
    let measure = measure.or((by == "wall_clock").then_some(Measure::Total));
    let measure = measure.or(PERCENTILES.iter().any(|it| it.0 == by).then_some(Measure::Percentile));
    let Some(measure) = measure.or(comparison.component().map(|_| Measure::Component)) else {
        let [before, after] = &comparison.components;
        let mut known = MEASURES.map(Measure::name).to_vec();
        known.extend(PERCENTILES.map(|it| it.0));
        let components = before.keys().filter(|name| after.contains_key(*name)).map(|name| &**name);
        known.extend(components.filter(|&name| name != Measure::Elapsed.name()));
        bail!("these runs cannot be compared by {by}; --by takes {}", known.join(", "));
    };
    Ok(Rule { measure, async_by_life: false })
}
