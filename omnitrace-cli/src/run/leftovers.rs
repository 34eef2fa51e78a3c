//! Finds the journals that a program has left, and finishes those that it could not.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use omnitrace_journal::format::header::Header;
use omnitrace_journal::format::layout::{self, Naming};
use omnitrace_journal::{Journal, Liveness};
use omnitrace_report::{Content, Report, closing, content, find_except};
use omnitrace_settings::{Environment, Launch, Noticeboard, Settings};

use crate::stderr::say;

/// The journals of this run. Placeholders such as `%pid%` give each process a folder of its own, so the search
/// starts at the last folder that has none.
pub fn journals(settings: &Settings, launch: &Launch, environment: &Environment, run: &str) -> Vec<Journal> {
    let folder = settings.output(launch, environment).0;
    let written = Path::new(&settings.output_path).join(&settings.output_prefix);
    let varying = written.iter().position(|part| part.to_string_lossy().contains(['%', '$']));
    let shared = varying.unwrap_or(usize::MAX).min(folder.iter().count());
    let (top, depth) = (PathBuf::from_iter(folder.iter().take(shared)), folder.iter().count() - shared + 1);
    let search = |is_unwanted: &dyn Fn(&Naming) -> bool| {
        let runs = find_except(&top, depth, is_unwanted).map(|found| found.runs).unwrap_or_else(|error| {
            if error.kind() != io::ErrorKind::NotFound {
                let folder = folder.display();
                say(format_args!(
                    "cannot search {folder}: {error}; `omnitrace report` finishes what is there"
                ));
            }
            Vec::new()
        });
        runs.into_iter().find(|journals| journals[0].header().run == run).unwrap_or_default()
    };
    // A batch script has a rank's variables too, but no run: its ranks are all below it.
    let is_task = launch.run(environment).is_some();
    // If each rank opened the journals of all, the file system's work would grow with the square of their number.
    if let (Some(rank), Some(size), true) = (launch.rank, launch.size, settings.use_pid && is_task) {
        let id = |naming: &Naming| naming.suffix.strip_prefix('-')?.split('-').next()?.parse::<u32>().ok();
        let own = search(&|naming| id(naming).is_some_and(|id| id < size && id != rank));
        // MPI may have given the program another rank than the launcher did.
        if own.iter().any(|journal| journal.header().rank == Some(rank) && journal.header().is_of_this_boot())
        {
            return own;
        }
    }
    search(&|_| false)
}

/// Whether a process on this host has ended without its reports.
fn is_left(journal: &Journal) -> bool {
    // Another rank's `omnitrace run` may have given the name to another process since it was opened.
    let is_in_place = || Header::read(journal.path()).is_ok_and(|header| header == *journal.header());
    !Report::is_written(journal)
        && journal.header().is_of_this_boot()
        && journal.liveness() == Liveness::Ended
        && is_in_place()
}

/// Removes what helper processes have left. The `first` process stays if it is all that there is to see.
pub fn without_idle(journals: Vec<Journal>, first: u32, settings: &Settings) -> Vec<Journal> {
    let contents =
        Vec::from_iter(journals.iter().map(|it| if is_left(it) { content(it) } else { Content::Events }));
    let all_idle = contents.iter().all(|content| content.is_idle());
    let mut kept = Vec::new();
    for (journal, content) in journals.into_iter().zip(contents) {
        let wanted = settings.asks_for_gauges() || settings.use_sampling || content == Content::ThreadHooks;
        if !content.is_idle() || all_idle && wanted && journal.header().pid == first {
            kept.push(journal);
        } else {
            journal.collect_rings().and_then(|()| std::fs::remove_dir_all(journal.path())).ok();
            let folders = journal.path().ancestors().skip(1).take(1 + usize::from(settings.time_output));
            folders.for_each(|folder| _ = std::fs::remove_dir(folder));
        }
    }
    kept
}

/// Whether the process was to leave no reports.
pub fn is_journal_only(journal: &Journal) -> bool {
    Settings::from_pairs(&journal.header().settings).journal_only
}

fn has_rings(journal: &Journal) -> bool {
    journal.path().join(layout::RINGS).exists()
}

/// Speaks for a run that leaves only journals and is no job. Helpers often end by `exec` or `_exit`, so only a program
/// that `was_killed` is said to have left its recording unfinished.
pub fn close_journal_only(journals: &[Journal], first: u32, was_killed: bool) {
    let of_program = journals.iter().rfind(|it| it.header().pid == first).or(journals.first());
    if let Some(journal) = of_program.filter(|it| is_journal_only(it)) {
        let is_finished = !was_killed || !has_rings(journal);
        let text = closing::after_journal(journal.path(), journal.header(), is_finished, None);
        io::stderr().write_all(text.as_bytes()).ok();
    }
}

/// Writes the reports of a process that has ended without them, or else makes its journal whole.
pub fn finish(journal: &Journal, settings: &Settings, job: Option<Noticeboard>) {
    if !is_left(journal) {
        return;
    }
    let (text, failure) = if is_journal_only(journal) {
        // Once the job is over, this host's temporary folder is out of reach.
        let failure = journal
            .collect_rings()
            .err()
            .map(|error| format!("cannot bring the last events into {}: {error}", journal.path().display()));
        // A process that has finished has removed its rings, and has had its say.
        let text = (job.is_some() && has_rings(journal))
            .then(|| closing::after_journal(journal.path(), journal.header(), false, job.as_ref()));
        (text, failure)
    } else {
        let report = Report::write(journal);
        ((settings.verbose >= 0).then(|| closing::after_reports(&report, job.as_ref())), report.failure)
    };
    if let Some(text) = text.filter(|_| settings.verbose >= 0) {
        io::stderr().write_all(text.as_bytes()).ok();
    }
    failure.iter().for_each(say);
}
