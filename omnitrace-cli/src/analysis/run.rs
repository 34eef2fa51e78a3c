//! The journals of one run, on one clock.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use indicatif::{ProgressBar, ProgressStyle};
use omnitrace_journal::Journal;
use omnitrace_journal::format::header::Header;
use omnitrace_report::find;

/// A recording process.
pub struct Process {
    pub journal: Journal,
    /// What takes its times to the run's clock, wrapping.
    pub shift_ns: u64,
    /// Counts the run's hosts from 0.
    pub host: u32,
}

impl Process {
    pub fn header(&self) -> &Header {
        self.journal.header()
    }

    pub fn label(&self) -> String {
        let header = self.header();
        header.rank.map_or_else(|| format!("pid {}", header.pid), |rank| format!("rank {rank}"))
    }
}

/// Its clock is the monotonic one of the host that started first. Other hosts join it by their time of day.
pub struct Run {
    pub processes: Vec<Process>,
    pub start_ns: u64,
    pub hosts: usize,
}

impl Run {
    fn new(journals: Vec<Journal>) -> Self {
        let mut headers = Vec::from_iter(journals.iter().map(|journal| journal.header().clone()));
        headers.sort_by_key(|header| header.start_unix_ns);
        let epoch = |header: &Header| header.start_unix_ns.wrapping_sub(header.start_ns);
        let (mut hosts, first) = (Vec::<&Header>::new(), &headers[0]);
        for header in &headers {
            hosts.extend(hosts.iter().all(|host| host.boot != header.boot).then_some(header));
        }
        let process = |journal: Journal| {
            let host = hosts.iter().position(|host| host.boot == journal.header().boot).unwrap_or(0);
            Process { journal, shift_ns: epoch(hosts[host]).wrapping_sub(epoch(first)), host: host as u32 }
        };
        Self {
            processes: journals.into_iter().map(process).collect(),
            start_ns: first.start_ns,
            hosts: hosts.len(),
        }
    }

    /// Goes through the processes, with a progress bar on a terminal once that has taken a while.
    pub fn each(&self, mut visit: impl FnMut(&Process) -> Result<()>) -> Result<()> {
        let style = ProgressStyle::with_template("{spinner} reading journal {pos} of {len}, {elapsed}")?;
        let bar = ProgressBar::new(self.processes.len() as u64).with_style(style);
        bar.enable_steady_tick(Duration::from_millis(300));
        let outcome = self.processes.iter().try_for_each(|process| (bar.inc(1), visit(process)).1);
        bar.finish_and_clear();
        outcome
    }
}

/// The runs below a folder, the newest first, and why other journals there cannot be read. There is at least one run.
pub fn runs(folder: &Path) -> Result<(Vec<Run>, Vec<String>)> {
    let shown = folder.display();
    if folder.is_file() {
        bail!("{shown} is a file; give the folder that holds the journal");
    }
    let found = find(folder, usize::MAX).with_context(|| format!("cannot read {shown}"))?;
    let failures =
        Vec::from_iter(found.unreadable.iter().map(|(path, error)| format!("{}: {error}", path.display())));
    match failures.first() {
        _ if !found.runs.is_empty() => Ok((found.runs.into_iter().map(Run::new).collect(), failures)),
        Some(failure) => bail!("{failure}"),
        None if folder.read_dir()?.next().is_none() => {
            bail!("{shown} is empty: there is no omnitrace journal in it")
        }
        None => bail!(
            "there is no omnitrace journal in or below {shown}; traces and profiles alone cannot be read"
        ),
    }
}
