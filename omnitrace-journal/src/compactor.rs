//! Folds old segments into the snapshot, so that a journal stays bounded and its profile exact.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::format::header::Shape;
use crate::format::layout;
use crate::replay::{NoTimeline, Replay, snapshot};

/// Replays a growing journal behind its writer, and removes the segments that leave the timeline. A step that has failed
/// may be tried again.
#[derive(Debug)]
pub struct Compactor {
    journal: PathBuf,
    shape: Shape,
    /// `None` at first, and after a segment has failed half way.
    replay: Option<Replay>,
}

impl Compactor {
    /// It will start from the journal's snapshot, or from its first segment if it has none.
    pub fn new(journal: &Path, shape: Shape) -> Self {
        Self { journal: journal.into(), shape, replay: None }
    }

    /// Replays the segments before `end`, which the writer has closed. Those from `keep` on are then removed, once a
    /// snapshot covers them. Returns the size of that snapshot.
    pub fn fold(&mut self, end: u64, keep: u64) -> Result<Option<u64>, Error> {
        let replay = match &mut self.replay {
            Some(replay) => replay,
            none => none.insert(
                snapshot::read(&self.journal, self.shape)?.unwrap_or_else(|| Replay::new(self.shape)),
            ),
        };
        replay.takes_copies = true;
        while replay.next_segment < end {
            let file = File::open(layout::segment(&self.journal, replay.next_segment))?;
            if let Err(error) = replay.segment(file, &mut NoTimeline) {
                self.replay = None;
                return Err(error);
            }
        }
        if replay.next_segment <= keep {
            return Ok(None);
        }
        let path = self.journal.join(layout::SNAPSHOT);
        snapshot::write(&path, replay)?;
        for index in layout::segments(&self.journal)? {
            if (keep..replay.next_segment).contains(&index) {
                match fs::remove_file(layout::segment(&self.journal, index)) {
                    Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
                    _ => {}
                }
            }
        }
        Ok(Some(fs::metadata(path)?.len()))
    }
}
