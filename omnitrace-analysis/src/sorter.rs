//! Sorts any number of values in a fixed amount of memory, and with one file.
//!
//! Values are encoded as they come. A full batch is sorted and appended to the scratch file, and reading merges the
//! batches. While there are too many to merge at once, groups of them are merged into a new file.
//!
//! ```text
//! batch    blocks
//! block    bytes: u32, then whole records
//! record   the step from the key before, then the value
//! ```

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::io::{self, Write};
use std::marker::PhantomData;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use omnitrace_journal::format::codec;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::{SpooledData, SpooledTempFile};

use crate::Error;

/// What values are sorted by. Those with equal keys stay in the order in which they came.
pub type Key = (u64, u64);

const BLOCK_BYTES: usize = 8 << 10;
const BLOCK_HEAD: usize = size_of::<u32>();

#[derive(Clone, Copy)]
struct Limits {
    /// The memory of a batch. Scratch of this size needs no file either.
    batch_bytes: usize,
    /// How many batches are merged at once. Each has one block in memory.
    merged_batches: usize,
}

const LIMITS: Limits = Limits { batch_bytes: 2 << 20, merged_batches: 4096 };

/// Takes values in any order.
pub struct Sorter<T> {
    limits: Limits,
    /// Each value's key, and its place in `encoded`.
    batch: Vec<(Key, Range<u32>)>,
    encoded: Vec<u8>,
    /// The first failure is kept for `finish`, since a replay cannot be stopped.
    scratch: io::Result<Scratch>,
    values: PhantomData<fn(T)>,
}

impl<T: Serialize + DeserializeOwned> Sorter<T> {
    pub fn new() -> Self {
        Self::within(LIMITS)
    }

    fn within(limits: Limits) -> Self {
        let (batch, encoded, values) = Default::default();
        Self { limits, batch, encoded, scratch: Ok(Scratch::new(limits)), values }
    }

    #[inline]
    pub fn push(&mut self, key: Key, value: &T) {
        let start = self.encoded.len() as u32;
        codec::append(value, &mut self.encoded);
        self.batch.push((key, start..self.encoded.len() as u32));
        if self.encoded.len() + size_of_val(&*self.batch) >= self.limits.batch_bytes {
            self.store_batch();
        }
    }

    #[cold]
    fn store_batch(&mut self) {
        if let Ok(scratch) = &mut self.scratch {
            self.batch.sort_by_key(|entry| entry.0);
            let write = |(key, at): &(Key, Range<u32>)| {
                scratch.record(*key, |block| block.extend(&self.encoded[at.start as usize..at.end as usize]))
            };
            if let Err(error) = self.batch.iter().try_for_each(write).and_then(|()| scratch.end_batch()) {
                self.scratch = Err(error);
            }
        }
        self.batch.clear();
        self.encoded.clear();
    }

    pub fn finish(mut self) -> Result<Sorted<T>, Error> {
        self.store_batch();
        let mut sorted = self.scratch.map_err(Error::Scratch)?.finish();
        while sorted.batches.len() > self.limits.merged_batches {
            let mut scratch = Scratch::new(self.limits);
            for group in sorted.batches.chunks(self.limits.merged_batches) {
                for entry in Merge::<T>::new(sorted.data.clone(), group)? {
                    let (key, value) = entry?;
                    scratch.record(key, |block| codec::append(&value, block)).map_err(Error::Scratch)?;
                }
                scratch.end_batch().map_err(Error::Scratch)?;
            }
            sorted = scratch.finish();
        }
        Ok(sorted)
    }
}

/// The writing end of a scratch file.
struct Scratch {
    file: SpooledTempFile,
    batches: Vec<Range<u64>>,
    /// What is written of the batch under way.
    batch: Range<u64>,
    block: Vec<u8>,
    key: Key,
}

impl Scratch {
    fn new(limits: Limits) -> Self {
        let file = SpooledTempFile::new(limits.batch_bytes);
        Self { file, batches: Vec::new(), batch: 0..0, block: vec![0; BLOCK_HEAD], key: (0, 0) }
    }

    #[inline]
    fn record(&mut self, key: Key, append_value: impl FnOnce(&mut Vec<u8>)) -> io::Result<()> {
        codec::append(&(key.0 - self.key.0, key.1.wrapping_sub(self.key.1) as i64), &mut self.block);
        append_value(&mut self.block);
        self.key = key;
        if self.block.len() >= BLOCK_BYTES { self.end_block() } else { Ok(()) }
    }

    fn end_block(&mut self) -> io::Result<()> {
        let bytes = (self.block.len() - BLOCK_HEAD) as u32;
        if bytes > 0 {
            self.block[..BLOCK_HEAD].copy_from_slice(&bytes.to_ne_bytes());
            self.file.write_all(&self.block)?;
            self.batch.end += self.block.len() as u64;
            self.block.truncate(BLOCK_HEAD);
        }
        Ok(())
    }

    fn end_batch(&mut self) -> io::Result<()> {
        self.end_block()?;
        self.batches.push(self.batch.clone());
        (self.batch.start, self.key) = (self.batch.end, (0, 0));
        Ok(())
    }

