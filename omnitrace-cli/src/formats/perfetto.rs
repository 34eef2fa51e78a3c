//! One trace for all the processes of a run.

use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;

use anyhow::{Context, Result};
use flate2::{Compression, write::GzEncoder};
use omnitrace_analysis::{Arrows, Cut, Filter, Run, distinct_id};
use omnitrace_journal::format::header::Header;
use omnitrace_report::{Perfetto, Symbols};
use omnitrace_settings::Settings;

use super::lacks::Lacks;
use crate::progress;

/// `add` may put more into each process's trace.
pub fn write(
    path: Option<&Path>,
    run: &Run,
    filter: &Filter,
    add: impl Fn(&mut Perfetto<'_>) -> Result<()>,
) -> Result<()> {
    let beside = path
        .filter(|path| !path.starts_with("/dev"))
        .map_or_else(std::env::temp_dir, |path| super::folder_of(path).into());
    let mut plain: File =
        tempfile::tempfile_in(&beside).with_context(|| format!("cannot write into {}", beside.display()))?;
    let (arrows, mut sequence, mut place) = (Arrows::of(run)?, 1, 0);
    arrows.matching.notes().iter().for_each(crate::stderr::say);
    let mut lacks = Lacks::default();
    progress::each(run, |process| {
        let (own, correction) = (process.header(), arrows.corrections[place]);
        let start_ns = correction.apply(process.start_ns());
        let header = Header { pid: distinct_id(own.pid, process), start_ns, ..own.clone() };
        let (settings, mut symbols) =
            (Settings::from_pairs(&header.settings), Symbols::open(process.journal.path()));
        let trace = Perfetto::new(sequence, plain.try_clone()?, &header, &settings, &mut symbols);
        let salt = trace.salt();
        let mut drawn = arrows.drawn_into(Cut::new(trace, filter, run, process, correction), place, salt);
        let (replay, mut cut) = (process.journal.replay(&mut drawn), drawn.inner);
        lacks.add(process, &replay);
        add(&mut cut.inner)?;
        (sequence, place) = (cut.inner.finish()?, place + 1);
        Ok(arrows.check()?)
    })?;
    lacks.notes().iter().for_each(crate::stderr::say);
    plain.rewind()?;
    super::deliver(path, |out| {
        if path.is_some_and(|path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("gz"))) {
            let mut packed = GzEncoder::new(out, Compression::fast());
            io::copy(&mut plain, &mut packed)?;
            return Ok(packed.try_finish()?);
        }
        Ok(io::copy(&mut plain, out).map(drop)?)
    })
}
