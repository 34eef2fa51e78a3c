//! `omnitrace report`: completes the files of a run, and shows it as one tree or in one file.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use omnitrace_analysis::merged::{Merged, Order};
use omnitrace_analysis::{Filter, Process, Run, Runs};
use omnitrace_journal::replay::NoTimeline;
use omnitrace_report::{Escaped, Ranks, Report, SampleRows};
use omnitrace_settings::{Interval, local_time};

use crate::formats::{self, Format, deliver, page};
use crate::stderr::say;
use crate::verdict::Evidence;
use crate::{causal_report, filter, progress, symbols};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Sort {
    Total,
    #[value(name = "self")]
    Own,
    Calls,
    /// The slowest rank's time
    Max,
    Name,
}

impl From<Sort> for Order {
    fn from(sort: Sort) -> Self {
        match sort {
            Sort::Total => Self::Total,
            Sort::Own => Self::Own,
            Sort::Calls => Self::Calls,
            Sort::Max => Self::Max,
            Sort::Name => Self::Name,
        }
    }
}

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
    /// The order of the rows; with --flat or --lines it is `self` by default
    #[arg(long, default_value = "total", ignore_case = true)]
    #[arg(default_value_ifs([("flat", "true", "self"), ("lines", "true", "self")]))]
    sort: Sort,
    /// The percentiles of each path's calls, and its slowest calls with their fields
    #[arg(long, conflicts_with_all = ["rows", "sampled"])]
    latency: bool,
    /// Only the end of the run, such as its last 30s
    #[arg(long, value_name = "TIME", conflicts_with_all = ["from", "to"])]
    last: Option<Interval>,
    /// The sampled time on each line of the source, in rows named FILE:LINE
    #[arg(long, group = "rows")]
    lines: bool,
    /// The sampled time in a function, by who called it
    #[arg(long, value_name = "FUNCTION", group = "rows", conflicts_with = "flat")]
    callers: Option<String>,
    /// A function's source, with the sampled time on each line
    #[arg(long, value_name = "FUNCTION", group = "rows", conflicts_with_all = ["format", "top"])]
    source: Option<String>,
    #[command(flatten)]
    causal: causal_report::Flags,
    #[command(flatten)]
    symbols: symbols::Flag,
    #[command(flatten)]
    filter: filter::Flags,
}

