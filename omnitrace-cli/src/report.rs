//! `omnitrace report`: completes the files of a run, and shows it as one tree or in one file.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use omnitrace_journal::Journal;
use omnitrace_report::{Escaped, Ranks, Report, Symbols};
use omnitrace_settings::local_time;
use serde_json::{Value, json};

use crate::analysis::filter::Filter;
use crate::analysis::merged::{Merged, Order};
use crate::analysis::plots::Plots;
use crate::analysis::run::{Process, Run, runs};
use crate::formats::{self, Format, deliver};
use crate::stderr::say;

/// The HTML report plots the gauges of this many processes.
const PLOTTED: usize = 4;

/// Print one call tree for all the processes of a run, or write it in another format.
///
/// Without a format or a file, this also writes any standard file that is missing. So it recovers a run that was
/// killed, and shows where a running one stands. If the folder holds several runs, the newest is taken.
#[derive(clap::Args)]
pub struct Options {
    /// An output folder, a folder above one, or a journal
    folder: PathBuf,
    /// By default what the file's name suggests, or text
    #[arg(short, long, ignore_case = true)]
    format: Option<Format>,
    /// The file to write; by default stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// One row for each name, whatever called it
    #[arg(long)]
    flat: bool,
    /// Only the first N rows by the order, and those above them
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// The order of the rows; with --flat it is `self` by default
    #[arg(long, default_value = "total", default_value_if("flat", "true", "self"), ignore_case = true)]
    sort: Order,
    #[command(flatten)]
    filter: Filter,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let (mut runs, mut failures) = runs(&options.folder)?;
    let (mut run, output) = (runs.remove(0), options.output.as_deref());
    let chosen = options.format.or(output.map(Format::of));
    let format = chosen.unwrap_or(Format::Text);
    options.filter.narrow(&mut run)?;
    if matches!(format, Format::Perfetto | Format::Pprof) && output.is_none() && io::stdout().is_terminal() {
        bail!("this format is binary; name a file with -o");
    }
    if matches!(format, Format::Perfetto | Format::Json) && (options.flat || options.top.is_some()) {
        bail!("--flat and --top are views of the merged tree, which this format does not hold");
    }
    let mut remarks = Vec::from_iter(runs.iter().map(older));
    if run.hosts > 1 {
        remarks.push(format!(
            "{} hosts are aligned by their time of day, and only as well as their clocks agree",
            run.hosts
        ));
    }
    if format == Format::Perfetto {
        formats::perfetto::write(output, &run, &options.filter, |_| ())?;
    } else {
        let (mut merged, mut ranks, mut plots) =
            (Merged::new(options.flat), Ranks::new(run.processes.len()), Vec::new());
        // Files come first, so that a closed pipe cannot stop their recovery.
        run.each(|process| {
            let mut written = chosen.is_none().then(|| complete(&process.journal));
            failures.extend(written.as_mut().and_then(|report| report.failure.take()));
            let plotted = (format == Format::Html && merged.processes.len() < PLOTTED).then_some(&mut plots);
            let report = written
                .filter(|_| !options.filter.has_window())
                .unwrap_or_else(|| read(&run, process, &options.filter, plotted));
            let profile = options.filter.profile(&report);
            if format == Format::Json {
                ranks.add(&report, &profile)?;
            }
            merged.add(process.label(), &report, &profile);
            if options.filter.has_window() && report.replay.gap.is_some() {
                merged.note("a window leaves out whatever the timeline has not kept".into(), None);
            }
            if !report.sampled[0].rows.is_empty() && !options.filter.is_sampled() {
                merged.note("the run has stack samples, which --sampled shows".into(), None);
            }
            Ok(())
        })?;
        let top = options.top.unwrap_or(if format == Format::Html {
            formats::html::MOST_PATHS
        } else {
            usize::MAX
        });
        let shown = merged.shown(options.sort, top);
        match format {
            Format::Text | Format::Html => remarks.drain(..).for_each(|remark| merged.note(remark, None)),
            _ => remarks.extend(merged.warnings()),
        }
        deliver(output, |out| match format {
            Format::Json => Ok(ranks.write(out)?),
            Format::Csv => formats::csv::write(out, &merged, &shown),
            Format::Folded => Ok(formats::folded::write(out, &merged, &shown)?),
            Format::Pprof => Ok(formats::pprof::write(out, &merged, &shown)?),
            Format::Html => Ok(formats::html::write(out, &merged, &shown, &plots)?),
            Format::Text | Format::Perfetto => Ok(formats::text::write(out, &merged, &shown)?),
        })?;
    }
    remarks.iter().chain(&failures).for_each(say);
    Ok(if failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::from(2) })
}

fn older(run: &Run) -> String {
    let (header, path) = (run.processes[0].header(), run.processes[0].journal.path().to_string_lossy());
    let started = local_time((header.start_unix_ns / 1_000_000_000) as i64, "%F %T");
    let others = if run.processes.len() > 1 {
        format!(" and {} more", run.processes.len() - 1)
    } else {
        String::new()
    };
    format!("an older run of {}, {started}: {}{others}", Escaped(header.program()), Escaped(&path))
}

/// Replays a process within the filter's window, and adds its plots if they are wanted.
pub fn read(run: &Run, process: &Process, filter: &Filter, plots: Option<&mut Vec<Value>>) -> Report {
    let mut timeline = Plots(filter.window(run, process), Default::default());
    let replay = process.journal.replay(&mut timeline);
    let series = timeline.1.into_iter().map(|(label, mut series)| {
        let name = replay.names.get(label);
        let whose = if run.processes.len() > 1 { format!("{}: ", process.label()) } else { String::new() };
        series.points.sort_by_key(|point| point.0);
        let points = Vec::from_iter(series.points.iter().map(|&(ns, value)| (ns.saturating_sub(process.header().start_ns), value)));
        json!({ "name": format!("{whose}{}", Escaped(&name.text).cut(80)), "unit": name.quantity.as_ref().map_or("", |it| &it.unit), "points": points })
    });
    plots.into_iter().zip([series]).for_each(|(plots, series)| plots.extend(series.take(64)));
    Report::new(&process.journal, replay, &mut Symbols::open(process.journal.path()))
}

/// Reads a journal, and writes its missing files unless its process is still there to do that.
pub fn complete(journal: &Journal) -> Report {
    if journal.is_running() {
        return Report::read(journal);
    }
    // In a read-only folder the rings are simply read where they are.
    journal.collect_rings().ok();
    Report::write(journal)
}
