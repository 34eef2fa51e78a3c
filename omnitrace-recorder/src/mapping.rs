//! The memory of the rings: a shared mapping of a file, which the kernel keeps when the process is killed.

#![allow(unsafe_code)]

use std::io;
use std::ptr::NonNull;
use std::sync::Arc;
use std::time::{Duration, Instant};

use omnitrace_journal::format::chunk::BYTES;
use omnitrace_journal::format::cover;
use omnitrace_journal::format::tally::Tally;

use crate::cover::Cover;
use crate::os::{self, KeptFile};
use crate::ring::{Chunk, Store};
use crate::tallies;

const _: () = assert!(size_of::<Chunk>() == BYTES);

/// The file grows by this many chunks at a time: a whole number of pages of any size.
const STEP: usize = 16;
/// Without memory, every event would ask for it anew.
const PAUSE: Duration = Duration::from_millis(10);

pub struct Mapping {
    file: KeptFile,
    file_bytes: usize,
    cover: Arc<Cover>,
    extents: Vec<NonNull<Chunk>>,
    /// How many of them the pool has got.
    given: usize,
    /// When there was last no memory at all.
    refused: Option<Instant>,
}

// SAFETY: the pointers are only kept to unmap them.
unsafe impl Send for Mapping {}

impl Mapping {
    /// The chunks follow the cover in its file. It maps the first at once, so the pool is never empty.
    pub fn new(file: KeptFile, cover: Arc<Cover>) -> io::Result<Self> {
        let mut mapping =
            Self { file, file_bytes: cover::BYTES, cover, extents: Vec::new(), given: 0, refused: None };
        let first = mapping.extent()?;
        mapping.extents.push(first.cast());
        Ok(mapping)
    }

    /// Plain memory serves for as long as the file refuses to grow.
    fn extent(&mut self) -> io::Result<NonNull<u8>> {
        if let Ok(extent) =
            self.file.get().and_then(|file| os::map_reserved(file, self.file_bytes, STEP * BYTES))
        {
            self.file_bytes += STEP * BYTES;
            self.cover.set_file_bytes(self.file_bytes);
            return Ok(extent);
        }
        let extent = os::map_memory(STEP * BYTES)?;
        tallies::add(Tally::UNSAVED_CHUNKS, STEP as u64);
        self.cover.add_unsaved_chunks(STEP);
        Ok(extent)
    }
}

// SAFETY: each extent is new, zeroed memory, and stays mapped until the drop.
unsafe impl Store for Mapping {
    fn grow(&mut self) -> Vec<NonNull<Chunk>> {
        if self.given == self.extents.len() && self.refused.is_none_or(|refused| refused.elapsed() >= PAUSE) {
            match os::protect_host(|| os::with_file_io(|| self.extent())) {
                Some(Ok(extent)) => self.extents.push(extent.cast()),
                _ => self.refused = Some(Instant::now()),
            }
        }
        let Some(&start) = self.extents.get(self.given) else { return Vec::new() };
        self.given += 1;
        // SAFETY: the extent holds `STEP` chunks.
        (0..STEP).map(|index| unsafe { start.add(index) }).collect()
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        for extent in &self.extents {
            // SAFETY: the pool that used these chunks is gone.
            unsafe { libc::munmap(extent.as_ptr().cast(), STEP * BYTES) };
        }
    }
}