    fn finish<T>(self) -> Sorted<T> {
        Sorted { data: Arc::new(self.file.into_inner()), batches: self.batches, values: PhantomData }
    }
}

/// Sorted values, which can be read any number of times.
pub struct Sorted<T> {
    data: Arc<SpooledData>,
    batches: Vec<Range<u64>>,
    values: PhantomData<fn() -> T>,
}

impl<T> Sorted<T> {
    pub fn read(&self) -> Result<Merge<T>, Error> {
        Merge::new(self.data.clone(), &self.batches)
    }
}

/// A place in one batch.
struct Cursor {
    unread: Range<u64>,
    block: Vec<u8>,
    at: usize,
}

impl Cursor {
    #[inline]
    fn decode<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let (value, bytes) = codec::first(&self.block[self.at..]).map_err(io::Error::other)?;
        self.at += bytes;
        Ok(value)
    }

    /// The key of the next record, whose value is then the next thing to decode.
    #[inline]
    fn next_key(&mut self, previous: Key, data: &SpooledData) -> io::Result<Option<Key>> {
        if self.at == self.block.len() {
            if self.unread.is_empty() {
                return Ok(None);
            }
            let mut head = [0; BLOCK_HEAD];
            read(data, &mut self.unread, &mut head)?;
            (self.block, self.at) = (vec![0; u32::from_ne_bytes(head) as usize], 0);
            read(data, &mut self.unread, &mut self.block)?;
        }
        let step: (u64, i64) = self.decode()?;
        Ok(Some((previous.0 + step.0, previous.1.wrapping_add_signed(step.1))))
    }
}

fn read(data: &SpooledData, unread: &mut Range<u64>, into: &mut [u8]) -> io::Result<()> {
    match data {
        SpooledData::InMemory(bytes) => {
            into.copy_from_slice(&bytes.get_ref()[unread.start as usize..][..into.len()])
        }
        SpooledData::OnDisk(file) => file.read_exact_at(into, unread.start)?,
    }
    unread.start += into.len() as u64;
    Ok(())
}

/// Gives keys and values in order. It ends after an error.
pub struct Merge<T> {
    data: Arc<SpooledData>,
    cursors: Vec<Cursor>,
    /// The next key of each cursor.
    heads: BinaryHeap<Reverse<(Key, usize)>>,
    values: PhantomData<fn() -> T>,
}

impl<T> Merge<T> {
    fn new(data: Arc<SpooledData>, batches: &[Range<u64>]) -> Result<Self, Error> {
        let (mut cursors, mut heads) = (Vec::new(), BinaryHeap::new());
        for batch in batches {
            let mut cursor = Cursor { unread: batch.clone(), block: Vec::new(), at: 0 };
            let first = cursor.next_key((0, 0), &data).map_err(Error::Scratch)?;
            heads.extend(first.map(|key| Reverse((key, cursors.len()))));
            cursors.push(cursor);
        }
        Ok(Self { data, cursors, heads, values: PhantomData })
    }
}

impl<T: DeserializeOwned> Iterator for Merge<T> {
    type Item = Result<(Key, T), Error>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let mut head = self.heads.peek_mut()?;
        let Reverse((key, batch)) = *head;
        let cursor = &mut self.cursors[batch];
        match cursor.decode().and_then(|value| Ok((value, cursor.next_key(key, &self.data)?))) {
            Ok((value, next)) => {
                match next {
                    Some(next) => *head = Reverse((next, batch)),
                    None => _ = PeekMut::pop(head),
                }
                Some(Ok((key, value)))
            }
            Err(error) => {
                drop(head);
                self.heads.clear();
                Some(Err(Error::Scratch(error)))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_sorts_as_the_standard_library_does_in_memory_in_a_file_and_in_several_rounds() {
        let mut state = 1u64;
        let mut random = |below: u64| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) % below
        };
        let extremes = [0, 1, 1 << 63, u64::MAX];
        let mut entries = Vec::from_iter((0..5000).map(|number| {
            let key = (extremes[random(4) as usize] ^ random(8), extremes[random(4) as usize]);
            (key, (number, "x".repeat(if number % 1000 == 7 { 3 * BLOCK_BYTES } else { 3 })))
        }));
        let all = [(LIMITS.batch_bytes, 2, false), (40_000, 100, true), (500, 3, true)];
        let sorted = all.map(|(batch_bytes, merged_batches, on_disk)| {
            let mut sorter = Sorter::within(Limits { batch_bytes, merged_batches });
            entries.iter().for_each(|(key, value)| sorter.push(*key, value));
            let sorted = sorter.finish().unwrap();
            assert!(sorted.batches.len() <= merged_batches);
            assert_eq!(matches!(*sorted.data, SpooledData::OnDisk(_)), on_disk);
            sorted
        });
        entries.sort_by_key(|entry| entry.0);
        for sorted in sorted.iter().chain(&sorted) {
            assert!(sorted.read().unwrap().map(Result::unwrap).eq(entries.iter().cloned()));
        }
    }

    #[test]
    fn nothing_sorts_to_nothing() {
        assert!(Sorter::<u8>::new().finish().unwrap().read().unwrap().next().is_none());
    }
}
