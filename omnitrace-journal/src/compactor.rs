//! Folds old segments into the snapshot, so that a journal stays bounded and its profile exact.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::Error;
use crate::format::header::Shape;
use crate::format::layout;
use crate::replay::{NoTimeline, Replay, snapshot};
use crate::source::Opener;

/// Replays a growing journal behind its writer, and removes the segments that leave the timeline. A step that has failed
/// may be tried again.
#[derive(Debug)]
pub struct Compactor {
    journal: PathBuf,
    shape: Shape,
    open: Opener,
    /// `None` at first, and after a segment has failed half way.
    replay: Option<Replay>,
}

impl Compactor {
    /// It will start from the journal's snapshot, or from its first segment if it has none.
    pub fn new(journal: &Path, shape: Shape, open: Opener) -> Self {
        Self { journal: journal.into(), shape, open, replay: None }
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
        if !self.shape.node_per_call {
            replay.condenser.get_or_insert_default();
        }
        while replay.next_segment < end {
            let file = (self.open)(&layout::segment(&self.journal, replay.next_segment), 0)?;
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
