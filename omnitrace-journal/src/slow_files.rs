//! Keeps the slow calls of the segments that are folded away.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::path::Path;
use std::sync::mpsc::{Receiver, channel};
use std::{fmt, fs};

use crate::calls::SlowCalls;
use crate::format::slow_call::{self, SlowCall};
use crate::format::{frame, layout};
use crate::replay::Names;

/// A journal keeps the newest slow calls that fit in this much of the disk.
pub const SLOW_CALL_BYTES: u64 = 24 << 20;
/// What the smallest file takes.
const BLOCK: u64 = 4096;

type Take = Box<dyn FnMut(&SlowCall, &Names) + Send>;

pub struct SlowFiles {
    /// What a segment is replayed into.
    pub calls: SlowCalls<Take>,
    /// The frames of the calls that it has found since the last file.
    found: Receiver<Vec<u8>>,
    /// The segment and the size of each file.
    written: VecDeque<(u64, u64)>,
    /// If the newest file ends in a preview: its segment, and the frames before that.
    previewed: Option<(u64, Vec<Vec<u8>>)>,
}

impl fmt::Debug for SlowFiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.written.fmt(f)
    }
}

impl SlowFiles {
    /// For the calls that last this long or more. The journal may have such files already.
    pub fn new(journal: &Path, least_ns: u64) -> io::Result<Self> {
        let (sender, found) = channel();
        let take = move |call: &SlowCall, _: &Names| {
            let mut frame = Vec::new();
            slow_call::encode(call, &mut frame);
            sender.send(frame).ok();
        };
        let size = |index| Ok((index, fs::metadata(layout::slow_calls(journal, index))?.len()));
        let written =
            layout::segments_with_slow_calls(journal)?.into_iter().map(size).collect::<io::Result<_>>()?;
        Ok(Self { calls: SlowCalls::new(least_ns, Box::new(take)), found, written, previewed: None })
    }

    fn replace(&mut self, journal: &Path, segment: u64, frames: [&[Vec<u8>]; 2]) -> io::Result<()> {
        let path = layout::slow_calls(journal, segment);
        self.written.retain(|it| it.0 != segment);
        if frames.iter().all(|it| it.is_empty()) {
            return fs::remove_file(path)
                .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) });
        }
        frame::commit(&path, |out| frames.into_iter().flatten().try_for_each(|frame| out.write_all(frame)))?;
        self.written.push_back((segment, fs::metadata(path)?.len()));
        Ok(())
    }

    /// Writes what was found in a segment, and removes the oldest files past the limit.
    ///
    /// This may be the last fold, so the calls that wait for their last polls are written too, until the next one.
    pub fn write(&mut self, journal: &Path, segment: u64, names: &Names) -> io::Result<()> {
        let frames = Vec::from_iter(self.found.try_iter());
        self.calls.preview(names);
        let preview = Vec::from_iter(self.found.try_iter());
        if let Some((earlier, frames)) = self.previewed.take() {
            self.replace(journal, earlier, [&frames, &[]])?;
        }
        if !frames.is_empty() || !preview.is_empty() {
            self.replace(journal, segment, [&frames, &preview])?;
        }
        self.previewed = (!preview.is_empty()).then_some((segment, frames));
        while self.written.iter().map(|it| it.1.next_multiple_of(BLOCK)).sum::<u64>() > SLOW_CALL_BYTES
            && let Some((oldest, _)) = self.written.pop_front()
        {
            fs::remove_file(layout::slow_calls(journal, oldest)).ok();
        }
        Ok(())
    }
}