impl Options {
    fn filter(&self, format: Format) -> Result<Filter> {
        let filter = self.filter.filter()?;
        let rows = (self.lines.then_some(SampleRows::Lines))
            .or(self.callers.clone().map(SampleRows::CallersOf))
            .or(self.source.clone().map(SampleRows::LinesOf));
        if rows.is_some() && (format.is_timeline() || !filter.categories.is_empty()) {
            bail!(
                "--lines, --callers and --source are views of the samples, without a timeline or categories"
            );
        }
        let usual = if format == Format::Pprof { SampleRows::FunctionLines } else { SampleRows::Functions };
        Ok(Filter { sampled: filter.sampled || rows.is_some(), sample_rows: rows.unwrap_or(usual), ..filter })
    }
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let (runs, output) = (Runs::find(&options.folder)?, options.output.as_deref());
    let chosen = options.format.or(output.map(Format::of));
    let is_page = chosen == Some(Format::Html);
    if options.causal.causal && !is_page {
        return causal_report::write(&options.causal, &runs, options.latency, chosen, output)
            .map(|()| ExitCode::SUCCESS);
    }
    let causal =
        if is_page { causal_report::for_page(&options.causal, &runs, options.latency)? } else { None };
    let Runs { newest: mut run, older, unreadable } = runs;
    let mut failures = Vec::from_iter(unreadable.iter().map(ToString::to_string));
    options.symbols.apply()?;
    let format = chosen.unwrap_or(Format::Text);
    let (mut filter, flat) =
        (options.filter(format)?, options.flat || options.lines || options.source.is_some());
    let recorded = run.processes.len();
    filter.narrow(&mut run)?;
    options.last.inspect(|time| filter.keep_last(&run, time.0));
    if options.latency && format != Format::Text && !options.causal.causal {
        bail!("--latency is a table of text; a .csv file has the percentiles too");
    }
    if matches!(format, Format::Perfetto | Format::Pprof) && output.is_none() && io::stdout().is_terminal() {
        bail!("this format is binary; name a file with -o");
    }
    if (format.is_timeline() || format == Format::Json) && (options.flat || options.top.is_some()) {
        bail!("--flat and --top are views of the merged tree, which this format does not hold");
    }
    let mut remarks = Vec::from_iter(older.iter().map(mention));
    if !filter.sampled && !options.latency && !format.is_timeline() && has_only_samples(&run) {
        filter.sampled = true;
        remarks.push("the benchmark has no regions, so these are its stack samples".into());
    }
    if run.hosts > 1 {
        remarks.push(format!(
            "{} hosts are aligned by their time of day, and by their MPI messages where they have any",
            run.hosts
        ));
    }
    if format == Format::Perfetto {
        formats::perfetto::write(output, &run, &filter, |_| Ok(()))?;
    } else if format == Format::Otf2 {
        formats::otf2::write(output, &run, &filter)?;
    } else if format == Format::Html && options.source.is_none() {
        let (folder, filter, top, order) = (&options.folder, &filter, options.top, options.sort.into());
        let (is_whole, remarks) = (run.processes.len() == recorded, std::mem::take(&mut remarks));
        page::write_report(
            output,
            &run,
            &page::Request { folder, filter, is_whole, flat, order, top, remarks, causal },
        )?;
    } else {
        let (mut merged, mut ranks) = (Merged::new(&filter, flat), Ranks::new(run.processes.len()));
        let mut evidence = Evidence::default();
        let has_verdict =
            format == Format::Text && !filter.is_excerpt() && !filter.sampled && !options.latency;
        // Files come first, so that a closed pipe cannot stop their recovery.
        let write = |process: &Process| chosen.is_none().then(|| Report::write(&process.journal));
        progress::each_after(&run, write, |process, mut written| {
            failures.extend(written.as_mut().and_then(|report| report.failure.take()));
            let report =
                written.filter(|_| !filter.has_window()).unwrap_or_else(|| filter.read(&run, process));
            let profile = filter.profile(&report);
            if format == Format::Json {
                ranks.add(&report, &profile)?;
            }
            if has_verdict {
                evidence.add(&report, &profile);
            }
            merged.add(process.label(), &report, &profile);
            if filter.is_cut(&run, process, &report) {
                merged.note("a window leaves out whatever the timeline has not kept".into(), None);
            }
            if !report.sampled[0].rows.is_empty() && !filter.sampled {
                merged.note("the run has stack samples, which --sampled shows".into(), None);
            }
            Ok(())
        })?;
        let is_whole = has_verdict && run.processes.len() == recorded;
        let verdict = evidence.judge(&run, is_whole, &options.folder, &mut remarks);
        if let Some(name) = options.callers.iter().chain(&options.source).find(|_| merged.nodes.is_empty()) {
            merged.warnings().iter().for_each(say);
            bail!(
                "no sample has a function called {}; `--sampled --flat` lists those that have",
                Escaped(name)
            );
        }
        let shown = merged.shown(options.sort.into(), options.top.unwrap_or(usize::MAX));
        match format {
            Format::Text | Format::Html => remarks.drain(..).for_each(|remark| merged.note(remark, None)),
            _ => remarks.extend(merged.warnings()),
        }
        deliver(output, |out| match format {
            _ if options.source.is_some() => Ok(formats::source::write(out, &merged)?),
            _ if options.latency => Ok(formats::text::write_latencies(out, &merged, &shown)?),
            Format::Json => Ok(ranks.write(out)?),
            Format::Csv => formats::csv::write(out, &merged, &shown),
            Format::Folded => Ok(formats::folded::write(out, &merged, &shown)?),
            Format::Pprof => Ok(formats::pprof::write(out, &merged, &shown)?),
            Format::Text | Format::Perfetto | Format::Otf2 | Format::Html => {
                formats::text::write(out, &merged, &shown, &filter.sample_rows)?;
                Ok(verdict.write(out, &options.folder)?)
            }
        })?;
    }
    remarks.iter().chain(&failures).for_each(say);
    Ok(if failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::from(2) })
}

/// Whether it is a benchmark without regions, whose samples are all that it has to show.
fn has_only_samples(run: &Run) -> bool {
    run.benchmark().is_some() && {
        let replay = run.processes[0].journal.replay(&mut NoTimeline);
        replay.tree.nodes().iter().all(|node| node.slices == 0) && !replay.samples.nodes().is_empty()
    }
}

fn mention(run: &Run) -> String {
    let (header, path) = (run.processes[0].header(), run.processes[0].journal.path().to_string_lossy());
    let started = local_time((header.start_unix_ns / 1_000_000_000) as i64, "%F %T");
    let others = if run.processes.len() > 1 {
        format!(" and {} more", run.processes.len() - 1)
    } else {
        String::new()
    };
    format!(
        "an older run of {}, {started}: {}{others}",
        Escaped(run.benchmark().unwrap_or(header.program())),
        Escaped(&path)
    )
}
