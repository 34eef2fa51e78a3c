//! `omnitrace report`: completes the files of a run, and prints its call trees.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use omnitrace_journal::Journal;
use omnitrace_report::{Plain, Report, Summary, find};
use omnitrace_settings::local_time;

use crate::say;

/// Print the call tree of a recording, and write any of its files that are missing.
///
/// This also recovers a run that was killed, and shows where a running one stands. If the folder holds
/// several runs, the newest is shown and the others are listed.
#[derive(clap::Args)]
pub struct Options {
    /// An output folder, a folder above one, or a journal
    folder: PathBuf,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let folder = options.folder.display();
    if options.folder.is_file() {
        bail!("{folder} is a file; give the folder that holds the journal");
    }
    let found = find(&options.folder, usize::MAX).with_context(|| format!("cannot read {folder}"))?;
    let mut failures: Vec<_> =
        found.unreadable.iter().map(|(path, error)| format!("{}: {error}", path.display())).collect();
    if found.runs.is_empty() && failures.is_empty() {
        bail!("there is no omnitrace journal in or below {folder}");
    }
    // Files come first, so that a closed pipe cannot stop their recovery.
    let mut text = Vec::new();
    for journal in found.runs.first().into_iter().flatten() {
        let mut report = complete(journal);
        write!(text, "{}", Summary { report: &report, rows: usize::MAX })?;
        failures.extend(report.failure.take());
    }
    for run in found.runs.iter().skip(1) {
        let (header, path) = (run[0].header(), run[0].path().to_string_lossy());
        let started = local_time((header.start_unix_ns / 1_000_000_000) as i64, "%F %T");
        let others = if run.len() > 1 { format!(" and {} more", run.len() - 1) } else { String::new() };
        writeln!(
            text,
            "omnitrace: an older run of {}, {started}: {}{others}",
            Plain(header.program()),
            Plain(&path)
        )?;
    }
    failures.iter().for_each(say);
    io::stdout().write_all(&text)?;
    Ok(if failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::from(2) })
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
