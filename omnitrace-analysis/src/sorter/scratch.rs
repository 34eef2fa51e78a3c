//! One temporary file for any number of writers and readers.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::Error;

/// A block is worth writing from this size on.
pub const BLOCK_BYTES: usize = 8 << 10;

/// So much needs no file.
const IN_MEMORY_BYTES: u64 = 2 << 20;

const BLOCK_HEAD: usize = size_of::<u32>();

/// Room for [`Tape`]s. Its clones are the same room.
///
/// A replay cannot be stopped, so a failure is kept for [`Self::check`]. Until then, what is read may end early.
#[derive(Clone, Default)]
pub struct Scratch(Arc<Shared>);

#[derive(Default)]
struct Shared {
    reserved: AtomicU64,
    memory: Mutex<Vec<u8>>,
    file: OnceLock<Option<File>>,
    failure: OnceLock<io::Error>,
}

impl Scratch {
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether all has been written and read as asked.
    pub fn check(&self) -> Result<(), Error> {
        let copy = |error: &io::Error| Error::Scratch(io::Error::new(error.kind(), error.to_string()));
        self.0.failure.get().map_or(Ok(()), |error| Err(copy(error)))
    }

    fn keep_failure<T>(&self, outcome: io::Result<T>) -> Option<T> {
        outcome.map_err(|error| self.0.failure.set(error)).ok()
    }

    fn file(&self) -> Option<&File> {
        let file = self.0.file.get_or_init(|| self.keep_failure(tempfile::tempfile()));
        file.as_ref().filter(|_| self.0.failure.get().is_none())
    }

    /// The place of so many bytes, all in memory or all in the file. What stays unused is a hole there.
    fn reserve(&self, bytes: u64) -> u64 {
        match self.0.reserved.fetch_add(bytes, Relaxed) {
            at if at < IN_MEMORY_BYTES && at + bytes > IN_MEMORY_BYTES => self.reserve(bytes),
            at => at,
        }
    }

    fn write(&self, at: u64, bytes: &[u8]) {
        if at < IN_MEMORY_BYTES {
            let mut memory = self.0.memory.lock().unwrap_or_else(PoisonError::into_inner);
            let length = memory.len().max(at as usize + bytes.len());
            memory.resize(length, 0);
            memory[at as usize..][..bytes.len()].copy_from_slice(bytes);
        } else if let Some(file) = self.file() {
            self.keep_failure(file.write_all_at(bytes, at));
        }
    }

    fn read(&self, at: u64, into: &mut [u8]) -> Option<()> {
        if at >= IN_MEMORY_BYTES {
            return self.keep_failure(self.file()?.read_exact_at(into, at));
        }
        let memory = self.0.memory.lock().unwrap_or_else(PoisonError::into_inner);
        into.copy_from_slice(&memory[at as usize..][..into.len()]);
        Some(())
    }
}

/// Blocks of bytes, which are read in the order in which they were appended.
///
/// They lie in extents, of which each is as large as all before it. Within one, a block is followed by the length of
/// the next, so that one call writes it and one reads it.
#[derive(Clone)]
pub struct Tape {
    scratch: Scratch,
    extents: Vec<Extent>,
    /// What is left of the last extent.
    room: u64,
}

#[derive(Clone)]
struct Extent {
    bytes: Range<u64>,
    first_block: usize,
}

impl Tape {
    pub fn on(scratch: &Scratch) -> Self {
        Self { scratch: scratch.clone(), extents: Vec::new(), room: 0 }
    }

    /// Empties the block.
    pub fn append(&mut self, block: &mut Vec<u8>) {
        let length = block.len();
        match self.extents.last_mut().filter(|_| self.room >= (BLOCK_HEAD + length) as u64) {
            _ if length == 0 => return,
            Some(extent) => {
                block.splice(..0, (length as u32).to_ne_bytes());
                self.scratch.write(extent.bytes.end, block);
                extent.bytes.end += block.len() as u64;
            }
            None => {
                self.room =
                    self.extents.iter().map(|it| it.bytes.end - it.bytes.start).sum::<u64>() + length as u64;
                let at = self.scratch.reserve(self.room);
                self.scratch.write(at, block);
                self.extents.push(Extent { bytes: at..at + length as u64, first_block: length });
            }
        }
        self.room -= block.len() as u64;
        block.clear();
    }

    pub fn blocks(&self) -> Blocks {
        Blocks { scratch: self.scratch.clone(), unread: self.extents.iter().rev().cloned().collect() }
    }
}

/// Reads a [`Tape`].
pub struct Blocks {
    scratch: Scratch,
    /// The next is last.
    unread: Vec<Extent>,
}

impl Blocks {
    /// Replaces the content of `block` with the next one, if there is one.
    pub fn read(&mut self, block: &mut Vec<u8>) -> Option<()> {
        let Extent { bytes, first_block } = self.unread.pop()?;
        let is_last = bytes.start + first_block as u64 == bytes.end;
        block.resize(first_block + if is_last { 0 } else { BLOCK_HEAD }, 0);
        self.scratch.read(bytes.start, block)?;
        if let Some(&head) = block[first_block..].first_chunk() {
            let bytes = bytes.start + block.len() as u64..bytes.end;
            self.unread.push(Extent { bytes, first_block: u32::from_ne_bytes(head) as usize });
        }
        block.truncate(first_block);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tapes_that_are_written_by_turns_come_back_from_memory_and_from_the_file() {
        let scratch = Scratch::new();
        let block =
            |tape: usize, number: usize| vec![(tape + number) as u8; 1 + (number * 977 + tape) % 9000];
        let mut tapes = [(); 3].map(|()| Tape::on(&scratch));
        for number in 0..500 {
            (0..3).for_each(|tape| tapes[tape].append(&mut block(tape, number)));
            assert!(number > 10 || scratch.0.file.get().is_none());
        }
        for (at, tape) in tapes.iter().enumerate() {
            let (mut blocks, mut read) = (tape.blocks(), Vec::new());
            let all = std::iter::from_fn(|| blocks.read(&mut read).map(|()| read.clone()));
            assert!(all.eq((0..500).map(|number| block(at, number))));
            assert!(tape.extents.len() < 16);
        }
        assert!(scratch.0.file.get().is_some() && scratch.check().is_ok());
    }
}
