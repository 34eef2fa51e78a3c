//! `omnitrace diff`: what has changed between two sets of runs, by call path.

mod output;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use omnitrace_analysis::diff::{Comparison, Measure, Rule, Side, Verdict};
use omnitrace_analysis::merged::Merged;
use omnitrace_analysis::{Filter, Runs};

use self::output::Answer;
use crate::formats::{TextOrJson, deliver};
use crate::stderr::say;
use crate::{filter, progress};

/// What `--by` takes besides the names of components.
const MEASURES: [Measure; 4] = [Measure::Elapsed, Measure::Total, Measure::PerCall, Measure::PerIteration];

/// Compare two recordings by call path, the largest change first.
///
/// Each folder may hold several runs of its program, which give an estimate of the noise.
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
    /// Judge by elapsed, total, per-call, per-iteration, or a component's name. By default several ranks or threads go
    /// by elapsed time, benchmarks per iteration, async functions by their life, and the rest by total time
    #[arg(long, value_name = "FIGURE")]
    by: Option<String>,
    /// One row for each name, whatever called it
    #[arg(long)]
    flat: bool,
    /// Show this many paths; by default 30 in text, and all in JSON
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    #[arg(short, long, default_value = "text", ignore_case = true)]
    format: TextOrJson,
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
    let (filter, by) = (options.filter.filter()?, options.by.as_deref());
    let (mut comparison, mut losses) = (Comparison::new(by.unwrap_or_default()), Vec::new());
    let sides = [(Side::Before, &options.before), (Side::After, &options.after)];
    for (side, folder) in sides {
        read(folder, &filter, options.flat, |run| {
            comparison.add(side, run);
            losses.extend_from_slice(&run.losses);
        })?;
        if !comparison.has_regions(side) {
            bail!("{} has no regions to compare", folder.display());
        }
    }
    for (side, folder) in sides {
        if let Some(rank) = comparison.missing_rank(side) {
            let loss = format!("{}: a run has no journal of rank {rank}", folder.display());
            say(&loss);
            losses.push(loss);
        }
    }
    let rule = by.map_or_else(|| Ok(comparison.usual_rule()), |by| rule(by, &comparison))?;
    let verdict = Verdict::new(&comparison, rule, options.fail_above);
    let by = by.unwrap_or(rule.measure.name());
    let answer = Answer { comparison: &comparison, rule, by, verdict: &verdict, losses: &losses };
    let printed = deliver(None, |out| match options.format {
        TextOrJson::Text => answer.write_text(out, options.top),
        TextOrJson::Json => answer.write_json(out, options.top),
    });
    // A closed pipe must not open the gate.
    if let (Some(_), [first, others @ ..]) = (options.fail_above, &losses[..]) {
        let more = if others.is_empty() { String::new() } else { format!(" (and {} more)", others.len()) };
        bail!("--fail-above cannot judge a profile that lacks events: {first}{more}");
    }
    if verdict.fails() { Ok(ExitCode::FAILURE) } else { printed.map(|()| ExitCode::SUCCESS) }
}

/// Gives each run of the newest one's program.
fn read(folder: &Path, filter: &Filter, flat: bool, mut add: impl FnMut(&Merged)) -> Result<()> {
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
        let merged = Merged::of(&run, filter, flat, || bar.inc(1));
        bar.finish_and_clear();
        merged.warnings().iter().for_each(|warning| say(format_args!("{}: {warning}", folder.display())));
        add(&merged);
    }
    Ok(())
}

fn rule(by: &str, comparison: &Comparison) -> Result<Rule> {
    let measure = MEASURES.into_iter().find(|measure| measure.name() == by);
    let measure = measure.or((by == "wall_clock").then_some(Measure::Total));
    let Some(measure) = measure.or(comparison.component().map(|_| Measure::Component)) else {
        let [before, after] = &comparison.components;
        let mut known = MEASURES.map(Measure::name).to_vec();
        let components = before.keys().filter(|name| after.contains_key(*name)).map(|name| &**name);
        known.extend(components.filter(|&name| name != Measure::Elapsed.name()));
        bail!("these runs cannot be compared by {by}; --by takes {}", known.join(", "));
    };
    Ok(Rule { measure, async_by_life: false })
}
