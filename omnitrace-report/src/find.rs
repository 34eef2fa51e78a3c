//! Finds the journals below a folder, and sorts them into runs.

use std::collections::BTreeMap;
use std::io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
use std::path::{Path, PathBuf};
use std::{fs, io};

use omnitrace_journal::format::layout::{self, Naming};
use omnitrace_journal::{Error, Journal};

/// What a search found.
#[derive(Debug, Default)]
pub struct Found {
    /// The journals of each run, by rank and start. The newest run is first.
    pub runs: Vec<Vec<Journal>>,
    /// Journals that cannot be opened, and folders that cannot be searched.
    pub unreadable: Vec<(PathBuf, Error)>,
}

/// Searches `folder`, which may be a journal itself. It goes down at most `depth` levels, and follows no
/// links there.
pub fn find(folder: &Path, depth: usize) -> io::Result<Found> {
    find_except(folder, depth, |_| false)
}

/// The same, without opening the journals whose names show that they are not wanted.
pub fn find_except(folder: &Path, depth: usize, is_unwanted: impl Fn(&Naming) -> bool) -> io::Result<Found> {
    fs::read_dir(folder)?;
    let mut found = Found::default();
    let mut runs = BTreeMap::<_, Vec<Journal>>::new();
    // `.` has no name to make the reports' names from.
    let mut folders =
        vec![(if folder.file_name().is_some() { folder.to_owned() } else { folder.canonicalize()? }, depth)];
    while let Some((folder, depth)) = folders.pop() {
        let naming = Naming::of(&folder);
        if naming.as_ref().is_some_and(&is_unwanted) {
            continue;
        }
        let is_named = naming.is_some();
        let has_header = match folder.join(layout::HEADER).metadata() {
            Ok(facts) => facts.is_file(),
            Err(error) => is_named && error.kind() != io::ErrorKind::NotFound,
        };
        if has_header || has_lost_its_header(&folder) {
            match Journal::open(&folder) {
                Ok(journal) => {
                    // Each benchmark of one process is a run of its own.
                    let key = (journal.header().run.clone(), journal.header().benchmark().map(String::from));
                    runs.entry(key).or_default().push(journal);
                }
                Err(error) if is_named => {
                    found.unreadable.push((folder, error));
                    continue;
                }
                Err(_) => {}
            }
        }
        let Some(depth) = depth.checked_sub(1) else { continue };
        let mut list = || {
            for entry in fs::read_dir(&folder)? {
                let entry = entry?;
                if entry.file_type().map_or(true, |kind| kind.is_dir()) {
                    folders.push((entry.path(), depth));
                }
            }
            io::Result::Ok(())
        };
        // A folder that has gone, or is someone else's, hides nothing of this run. Any other may.
        let is_harmless = |kind| matches!(kind, NotFound | NotADirectory | PermissionDenied);
        found
            .unreadable
            .extend(list().err().filter(|it| !is_harmless(it.kind())).map(|it| (folder, it.into())));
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
