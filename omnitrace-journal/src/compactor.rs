//! Folds old segments into the snapshot, so that a journal stays bounded and its profile exact.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::Error;
use crate::format::header::Shape;
use crate::format::layout;
use crate::replay::{NoTimeline, Replay, snapshot};

/// Replays a growing journal behind its writer, and removes the segments that leave the timeline.
#[derive(Debug)]
pub struct Compactor {
    journal: PathBuf,
    replay: Replay,
}

impl Compactor {
    /// Starts from the journal's snapshot, or from its first segment if it has none.
    pub fn open(journal: &Path, shape: Shape) -> Result<Self, Error> {
        let replay = match snapshot::open(journal)? {
            Some(file) => snapshot::read(file, shape)?,
            None => Replay::new(shape),
        };
        Ok(Self { journal: journal.into(), replay })
    }

    /// Replays the segments before `end`, which the writer has closed. Nothing changes on disk.
    pub fn advance(&mut self, end: u64) -> Result<(), Error> {
        while self.replay.next_segment < end {
            let file = File::open(layout::segment(&self.journal, self.replay.next_segment))?;
            self.replay.segment(file, &mut NoTimeline)?;
        }
        Ok(())
    }

    /// Commits a snapshot of what was replayed, then removes those segments but for the first `keep`.
    /// Returns the size of the snapshot.
    pub fn commit(&mut self, keep: u64) -> Result<u64, Error> {
        let path = self.journal.join(layout::SNAPSHOT);
        snapshot::write(&path, &self.replay)?;
        for index in layout::segments(&self.journal)? {
            if (keep..self.replay.next_segment).contains(&index) {
                fs::remove_file(layout::segment(&self.journal, index))?;
            }
        }
        Ok(fs::metadata(path)?.len())
    }
}
