//! What a process says on stderr when its recording has ended. Of a parallel job, one rank speaks for all.

use std::fmt::Write;
use std::path::Path;

use omnitrace_journal::format::header::Header;
use omnitrace_journal::format::layout::Naming;
use omnitrace_settings::Noticeboard;

use crate::{Escaped, Report, Summary};

/// What a rank claims if it speaks in place of rank 0.
const SUMMARY: &str = "the summary";
const ONLY_NEWS: &str = "the other ranks print only what is new";

/// The summary. The other ranks of a job give only those notes that nobody has given yet.
pub fn after_reports(report: &Report, job: Option<&Noticeboard>) -> String {
    let Some(job) = job else { return Summary::short(report).to_string() };
    let header = &report.header;
    let speaks = speaks_for_job(header, job);
    let mut text = String::new();
    if speaks {
        Summary::short(report).write_times(&mut text).ok();
    }
    for note in report.open_regions().into_iter().chain(report.notes()).filter(|note| job.claim(note)) {
        writeln!(text, "omnitrace: {note} (first seen in {})", who(header)).ok();
    }
    if speaks {
        let folder = quoted(&job.shared);
        writeln!(text, "omnitrace: {ONLY_NEWS}; for all of them, run: omnitrace report {folder}").ok();
    }
    text
}

/// The same for a process that leaves only its journal, which is at `path`.
pub fn after_journal(path: &Path, header: &Header, is_finished: bool, job: Option<&Noticeboard>) -> String {
    const UNFINISHED: &str = "the process ended without finishing its recording";
    let mut text = String::new();
    if !is_finished && job.is_none_or(|job| job.claim(UNFINISHED)) {
        let first = if job.is_some() { "first seen in " } else { "" };
        writeln!(text, "omnitrace: {UNFINISHED} ({first}{})", who(header)).ok();
    }
    if job.is_none_or(|job| speaks_for_job(header, job)) {
        let folder = quoted(job.map_or(path.parent().unwrap_or(path), |job| &job.shared));
        writeln!(text, "omnitrace: for the trace and the profile, run: omnitrace report {folder}").ok();
    }
    text
}

/// Rank 0 does. If that has no journal, as when only some ranks are recorded, the first to end takes its place.
fn speaks_for_job(header: &Header, job: &Noticeboard) -> bool {
    let (folder, prefix) = job.first_rank.clone();
    match header.rank {
        None => false,
        Some(0) => !job.has(SUMMARY),
        Some(_) => !Naming { folder, prefix, suffix: "-0".into() }.journal().exists() && job.claim(SUMMARY),
    }
}

fn who(header: &Header) -> String {
    header.rank.map_or_else(|| format!("pid {}", header.pid), |rank| format!("rank {rank}"))
}

/// A folder as one word of a command that the user can paste.
pub fn quoted(folder: &Path) -> String {
    let text = folder.to_string_lossy();
    shell_word(&if text.starts_with('-') { format!("./{text}") } else { text.into() })
}

/// The same for any text.
pub fn shell_word(text: &str) -> String {
    let text = Escaped(text).to_string();
    let is_plain = text.chars().all(|it| it.is_alphanumeric() || "/._-+:,@".contains(it));
    if is_plain { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
