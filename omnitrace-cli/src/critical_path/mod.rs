//! `omnitrace critical-path`: the chain of work that set a run's length.
//!
//! A first replay gathers the `waits`. The path is `walk`ed back along them from the end, and a second replay
//! `charge`s each of its legs to the regions that were open. So memory follows the waits, not the regions.

mod charge;
mod waits;
mod walk;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use omnitrace_report::{Escaped, Report, Symbols, duration};
use serde_json::json;

use self::charge::Charges;
use self::waits::Waits;
use crate::analysis::filter::Filter;
use crate::analysis::run::runs;
use crate::formats::{self, deliver};
use crate::stderr::say;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

/// Find the chain of work that set a run's length, and each region's own time on it.
///
/// It follows the creation and the joins of threads (recorded under `omnitrace run`), GPU launches, queues and
/// synchronizes, and the program's own flows. Of several processes it takes the one that ends last.
#[derive(clap::Args)]
pub struct Options {
    /// An output folder, a folder above one, or a journal
    folder: PathBuf,
    #[arg(short, long, default_value = "text", ignore_case = true)]
    format: Format,
    /// The file to write; by default stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also write the process's Perfetto trace with the path as a track
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let (mut runs, failures) = runs(&options.folder)?;
    let (mut run, mut ends) = (runs.remove(0), Vec::new());
    failures.iter().for_each(say);
    if run.processes.len() > 1 {
        run.each(|process| {
            ends.push(Report::read(&process.journal).replay.end_ns.wrapping_add(process.shift_ns));
            Ok(())
        })?;
        let last = (0..ends.len()).max_by_key(|&at| ends[at]).unwrap_or(0);
        run.processes = vec![run.processes.swap_remove(last)];
        say(format_args!("{} ends last; waits between processes are not followed", run.processes[0].label()));
    }
    let (process, mut waits) = (&run.processes[0], Waits::default());
    let report = Report::new(&process.journal, process.journal.replay(&mut waits), &mut Symbols::default());
    report.notes().iter().for_each(say);
    if report.replay.thread_count > 1 && waits.arrivals.is_empty() {
        say("no waits between threads were recorded; run the program under `omnitrace run`, or mark flows");
    }
    let (start_ns, end_ns) = (report.header.start_ns, report.replay.end_ns);
    let legs = walk::walk(waits, start_ns, end_ns, &report.replay.names);
    let mut charges = Charges::new(&legs, options.trace.is_some());
    process.journal.replay(&mut charges);
    let (times, pieces) = charges.finish(&report.replay.names);

    let total_ns = report.elapsed_ns();
    deliver(options.output.as_deref(), |out| match options.format {
        Format::Json => {
            let regions =
                Vec::from_iter(times.iter().map(|(name, ns)| json!({ "name": name, "path_ns": ns })));
            Ok(writeln!(out, "{}", json!({ "total_ns": total_ns, "regions": regions }))?)
        }
        Format::Text => {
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
    if let Some(path) = &options.trace {
        let slices = || {
            pieces.iter().map(|&(name, from, to)| {
                (name, from.wrapping_add(process.shift_ns), to.wrapping_add(process.shift_ns))
            })
        };
        formats::perfetto::write(Some(path), &run, &Filter::default(), |trace| {
            trace.add_slices("Critical path", slices())
        })?;
    }
    Ok(ExitCode::SUCCESS)
}
