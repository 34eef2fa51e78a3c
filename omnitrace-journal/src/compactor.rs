//! Folds old segments into the snapshot, so that a journal stays bounded and its profile exact.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::Error;
use crate::format::header::Shape;
use crate::format::layout;
use crate::replay::{NoTimeline, Replay, snapshot};
use crate::slow_files::SlowFiles;
use crate::source::Opener;

/// Replays a growing journal behind its writer, and removes the segments that leave the timeline. A step that has failed
/// may be tried again.
#[derive(Debug)]
pub struct Compactor {
    journal: PathBuf,
    shape: Shape,
    open: Opener,
    /// `None` at first, and after a segment has failed half way.
    replay: Option<(Replay, Option<SlowFiles>)>,
    slow_ns: Option<u64>,
}

impl Compactor {
    /// It will start from the journal's snapshot, or from its first segment if it has none.
    pub fn new(journal: &Path, shape: Shape, open: Opener) -> Self {
        Self { journal: journal.into(), shape, open, replay: None, slow_ns: None }
    }

    /// Calls that last this long or more stay in the journal.
    pub fn keeping_slow_calls(self, slow_ns: Option<u64>) -> Self {
        Self { slow_ns, ..self }
    }

    /// Replays the segments before `end`, which the writer has closed. Those from `keep` on are then removed, once a
    /// snapshot covers them. Returns the size of that snapshot.
    pub fn fold(&mut self, end: u64, keep: u64) -> Result<Option<u64>, Error> {
        let (replay, slow) = match &mut self.replay {
            Some(state) => state,
            none => none.insert((
                snapshot::read(&self.journal, self.shape)?.unwrap_or_else(|| Replay::new(self.shape)),
                self.slow_ns.map(|ns| SlowFiles::new(&self.journal, ns)).transpose()?,
            )),
        };
        if !self.shape.node_per_call && slow.is_none() {
            replay.condenser.get_or_insert_default();
        }
        while replay.next_segment < end {
            let segment = replay.next_segment;
            let file = (self.open)(&layout::segment(&self.journal, segment), 0)?;
            let outcome = match slow {
                None => replay.segment(file, &mut NoTimeline),
                Some(slow) => replay
                    .segment(file, &mut slow.calls)
                    .and_then(|()| Ok(slow.write(&self.journal, segment, &replay.names)?)),
            };
            if let Err(error) = outcome {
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
