//! Replays a journal in small steps while it is being written.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::format::frame::{self, Frames};
use crate::format::header::Shape;
use crate::format::layout;
use crate::replay::{Replay, Timeline};
use crate::source::{Opener, Source};

/// About 25,000 plain regions.
const STEP_BYTES: u64 = 128 << 10;

/// The start of a replay, which [`Journal::resume`](crate::Journal::resume) completes.
pub struct Follower {
    journal: PathBuf,
    open: Opener,
    /// The segment that it has come to, unless that has ended inside a frame.
    frames: Option<Frames<Source>>,
    pub(crate) replay: Replay,
}

impl fmt::Debug for Follower {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.journal.fmt(f)
    }
}

impl Follower {
    /// At the start of this journal.
    pub fn new(journal: &Path, shape: Shape, open: Opener) -> Self {
        Self { journal: journal.into(), open, frames: None, replay: Replay::new(shape) }
    }

    /// The index of the segment that it has come to.
    pub fn segment(&self) -> u64 {
        self.replay.next_segment
    }

    /// Replays a little more. Returns false if that was all for now. After an error it is of no more use.
    pub fn step(&mut self, timeline: &mut impl Timeline) -> Result<bool, Error> {
        let replay = &mut self.replay;
        // A writer that has put a frame into the next segment has left this one for good.
        let next = layout::segment(&self.journal, replay.next_segment + 1).metadata();
        let is_closed = next.is_ok_and(|facts| facts.len() > frame::preamble().len() as u64);
        let open = || {
            Frames::at(
                (self.open)(&layout::segment(&self.journal, replay.next_segment), replay.offset)?,
                replay.offset,
            )
        };
        let mut frames = match self.frames.take().map_or_else(open, Ok) {
            Err(Error::CutOff) => return Ok(false),
            frames => frames?,
        };
        let has_ended = match replay.frames(&mut frames, STEP_BYTES, timeline) {
            Err(Error::CutOff) => return Ok(false),
            has_ended => has_ended?,
        };
        if has_ended && is_closed {
            (replay.next_segment, replay.offset) = (replay.next_segment + 1, 0);
            return Ok(true);
        }
        self.frames = Some(frames);
        Ok(!has_ended)
    }
}
