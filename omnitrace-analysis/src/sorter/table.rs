//! Sorts rows of numbers. A full batch is sorted and stored, and reading merges the batches.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::sync::Arc;

use super::packing::{Packer, Unpacker};
use super::scratch::{BLOCK_BYTES, Scratch, Tape};

const BATCH_BYTES: usize = 4 << 20;
/// So many batches of one size are merged into one. Each has a block in memory meanwhile.
const MERGED_BATCHES: usize = 256;

/// Takes rows in any order, and sorts them by their first `KEY` numbers.
///
/// That is quickest if the rows that have the same first number come in order.
pub struct Table<const N: usize, const KEY: usize = N> {
    scratch: Scratch,
    batch: Vec<[u64; N]>,
    batch_rows: usize,
    /// Each with how often its rows have been merged, which never rises from one to the next.
    stored: Vec<(Tape, u32)>,
}

impl<const N: usize, const KEY: usize> Table<N, KEY> {
    pub fn on(scratch: &Scratch) -> Self {
        let batch_rows = BATCH_BYTES / size_of::<[u64; N]>();
        Self { scratch: scratch.clone(), batch: Vec::new(), batch_rows, stored: Vec::new() }
    }

    #[inline]
    pub fn push(&mut self, row: [u64; N]) {
        if self.batch.len() == self.batch_rows {
            self.store_batch();
        }
        self.batch.push(row);
    }

    /// The rows, which take no memory until they are read.
    pub fn finish(mut self) -> Rows<N, KEY> {
        self.store_batch();
        Rows { batch: Arc::default(), stored: self.stored.into_iter().map(|it| it.0).collect() }
    }

    /// The same for rows that are read at once. If they are one batch, they stay in memory.
    pub fn finish_in_memory(mut self) -> Rows<N, KEY> {
        if !self.stored.is_empty() {
            return self.finish();
        }
        self.sort_batch();
        Rows { batch: Arc::new(self.batch), stored: Vec::new() }
    }

    fn sort_batch(&mut self) {
        self.batch.sort_by_key(|row| row[0]);
        for alike in self.batch.chunk_by_mut(|a, b| a[0] == b[0]).filter(|it| KEY > 1 && it.len() > 1) {
            alike.sort_by(|a, b| a[1..KEY].cmp(&b[1..KEY]));
        }
    }

    #[cold]
    fn store_batch(&mut self) {
        if self.batch.is_empty() {
            return;
        }
        self.sort_batch();
        self.stored.push((store(&self.scratch, self.batch.drain(..)), 0));
        while let Some(first) = self.stored.len().checked_sub(MERGED_BATCHES)
            && let merges = self.stored[first].1
            && self.stored[self.stored.len() - 1].1 == merges
        {
            let stored = self.stored.drain(first..).map(|it| it.0).collect();
            let rows = Rows::<N, KEY> { batch: Arc::default(), stored };
            self.stored.push((store(&self.scratch, rows.read()), merges + 1));
        }
    }
}

fn store<const N: usize>(scratch: &Scratch, rows: impl Iterator<Item = [u64; N]>) -> Tape {
    let (mut tape, mut packer, mut block) = (Tape::on(scratch), Packer::default(), Vec::new());
    for row in rows {
        if packer.push(&row) >= BLOCK_BYTES {
            packer.end_chunk(&mut block);
            tape.append(&mut block);
        }
    }
    packer.end_chunk(&mut block);
    tape.append(&mut block);
    tape
}

/// Sorted rows, which can be read any number of times. [`Scratch::check`] tells whether those were all.
#[derive(Default)]
pub struct Rows<const N: usize, const KEY: usize = N> {
    /// One of these is empty.
    batch: Arc<Vec<[u64; N]>>,
    stored: Vec<Tape>,
}

impl<const N: usize, const KEY: usize> Rows<N, KEY> {
    /// Stores rows that need no sorting.
    pub fn in_order(scratch: &Scratch, rows: impl Iterator<Item = [u64; N]>) -> Self {
        Self { batch: Arc::default(), stored: vec![store(scratch, rows)] }
    }

    pub fn read(&self) -> Reader<N, KEY> {
        let cursor = |tape| {
            let mut rest = Unpacker::new(tape, Vec::new());
            rest.next().map(|row| (row, rest))
        };
        let cursors = Vec::from_iter(self.stored.iter().filter_map(cursor));
        let heads = cursors.iter().enumerate().map(|(at, cursor)| Reverse((key(&cursor.0), at))).collect();
        Reader { batch: self.batch.clone(), at: 0, cursors, heads }
    }
}

#[inline]
fn key<const N: usize, const KEY: usize>(row: &[u64; N]) -> [u64; KEY] {
    std::array::from_fn(|column| row[column])
}

/// Gives [`Rows`] in order.
pub struct Reader<const N: usize, const KEY: usize> {
    batch: Arc<Vec<[u64; N]>>,
    at: usize,
    /// The next row of each stored batch, and its others.
    cursors: Vec<([u64; N], Unpacker<N>)>,
    heads: BinaryHeap<Reverse<([u64; KEY], usize)>>,
}

impl<const N: usize, const KEY: usize> Iterator for Reader<N, KEY> {
    type Item = [u64; N];

    #[inline]
    fn next(&mut self) -> Option<[u64; N]> {
        if let Some(&row) = self.batch.get(self.at) {
            self.at += 1;
            return Some(row);
        }
        let mut head = self.heads.peek_mut()?;
        let (first, rest) = &mut self.cursors[head.0.1];
        let row = *first;
        match rest.next() {
            Some(next) => (*first, head.0.0) = (next, key(&next)),
            None => _ = PeekMut::pop(head),
        }
        Some(row)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_sorts_as_the_standard_library_does_in_memory_in_batches_and_in_several_rounds() {
        let mut state = 1u64;
        let mut random = || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            [0, 1, 1 << 63, u64::MAX, state, state >> 40, state >> 20, 255][(state >> 61) as usize]
        };
        let mut rows = Vec::from_iter((0..3000).map(|_| [(); 14].map(|()| random())));
        let scratch = Scratch::new();
        let all = [(5000, 0), (700, 5), (5, 90)].map(|(batch_rows, stored)| {
            let mut table = Table::<14, 2> { batch_rows, ..Table::on(&scratch) };
            rows.iter().for_each(|&row| table.push(row));
            let sorted = table.finish_in_memory();
            assert_eq!(sorted.stored.len(), stored);
            sorted
        });
        rows.sort_by_key(|row| (row[0], row[1]));
        all.iter().chain(&all).for_each(|sorted| assert!(sorted.read().eq(rows.iter().copied())));
        assert!(Table::<1>::on(&scratch).finish().read().next().is_none());
    }
}
