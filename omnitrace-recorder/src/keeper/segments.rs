//! Cuts the journal into segments, and decides which of them the timeline keeps.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use omnitrace_journal::format::header::Shape;
use omnitrace_journal::format::{chunk, frame, layout};
use omnitrace_journal::{Batch, Form};
use omnitrace_settings::{FillPolicy, Settings};

use super::folding::Folding;
use crate::cover::Cover;
use crate::os::KeptFile;

/// A full journal holds at least this many segments, and one more while that one is being folded.
const SEGMENTS: u64 = 16;
/// The end of a timeline is known only at the exit, which waits while the trace of the last two segments is written.
/// This weight is that of 2 million plain regions.
const LAST_SEGMENT_BYTES: u64 = 32 << 20;
/// Without a trace, segments only wait to be folded. At this size a fold is done while they are in the cache.
const PROFILE_SEGMENT_BYTES: u64 = 4 << 20;

/// How much of the newest timeline is kept beside the slow calls, unless the user has set a limit. The trace takes up
/// to twice what the journal does, so both together stay below 100 MB.
const RECENT_BYTES: u64 = 12 << 20;

/// How replay builds the call tree under these settings.
pub fn shape(settings: &Settings) -> Shape {
    Shape { max_depth: settings.max_depth.0 as u32, node_per_call: settings.timeline_profile }
}

/// How many of the first segments stay in the timeline, however long the recording grows.
pub fn lasting_segments(settings: &Settings) -> u64 {
    Retention::new(settings).head
}

/// What the settings ask of the segments.
#[derive(Clone, Copy)]
struct Retention {
    /// The [weight](Batch::weight) of each.
    size: u64,
    /// How many of the first segments stay.
    head: u64,
    /// How many closed segments stay before the newest.
    tail: u64,
    /// How events are stored once folding is in sight.
    late_form: Form,
}

impl Retention {
    fn new(settings: &Settings) -> Self {
        let limit = settings.perfetto_buffer_size_kb.0 as u64 * 1024;
        let size_of_each = |segments: u64| (limit / (segments + 1)).max(chunk::BYTES as u64);
        let size = size_of_each(SEGMENTS);
        let (size, head, tail, form) = match settings.perfetto_fill_policy {
            _ if !settings.writes_trace() => (size.min(PROFILE_SEGMENT_BYTES), 0, 0, Form::Condensed),
            _ if settings.keep_slower_than.is_some() => {
                let is_set =
                    settings.perfetto_buffer_size_kb.0 != Settings::default().perfetto_buffer_size_kb.0;
                (if is_set { size } else { RECENT_BYTES / SEGMENTS }, 0, SEGMENTS - 1, Form::Whole)
            }
            FillPolicy::Discard => {
                let segments = (limit / LAST_SEGMENT_BYTES).max(SEGMENTS);
                (size_of_each(segments), segments - 2, 1, Form::Both)
            }
            FillPolicy::RingBuffer => (size, 0, SEGMENTS - 1, Form::Both),
        };
        Self { size, head, tail, late_form: if shape(settings).node_per_call { Form::Whole } else { form } }
    }

    /// Replay of the first segments starts as soon as the limit is in sight, so that no thread waits for it.
    fn is_folding_due(&self, segment: u64) -> bool {
        5 * segment >= 4 * (self.head + self.tail)
    }
}

/// The writing end of a journal.
pub struct Segments {
    journal: PathBuf,
    retention: Retention,
    cover: Arc<Cover>,
    form: Form,
    index: u64,
    file: KeptFile,
    /// The size of that file, and the weight of its frames.
    bytes: u64,
    weight: u64,
    /// A write has failed half way, so the rest of its frames must go into the same file.
    is_torn: bool,
    /// The size of the segments that stay for good, and the index and the size of each other one that is closed.
    head_bytes: u64,
    closed: VecDeque<(u64, u64)>,
    folding: Folding,
}

impl Segments {
    pub fn create(journal: &Path, index: u64, settings: &Settings, cover: Arc<Cover>) -> io::Result<Self> {
        let retention = Retention::new(settings);
        let slow_ns =
            settings.keep_slower_than.filter(|_| settings.writes_trace()).map(|it| it.0.as_nanos() as u64);
        Ok(Self {
            file: create(journal, index)?,
            folding: Folding::new(journal, shape(settings), retention.head, slow_ns),
            journal: journal.into(),
            retention,
            cover,
            form: Form::Whole,
            index,
            bytes: frame::preamble().len() as u64,
            weight: 0,
            is_torn: false,
            head_bytes: 0,
            closed: VecDeque::new(),
        })
    }

