//! The last moments of a running process, as a trace.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::Duration;

use omnitrace_journal::Journal;
use omnitrace_report::{Perfetto, Symbols};
use omnitrace_settings::Settings;

use crate::cut::Cut;
use crate::filter::Filter;
use crate::run::Run;
use crate::stream::Correction;

/// Writes the trace of this much of the end of the journal that the calling process records into.
pub fn save_last(
    journal: &Path,
    time: Duration,
    create: impl FnOnce() -> io::Result<File>,
) -> io::Result<()> {
    let run = &Run::new(vec![Journal::open_running(journal).map_err(io::Error::other)?]);
    let (process, mut filter) = (&run.processes[0], Filter::default());
    filter.keep_last(run, time);
    let (settings, mut symbols) =
        (Settings::from_pairs(&process.header().settings), Symbols::open(process.journal.path()));
    let trace = Perfetto::new(1, create()?, process.header(), &settings, &mut symbols);
    let mut cut = Cut::new(trace, &filter, run, process, Correction::default());
    let damage = process.journal.replay(&mut cut).damage;
    cut.inner.finish()?;
    damage.map_or(Ok(()), |damage| {
        Err(io::Error::other(format!("the journal is read only up to a fault: {damage}")))
    })
}
