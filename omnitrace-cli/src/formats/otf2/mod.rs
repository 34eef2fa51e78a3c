//! An OTF2 archive of a run, written through libotf2.
//!
//! A rank's process and its main thread have the rank's number, as in Score-P's archives. Other processes come after the
//! ranks, and a process's further locations count up in the high half of their numbers.

mod archive;
mod calls;
mod communicators;
mod definitions;
mod events;
mod location;
mod place;
mod records;
mod requests;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};
use omnitrace_analysis::{Arrows, Cut, Filter, Run};

use self::archive::Archive;
use self::communicators::Communicators;
use self::events::{Events, Export};
use self::location::Location;
use self::place::{Place, USUAL_NAME};
use self::records::{Definition, LocationKind, NONE};
use super::lacks::Lacks;
use crate::progress;
use crate::stderr::say;

pub fn write(path: Option<&Path>, run: &Run, filter: &Filter) -> Result<()> {
    archive::library()?;
    let place = Place::of(path)?;
    let anchor = place.anchor.clone();
    let notes = fill(place.draft.path(), run, filter).and_then(|notes| place.publish().map(|()| notes));
    notes.with_context(|| format!("cannot write {}", anchor.display()))?.iter().for_each(say);
    Ok(())
}

/// Returns what the archive lacks, which is also its description.
fn fill(folder: &Path, run: &Run, filter: &Filter) -> Result<Vec<String>> {
    let (Arrows { corrections, matching, .. }, job) = (Arrows::of(run)?, Communicators::of(run)?);
    let mut export = Export {
        archive: Archive::create(folder, USUAL_NAME, job.ranks as usize)?,
        definitions: Default::default(),
        next_process: job.ranks,
        job,
        first_ns: run.start_ns,
        last_ns: run.start_ns,
        omissions: Default::default(),
    };
    let (mut free, mut lacks) = (BTreeSet::from_iter(0..export.job.ranks), Lacks::default());
    let mut corrections = corrections.into_iter();
    progress::each(run, |process| {
        let (id, name) = match export.job.rank_of(process).filter(|rank| free.remove(rank)) {
            Some(rank) => (rank, format!("MPI Rank {rank}")),
            None => (
                export.new_process(),
                format!("{} (pid {})", process.header().program(), process.header().pid),
            ),
        };
        let events = Events::new(&mut export, process, id, &name);
        let mut cut = Cut::new(events, filter, run, process, corrections.next().unwrap_or_default());
        lacks.add(process, &process.journal.replay(&mut cut));
        cut.inner.finish();
        export.archive.outcome()
    })?;
    for &rank in &free {
        export.definitions.process(rank, &format!("MPI Rank {rank} (left out)"), (NONE, "unknown"), NONE);
        let location =
            Location::open(&mut export.archive, rank.into(), "Thread 0".into(), LocationKind::Thread, rank);
        export.close(location);
    }

    let Export { archive, definitions, job, first_ns, last_ns, omissions, .. } = export;
    let mut notes = matching.notes();
    let has_all_messages = notes.is_empty() && !filter.is_excerpt();
    notes.extend(
        lacks.notes().into_iter().chain(omissions.iter().map(|(what, count)| format!("{what}: {count}"))),
    );
    let (first, header) = (&run.processes[0], run.processes[0].header());
    let start_unix_ns = header.start_unix_ns.wrapping_sub(first.start_ns()).wrapping_add(first_ns);
    let clock = Definition::Clock { start_ns: first_ns, length_ns: last_ns - first_ns, start_unix_ns };
    let description = Vec::from_iter([header.command.join(" ")].into_iter().chain(notes.clone())).join("\n");
    archive.finish(definitions.finish(clock, job), &description, has_all_messages).map(|()| notes)
}