    pub fn journal(&self) -> &Path {
        &self.journal
    }

    /// The index of the segment that is being written.
    pub fn index(&self) -> u64 {
        self.index
    }

    /// How events are to be stored now.
    pub fn form(&self) -> Form {
        self.form
    }

    /// Whether the profile would be the same if events were condensed.
    pub fn allows_condensing(&self) -> bool {
        self.retention.late_form != Form::Whole
    }

    /// Whether frames of this weight would fill the segment that they go into.
    pub fn is_filled_by(&self, weight: u64) -> bool {
        let is_full = |weight| weight + chunk::BYTES as u64 / 2 >= self.retention.size;
        is_full(if is_full(self.weight) { weight } else { self.weight + weight })
    }

    /// Writes the batch, and leaves in it whatever could not be written.
    pub fn append(&mut self, batch: &mut Batch) -> io::Result<()> {
        if !self.is_torn && self.weight + chunk::BYTES as u64 / 2 >= self.retention.size {
            self.move_on()?;
        }
        while !batch.bytes.is_empty() {
            let count = match self.file.write(&batch.bytes) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                count => count?,
            };
            batch.bytes.drain(..count);
            (self.bytes, self.is_torn) = (self.bytes + count as u64, !batch.bytes.is_empty());
            self.cover.set_written(self.index, self.bytes);
        }
        self.weight += std::mem::take(&mut batch.weight);
        Ok(())
    }

    /// Starts a new segment. If that fails, this one goes on for as long as the disk's allowance lasts.
    fn move_on(&mut self) -> io::Result<()> {
        // Each fold writes the whole snapshot, so folds must get rarer as it grows.
        let size = self.retention.size.max(self.folding.snapshot_bytes());
        if self.weight + chunk::BYTES as u64 / 2 < size {
            return Ok(());
        }
        // Packed segments take less of the disk than they weigh, and the folding may fall behind by the difference.
        let allowance = size * (self.retention.head + self.retention.tail + 2);
        let done = self.folding.done();
        self.closed.retain(|&(index, _)| index >= done);
        let stored = self.head_bytes + self.closed.iter().map(|closed| closed.1).sum::<u64>() + self.bytes;
        let mut excess = (stored + self.bytes).saturating_sub(allowance);
        let must_go = self.closed.iter().take_while(|closed| {
            let is_needed = excess > 0;
            excess = excess.saturating_sub(closed.1);
            is_needed
        });
        let room = must_go.last().map_or(Ok(()), |&(index, _)| self.folding.wait_for(index + 1));
        match room.and_then(|()| create(&self.journal, self.index + 1)) {
            Ok(file) => self.file = file,
            Err(_) if stored < allowance.max(2 * PROFILE_SEGMENT_BYTES) => return Ok(()),
            Err(error) => return Err(error),
        }
        let Retention { head, tail, .. } = self.retention;
        if self.index < head {
            self.head_bytes += self.bytes;
        } else {
            self.closed.push_back((self.index, self.bytes));
        }
        (self.index, self.bytes, self.weight) = (self.index + 1, frame::preamble().len() as u64, 0);
        if self.retention.is_folding_due(self.index) {
            self.form = self.retention.late_form;
            self.folding.fold_before(self.index.saturating_sub(tail).max(head).min(self.index));
        }
        Ok(())
    }

    /// Removes a segment that was never written to.
    pub fn discard(self) {
        fs::remove_file(layout::segment(&self.journal, self.index)).ok();
    }

    /// Waits until the segments that were to go have gone, after which no file changes before the next write.
    pub fn settle(&mut self) {
        self.folding.stop();
    }
}

/// An earlier try may have left the file.
fn create(journal: &Path, index: u64) -> io::Result<KeptFile> {
    let path = layout::segment(journal, index);
    let start = |file: File| {
        if file.metadata()?.len() > 0 {
            file.set_len(0)?;
        }
        let mut file = KeptFile::new(file, path.clone())?;
        file.write_all(&frame::preamble()).map(|()| file)
    };
    start(File::options().append(true).create(true).open(&path)?).inspect_err(|_| _ = fs::remove_file(&path))
}
