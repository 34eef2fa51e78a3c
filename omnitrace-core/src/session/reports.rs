//! What happens once a journal is complete: its reports, and the summary on stderr.

use std::path::PathBuf;

use super::active::Ended;
use crate::finished::{Finished, Report};
use omnitrace_recorder::os;
#[cfg(feature = "reports")]
use omnitrace_report::closing;

/// If the program has `asked` for the end, it gets a report also where no file is written.
#[cfg(feature = "reports")]
pub fn write(ended: &mut Ended, asked: bool) -> Result<Option<Report>, String> {
    let Ended { journal, plan, early, .. } = ended;
    let (journal, job) = (open(journal)?, plan.job.as_ref());
    if plan.settings.journal_only {
        // Outside a job, `omnitrace run` speaks once for all its processes.
        let speaks = job.is_some() || std::env::var_os("OMNITRACE_RUN_PID").is_none();
        if plan.settings.verbose >= 0 && ended.whole && speaks {
            os::print(&closing::after_journal(journal.path(), journal.header(), true, job));
        }
        return Ok(asked.then(|| Report::read(&journal)));
    }
    let mut report = Report::write_from(&journal, early.take());
    if plan.settings.cout_output {
        let mut tables = Vec::new();
        report.write_tables(&mut tables).ok();
        os::print(&String::from_utf8_lossy(&tables));
    }
    // One message about the disk is enough.
    if plan.settings.verbose >= 0 && ended.whole && report.failure.is_none() {
        os::print(&closing::after_reports(&report, job));
        if plan.settings.verbose > 0 {
            report.files.iter().for_each(|file| os::say(format_args!("wrote {}", file.display())));
        }
    }
    report.failure.take().map_or(Ok(Some(report)), Err)
}

#[cfg(not(feature = "reports"))]
pub fn write(ended: &mut Ended, _asked: bool) -> Result<Option<Report>, String> {
    if ended.plan.settings.verbose >= 0 {
        let folder = ended.plan.job.as_ref().map_or(&ended.journal, |job| &job.shared).display();
        os::say_for_job(format_args!("for the trace and the profile, run: omnitrace report {folder}"));
    }
    Ok(None)
}

/// Whether this process of `omnitrace run` has only gauges and thread hooks to show.
pub fn is_idle_in_run(_ended: &Ended) -> bool {
    #[cfg(feature = "reports")]
    if std::env::var_os("OMNITRACE_RUN_PID").is_some() {
        return open(&_ended.journal).is_ok_and(|journal| omnitrace_report::content(&journal).is_idle());
    }
    false
}

/// The reports of a journal that another copy of this crate has finished.
#[cfg(feature = "reports")]
pub fn reread(journal: PathBuf) -> Result<Finished, String> {
    let opened = open(&journal)?;
    let journal_only = omnitrace_settings::Settings::from_pairs(&opened.header().settings).journal_only;
    let mut report = if journal_only { Report::read(&opened) } else { Report::write(&opened) };
    report.failure.take().map_or(Ok(Finished { journal, report: Some(report) }), Err)
}

#[cfg(not(feature = "reports"))]
pub fn reread(journal: PathBuf) -> Result<Finished, String> {
    Ok(Finished { journal, report: None })
}

#[cfg(feature = "reports")]
fn open(journal: &std::path::Path) -> Result<omnitrace_journal::Journal, String> {
    omnitrace_journal::Journal::open_own(journal)
        .map_err(|error| format!("cannot read {}: {error}", journal.display()))
}
