//! The start of the rings file, where the recorder keeps what a reader must know even if no file can be written.

#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release};

use omnitrace_journal::format::cover::{self, BYTES, WORDS};
use omnitrace_journal::format::header::Header;

use crate::os;

/// Laid out as `omnitrace_journal::format::cover` says. The default is in no file, and keeps nothing.
#[derive(Debug, Default)]
pub struct Cover(Option<NonNull<[AtomicU64; WORDS]>>);

// SAFETY: it points to atomics.
unsafe impl Send for Cover {}
// SAFETY: as above.
unsafe impl Sync for Cover {}

impl Cover {
    /// Makes it the start of a new file.
    pub fn create(file: &File, header: &Header) -> io::Result<Self> {
        let cover = Self(Some(os::map_reserved(file, 0, BYTES)?.cast()));
        cover.set(cover::FILE_BYTES, BYTES as u64);
        cover.set(cover::IDENTITY, cover::identity(header));
        Ok(cover)
    }

    fn words(&self) -> &[AtomicU64] {
        // SAFETY: the mapping lasts until the drop.
        self.0.map_or(&[], |words| unsafe { words.as_ref() })
    }

    fn set(&self, index: usize, value: u64) {
        self.words().get(index).inspect(|word| word.store(value, Release));
    }

    pub(crate) fn set_file_bytes(&self, bytes: usize) {
        self.set(cover::FILE_BYTES, bytes as u64);
    }

    pub(crate) fn add_unsaved_chunks(&self, chunks: usize) {
        self.words().get(cover::UNSAVED_CHUNKS).map(|word| word.fetch_add(chunks as u64, Relaxed));
    }

    /// In this order a kill between the two claims less than has been written, never more.
    pub(crate) fn set_written(&self, segment: u64, bytes: u64) {
        self.set(cover::SEGMENT_BYTES, bytes);
        self.set(cover::SEGMENT, segment);
    }

    /// An empty text says that there is none.
    pub(crate) fn set_error(&self, text: &str) {
        let mut parts = text.as_bytes().chunks(8);
        for index in cover::ERROR..WORDS {
            let part = parts.next().unwrap_or_default();
            self.set(index, part.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)));
        }
    }

    pub(crate) fn set_ended(&self) {
        self.set(cover::ENDED, 1);
    }
}

impl Drop for Cover {
    fn drop(&mut self) {
        if let Some(words) = self.0 {
            // SAFETY: nothing borrows the words any more.
            unsafe { libc::munmap(words.as_ptr().cast(), BYTES) };
        }
    }
}
