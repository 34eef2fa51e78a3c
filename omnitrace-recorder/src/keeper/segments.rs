//! Cuts the journal into segments, and decides which of them the timeline keeps.

use std::io;
use std::path::Path;

use omnitrace_journal::Writer;
use omnitrace_journal::format::chunk;
use omnitrace_journal::format::header::Shape;
use omnitrace_settings::{FillPolicy, Settings};

use super::folding::Folding;
use crate::os::KeptFile;

/// A full journal holds this many segments, and one more while that one is being folded.
const SEGMENTS: u64 = 16;
/// Without a trace, segments only wait to be folded. At this size a fold is done while they are in the cache.
const PROFILE_SEGMENT_BYTES: u64 = 4 << 20;
/// A write of this many chunks is packed, checksummed and copied within one core's cache.
const CHUNKS_PER_WRITE: u64 = 8;

/// How replay builds the call tree under these settings.
pub fn shape(settings: &Settings) -> Shape {
    Shape { max_depth: settings.max_depth.0 as u32, node_per_call: settings.timeline_profile }
}

pub struct Segments {
    pub writer: Writer<KeptFile>,
    shape: Shape,
    size: u64,
    /// How many of the first segments stay.
    head: u64,
    /// How many closed segments stay before the newest.
    tail: u64,
    folding: Option<Folding>,
}

impl Segments {
    pub fn create(journal: &Path, index: u64, settings: &Settings) -> io::Result<Self> {
        let size =
            (settings.perfetto_buffer_size_kb.0 as u64 * 1024 / (SEGMENTS + 1)).max(chunk::BYTES as u64);
        let (size, head, tail) = match settings.perfetto_fill_policy {
            _ if !settings.writes_trace() => (size.min(PROFILE_SEGMENT_BYTES), 0, 0),
            FillPolicy::Discard => (size, SEGMENTS * 3 / 4, SEGMENTS / 4 - 1),
            FillPolicy::RingBuffer => (size, 0, SEGMENTS - 1),
        };
        let shape = shape(settings);
        Ok(Self {
            writer: Writer::create(journal, index, KeptFile::new)?,
            shape,
            size,
            head,
            tail,
            folding: None,
        })
    }

    /// How many chunks the next write may hold.
    pub fn pieces_per_write(&self) -> usize {
        let room = self.size.checked_sub(self.writer.bytes()).unwrap_or(self.size);
        (room / chunk::BYTES as u64).clamp(1, CHUNKS_PER_WRITE) as usize
    }

    /// Starts a new segment if this one is full.
    pub fn prepare(&mut self) -> io::Result<()> {
        // Each fold writes the whole snapshot, so folds must get rarer as it grows.
        let snapshot = self.folding.as_ref().map_or(0, Folding::snapshot_bytes);
        if self.writer.bytes() + chunk::BYTES as u64 / 2 < self.size.max(snapshot) {
            return Ok(());
        }
        let (journal, next) = (self.writer.journal().to_owned(), self.writer.segment() + 1);
        if let Some(folding) = &self.folding {
            folding.wait_for_commit()?;
        }
        self.writer = Writer::create(&journal, next, KeptFile::new)?;
        // Replay of the first segments starts as soon as the limit is in sight, so no thread waits for it.
        if next >= self.head + self.tail.saturating_sub(SEGMENTS / 4) {
            let folding = match &mut self.folding {
                Some(folding) => folding,
                none => none.insert(Folding::start(journal, self.shape, self.head)?),
            };
            folding.fold_before(next.saturating_sub(self.tail).max(self.head));
        }
        Ok(())
    }

    /// Waits for a fold that is under way, and returns the newest segment's index.
    pub fn close(self) -> u64 {
        if let Some(folding) = self.folding {
            folding.stop();
        }
        self.writer.segment()
    }
}
