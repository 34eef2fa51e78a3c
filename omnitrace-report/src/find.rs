//! Finds the journals below a folder, and sorts them into runs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use omnitrace_journal::format::layout::{self, Naming};
use omnitrace_journal::{Error, Journal};

/// What a search found.
#[derive(Debug, Default)]
pub struct Found {
    /// The journals of each run, by rank and start. The newest run is first.
    pub runs: Vec<Vec<Journal>>,
    /// Journals that cannot be opened.
    pub unreadable: Vec<(PathBuf, Error)>,
}

/// Searches `folder`, which may be a journal itself. It goes down at most `depth` levels, and follows no
/// links there.
pub fn find(folder: &Path, depth: usize) -> io::Result<Found> {
    fs::read_dir(folder)?;
    let mut found = Found::default();
    let mut runs = BTreeMap::<String, Vec<Journal>>::new();
    // `.` has no name to make the reports' names from.
    let mut folders =
        vec![(if folder.file_name().is_some() { folder.to_owned() } else { folder.canonicalize()? }, depth)];
    while let Some((folder, depth)) = folders.pop() {
        if folder.join(layout::HEADER).is_file() || has_lost_its_header(&folder) {
            match Journal::open(&folder) {
                Ok(journal) => runs.entry(journal.header().run.clone()).or_default().push(journal),
                Err(error) if Naming::of(&folder).is_some() => found.unreadable.push((folder.clone(), error)),
                Err(_) => {}
            }
        }
        let Some(depth) = depth.checked_sub(1) else { continue };
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        folders.extend(
            entries
                .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
                .map(|entry| (entry.path(), depth)),
        );
    }
    found.runs = runs.into_values().collect();
    for run in &mut found.runs {
        run.sort_by_key(|journal| (journal.header().rank, journal.header().start_unix_ns));
    }
    found
        .runs
        .sort_by_key(|run| std::cmp::Reverse(run.iter().map(|journal| journal.header().start_unix_ns).max()));
    Ok(found)
}

/// Whether a folder whose header cannot be seen is a journal all the same: it has segments, or is named as one and
/// cannot be listed.
fn has_lost_its_header(folder: &Path) -> bool {
    Naming::of(folder).is_some()
        && match layout::segments(folder) {
            Ok(segments) => !segments.is_empty(),
            Err(error) => error.kind() != io::ErrorKind::NotFound,
        }
}
