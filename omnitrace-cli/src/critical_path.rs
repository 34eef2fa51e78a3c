//! `omnitrace critical-path`: the chain of work that set a run's length.

use std::cell::Cell;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use omnitrace_analysis::critical_path::CriticalPath;
use omnitrace_analysis::{Filter, Runs, findings};
use omnitrace_report::{Escaped, duration};
use serde_json::json;

use crate::formats::{self, TextOrJson, deliver};
use crate::percent::percent;
use crate::progress;
use crate::stderr::say;

/// The text names this many ranks.
const MOST_RANKS: usize = 10;

/// Find the chain of work that set a run's length, and each region's and rank's own time on it.
///
/// It follows MPI's messages and collective operations, OpenMP, locks and the other waits of threads (all recorded under
/// `omnitrace run`), GPU launches, queues and synchronizes, and the program's own flows.
#[derive(clap::Args)]
pub struct Options {
    /// An output folder, a folder above one, or a journal
    folder: PathBuf,
    #[arg(short, long, default_value = "text", ignore_case = true)]
    format: TextOrJson,
    /// The file to write; by default stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also write the run's Perfetto trace with the path as a track
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    symbols: crate::symbols::Flag,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    options.symbols.apply()?;
    let Runs { newest: run, unreadable, .. } = Runs::find(&options.folder)?;
    unreadable.iter().for_each(say);
    let timelines = progress::timelines(&run)?;
    let path = CriticalPath::find(&timelines)?;
    findings::missing(&path).iter().for_each(say);
    let (times, total_ns) = (path.times()?, timelines.elapsed_ns());
    let (regions, ranks) = (times.regions(), times.ranks(&timelines));

    deliver(options.output.as_deref(), |out| match options.format {
        TextOrJson::Json => {
            let regions =
                Vec::from_iter(regions.iter().map(|(name, ns)| json!({ "name": name, "path_ns": ns })));
            let ranks = Vec::from_iter(ranks.iter().map(|(rank, ns)| json!({ "rank": rank, "path_ns": ns })));
            Ok(writeln!(out, "{}", json!({ "total_ns": total_ns, "regions": regions, "ranks": ranks }))?)
        }
        TextOrJson::Text => {
            let program = Escaped(run.processes[timelines.members[0] as usize].header().program());
            let row = |ns: u64, name: String| {
                format!("{:>11} {:>6.1}%  {name}", duration(ns as f64), percent(ns, total_ns))
            };
            writeln!(out, "omnitrace: the critical path of {program} is {}", duration(total_ns as f64))?;
            writeln!(out, "{:>11} {:>7}  region", "on path", "share")?;
            for &(name, ns) in &regions {
                writeln!(out, "{}", row(ns, Escaped(name).cut(100)))?;
            }
            if ranks.len() > 1 {
                writeln!(out, "\n{:>11} {:>7}  rank", "on path", "share")?;
                for &(rank, ns) in ranks.iter().take(MOST_RANKS) {
                    writeln!(out, "{}", row(ns, rank.to_string()))?;
                }
            }
            if ranks.len() > MOST_RANKS {
                writeln!(out, "  and {} more", ranks.len() - MOST_RANKS)?;
            }
            Ok(())
        }
    })?;
    if let Some(file) = &options.trace {
        let is_first = Cell::new(true);
        formats::perfetto::write(Some(file), &run, &Filter::default(), |trace| {
            if is_first.replace(false) {
                path.pieces(trace.add_track_of_slices("Critical path"))?;
            }
            Ok(())
        })?;
    }
    Ok(ExitCode::SUCCESS)
}
