//! Gives a rank's number and file names to its program.
//!
//! Every process below a launcher's task has the rank's variables, and with `--sample` each of them is recorded: a
//! wrapper script, what it runs first, a forked worker. Which one is the program shows only at the end.

use std::collections::BTreeMap;
use std::{fs, io};

use omnitrace_journal::format::header::Header;
use omnitrace_journal::format::layout::Naming;
use omnitrace_journal::{Journal, Liveness};
use omnitrace_report::{Profile, Report, View};
use omnitrace_settings::Settings;

use super::leftovers::is_journal_only;
use crate::stderr::say;

/// Settles the rank `ours`, or every rank if we stand above the launcher. The journals are in the order of their starts.
pub fn settle(journals: &[Journal], ours: Option<u32>, settings: &Settings) {
    let mut ranks = BTreeMap::<u32, Vec<&Journal>>::new();
    for journal in journals {
        if let Some(rank) = journal.header().rank.filter(|&rank| ours.is_none_or(|ours| ours == rank)) {
            ranks.entry(rank).or_default().push(journal);
        }
    }
    let is_over = |journal: &&Journal| {
        (Report::is_written(journal) || is_journal_only(journal))
            && journal.header().is_of_this_boot()
            && journal.liveness() == Liveness::Ended
    };
    for (rank, journals) in ranks.into_iter().filter(|(_, journals)| journals.iter().all(is_over)) {
        let id = if settings.use_pid { format!("-{rank}") } else { String::new() };
        if let Err(error) = keep_programs(&journals).and_then(|program| take_name(program, &id)) {
            say(format_args!("cannot name the files of rank {rank}: {error}"));
        }
    }
}

/// Those with regions of their own keep the rank, or else the one that has computed most. Returns the first of them.
fn keep_programs<'a>(journals: &[&'a Journal]) -> io::Result<&'a Journal> {
    if let [only] = journals {
        return Ok(only);
    }
    let work = Vec::from_iter(journals.iter().map(|journal| work(&Report::read(journal))));
    let most = work.iter().copied().fold(0.0, f64::max);
    for (journal, _) in journals.iter().zip(&work).filter(|(_, work)| **work < most) {
        rename(journal, &format!("-{}", journal.header().pid), None)?;
    }
    Ok(journals[work.iter().position(|&work| work == most).unwrap_or(0)])
}

/// The CPU time that was sampled. Any region but those of the thread hooks outweighs that.
fn work(report: &Report) -> f64 {
    let names = &report.replay.names;
    let profile = Profile::new(&report.replay, View::default());
    if profile.rows.iter().any(|row| &*names.get(names.get(row.label).category).text != "pthread") {
        return f64::INFINITY;
    }
    report.sampled[1].rows.iter().map(|row| row.exclusive.sum).sum()
}

/// A process that finds its names taken counts up from 2. Those that it passed over may be free by now.
fn take_name(journal: &Journal, id: &str) -> io::Result<()> {
    let Some(naming) = Naming::of(journal.path()) else { return Ok(()) };
    let attempts = naming.suffix.strip_prefix(id).and_then(|rest| rest.strip_prefix('-')?.parse().ok());
    let suffixes =
        (1..attempts.unwrap_or(1)).map(|at: u32| if at == 1 { id.into() } else { format!("{id}-{at}") });
    for suffix in suffixes {
        if rename(journal, &suffix, journal.header().rank)? {
            break;
        }
    }
    Ok(())
}

/// Writes a journal's reports anew under another suffix. Returns false, and changes nothing, if that cannot be.
fn rename(journal: &Journal, suffix: &str, rank: Option<u32>) -> io::Result<bool> {
    let Some(naming) = Naming::of(journal.path()) else { return Ok(false) };
    let naming = Naming { suffix: suffix.into(), ..naming };
    if naming.is_taken(Settings::from_pairs(&journal.header().settings).perfetto_file.as_ref())? {
        return Ok(false);
    }
    let has_reports = Report::is_written(journal);
    let reports = |journal: &Journal| match has_reports.then(|| Report::write(journal)) {
        Some(Report { failure: Some(failure), .. }) => Err(io::Error::other(failure)),
        report => Ok(report.map_or(Vec::new(), |it| it.files)),
    };
    // Reports go only if the journal can give them again.
    let Ok(files) = reports(journal) else { return Ok(false) };
    Header { rank, ..journal.header().clone() }.write(journal.path())?;
    fs::rename(journal.path(), naming.journal())?;
    files.iter().try_for_each(fs::remove_file)?;
    let renamed = Journal::open(&naming.journal()).map_err(io::Error::other)?;
    reports(&renamed).map(|_| true)
}
