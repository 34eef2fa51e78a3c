//! `omnitrace critical-path`: the chain of work that set a run's length.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use omnitrace_analysis::critical_path::{self, CriticalPath};
use omnitrace_analysis::{Filter, Runs, stream};
use omnitrace_journal::replay::NoTimeline;
use omnitrace_report::{Escaped, Report, Symbols, duration};
use serde_json::json;

use crate::formats::{self, TextOrJson, deliver};
use crate::progress;
use crate::stderr::say;

/// Find the chain of work that set a run's length, and each region's own time on it.
///
/// It follows the creation and the joins of threads (recorded under `omnitrace run`), GPU launches, queues and
/// synchronizes, and the program's own flows. Of several processes it takes the one that ends last.
#[derive(clap::Args)]
pub struct Options {
    /// An output folder, a folder above one, or a journal
    folder: PathBuf,
    #[arg(short, long, default_value = "text", ignore_case = true)]
    format: TextOrJson,
    /// The file to write; by default stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also write the process's Perfetto trace with the path as a track
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let Runs { newest: mut run, unreadable, .. } = Runs::find(&options.folder)?;
    unreadable.iter().for_each(say);
    if run.processes.len() > 1 {
        let mut ends = Vec::new();
        progress::each(&run, |process| {
            ends.push(process.journal.replay(&mut NoTimeline).end_ns.wrapping_add(process.shift_ns));
            Ok(())
        })?;
        let last = (0..ends.len()).max_by_key(|&at| ends[at]).unwrap_or(0);
        run.processes = vec![run.processes.swap_remove(last)];
        say(format_args!("{} ends last; waits between processes are not followed", run.processes[0].label()));
    }
    let (process, mut builder) = (&run.processes[0], stream::Builder::new(critical_path::needs));
    let report = Report::new(&process.journal, builder.add(process)?, &mut Symbols::default());
    report.notes().iter().for_each(say);
    let (stream, total_ns) = (builder.finish()?, report.elapsed_ns());
    let path = CriticalPath::find(&stream, process.start_ns()..process.start_ns().saturating_add(total_ns))?;
    if report.replay.thread_count > 1 && !path.has_waits {
        say("no waits between threads were recorded; run the program under `omnitrace run`, or mark flows");
    }
    let times = path.regions()?;

    deliver(options.output.as_deref(), |out| match options.format {
        TextOrJson::Json => {
            let regions =
                Vec::from_iter(times.iter().map(|(name, ns)| json!({ "name": name, "path_ns": ns })));
            Ok(writeln!(out, "{}", json!({ "total_ns": total_ns, "regions": regions }))?)
        }
        TextOrJson::Text => {
            writeln!(
                out,
                "omnitrace: the critical path of {} is {}",
                Escaped(report.header.program()),
                duration(total_ns as f64)
            )?;
            writeln!(out, "{:>11} {:>7}  region", "on path", "share")?;
            times.iter().try_for_each(|&(name, ns)| {
                let share = 100.0 * ns as f64 / total_ns.max(1) as f64;
                Ok(writeln!(out, "{:>11} {share:>6.1}%  {}", duration(ns as f64), Escaped(name).cut(100))?)
            })
        }
    })?;
    if let Some(file) = &options.trace {
        formats::perfetto::write(Some(file), &run, &Filter::default(), |trace| {
            Ok(path.pieces(trace.add_track_of_slices("Critical path"))?)
        })?;
    }
    Ok(ExitCode::SUCCESS)
}
