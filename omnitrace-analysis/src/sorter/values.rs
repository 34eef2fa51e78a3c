//! Sorts values of any type by a key.
//!
//! Values are encoded as they come. A full batch is sorted and stored, and reading merges the batches. While there are
//! too many to merge at once, groups of them are merged into larger ones.
//!
//! ```text
//! batch    blocks of whole records
//! record   the step from the key before, then the value
//! ```

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::io;
use std::marker::PhantomData;
use std::ops::Range;

use omnitrace_journal::format::codec;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::scratch::{BLOCK_BYTES, Blocks, Scratch, Tape};
use crate::Error;

/// What values are sorted by. Those with equal keys stay in the order in which they came.
pub type Key = (u64, u64);

#[derive(Clone, Copy)]
struct Limits {
    /// The memory of a batch.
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
    stored: Sorted<T>,
}

impl<T: Serialize + DeserializeOwned> Sorter<T> {
    /// One with a scratch file of its own.
    pub fn new() -> Self {
        Self::on(&Scratch::new())
    }

    pub fn on(scratch: &Scratch) -> Self {
        let stored = Sorted { scratch: scratch.clone(), batches: Vec::new(), values: PhantomData };
        Self { limits: LIMITS, batch: Vec::new(), encoded: Vec::new(), stored }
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
        self.batch.sort_by_key(|entry| entry.0);
        let mut writer = Writer::on(&self.stored.scratch);
        for (key, at) in self.batch.drain(..) {
            writer.record(key, |block| block.extend(&self.encoded[at.start as usize..at.end as usize]));
        }
        self.stored.batches.push(writer.finish());
        self.encoded.clear();
    }

    pub fn finish(mut self) -> Result<Sorted<T>, Error> {
        self.store_batch();
        let Sorted { scratch, batches, .. } = &mut self.stored;
        while batches.len() > self.limits.merged_batches {
            for group in std::mem::take(batches).chunks(self.limits.merged_batches) {
                let mut writer = Writer::on(scratch);
                for entry in Merge::<T>::new(scratch, group)? {
                    let (key, value) = entry?;
                    writer.record(key, |block| codec::append(&value, block));
                }
                batches.push(writer.finish());
            }
        }
        scratch.check().map(|()| self.stored)
    }
}

/// Stores one batch.
struct Writer {
    tape: Tape,
    block: Vec<u8>,
    key: Key,
}

impl Writer {
    fn on(scratch: &Scratch) -> Self {
        Self { tape: Tape::on(scratch), block: Vec::new(), key: (0, 0) }
    }

    #[inline]
    fn record(&mut self, key: Key, append_value: impl FnOnce(&mut Vec<u8>)) {
        codec::append(&(key.0 - self.key.0, key.1.wrapping_sub(self.key.1) as i64), &mut self.block);
        append_value(&mut self.block);
        self.key = key;
        if self.block.len() >= BLOCK_BYTES {
            self.tape.append(&mut self.block);
        }
    }

    fn finish(mut self) -> Tape {
        self.tape.append(&mut self.block);
        self.tape
    }
}

/// Sorted values, which can be read any number of times.
pub struct Sorted<T> {
    scratch: Scratch,
    batches: Vec<Tape>,
    values: PhantomData<fn() -> T>,
}

impl<T> Sorted<T> {
    pub fn read(&self) -> Result<Merge<T>, Error> {
        Merge::new(&self.scratch, &self.batches)
    }
}

/// A place in one batch.
struct Cursor {
    unread: Blocks,
    block: Vec<u8>,
    at: usize,
}

impl Cursor {
    #[inline]
    fn decode<T: DeserializeOwned>(&mut self) -> Result<T, Error> {
        let decoded = codec::first(&self.block[self.at..]);
        let (value, bytes) = decoded.map_err(|error| Error::Scratch(io::Error::other(error)))?;
        self.at += bytes;
        Ok(value)
    }

    /// The key of the next record, whose value is then the next thing to decode.
    #[inline]
    fn next_key(&mut self, previous: Key, scratch: &Scratch) -> Result<Option<Key>, Error> {
        if self.at == self.block.len() {
            if self.unread.read(&mut self.block).is_none() {
                return scratch.check().map(|()| None);
            }
            self.at = 0;
        }
        let step: (u64, i64) = self.decode()?;
        Ok(Some((previous.0 + step.0, previous.1.wrapping_add_signed(step.1))))
    }
}

/// Gives keys and values in order. It ends after an error.
pub struct Merge<T> {
    scratch: Scratch,
    cursors: Vec<Cursor>,
    /// The next key of each cursor.
    heads: BinaryHeap<Reverse<(Key, usize)>>,
    values: PhantomData<fn() -> T>,
}

impl<T> Merge<T> {
    fn new(scratch: &Scratch, batches: &[Tape]) -> Result<Self, Error> {
        let (mut cursors, mut heads) = (Vec::new(), BinaryHeap::new());
        for batch in batches {
            let mut cursor = Cursor { unread: batch.blocks(), block: Vec::new(), at: 0 };
            heads.extend(cursor.next_key((0, 0), scratch)?.map(|key| Reverse((key, cursors.len()))));
            cursors.push(cursor);
        }
        Ok(Self { scratch: scratch.clone(), cursors, heads, values: PhantomData })
    }
}

impl<T: DeserializeOwned> Iterator for Merge<T> {
    type Item = Result<(Key, T), Error>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let mut head = self.heads.peek_mut()?;
        let Reverse((key, batch)) = *head;
        let cursor = &mut self.cursors[batch];
        match cursor.decode().and_then(|value| Ok((value, cursor.next_key(key, &self.scratch)?))) {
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
                Some(Err(error))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_sorts_as_the_standard_library_does_in_one_batch_in_many_and_in_several_rounds() {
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
        let all = [(LIMITS.batch_bytes, 2), (40_000, 100), (500, 3)];
        let sorted = all.map(|(batch_bytes, merged_batches)| {
            let mut sorter = Sorter { limits: Limits { batch_bytes, merged_batches }, ..Sorter::new() };
            entries.iter().for_each(|(key, value)| sorter.push(*key, value));
            let sorted = sorter.finish().unwrap();
            assert!(sorted.batches.len() <= merged_batches);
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
