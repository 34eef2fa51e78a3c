//! Brings rows from those who find them to those who need them, in no order.

use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use super::packing::{Packer, Unpacker};
use super::scratch::{BLOCK_BYTES, Scratch, Tape};
use super::table::{Rows, Table};

/// Numbered boxes, which many threads can fill at once. Each has one block in memory.
pub struct Mailboxes<const N: usize> {
    scratch: Scratch,
    boxes: Vec<Mutex<(Tape, Vec<u8>)>>,
}

impl<const N: usize> Mailboxes<N> {
    pub fn new(scratch: &Scratch, count: usize) -> Self {
        let boxes = (0..count).map(|_| Mutex::new((Tape::on(scratch), Vec::new()))).collect();
        Self { scratch: scratch.clone(), boxes }
    }

    pub fn outbox(&self) -> Outbox<'_, N> {
        Outbox { to: self, chunks: FxHashMap::default() }
    }

    /// What a box has been sent, sorted by the first `KEY` numbers.
    pub fn sorted<const KEY: usize>(&self, number: u32) -> Rows<N, KEY> {
        let mut table = Table::on(&self.scratch);
        let rows = {
            let (tape, block) = &*self.lock(number);
            Unpacker::new(tape, block.clone())
        };
        rows.for_each(|row| table.push(row));
        table.finish_in_memory()
    }

    fn lock(&self, number: u32) -> MutexGuard<'_, (Tape, Vec<u8>)> {
        self.boxes[number as usize].lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[cold]
    fn deliver(&self, number: u32, chunk: &mut Packer<N>) {
        let (tape, block) = &mut *self.lock(number);
        chunk.end_chunk(block);
        if block.len() >= BLOCK_BYTES {
            tape.append(&mut std::mem::take(block));
        }
    }
}

/// What one thread sends. The last of it is delivered when this is dropped.
pub struct Outbox<'a, const N: usize> {
    to: &'a Mailboxes<N>,
    chunks: FxHashMap<u32, Packer<N>>,
}

impl<const N: usize> Outbox<'_, N> {
    #[inline]
    pub fn send(&mut self, number: u32, row: &[u64; N]) {
        let chunk = self.chunks.entry(number).or_default();
        if chunk.push(row) >= BLOCK_BYTES {
            self.to.deliver(number, chunk);
        }
    }
}

impl<const N: usize> Drop for Outbox<'_, N> {
    fn drop(&mut self) {
        self.chunks.iter_mut().for_each(|(&number, chunk)| self.to.deliver(number, chunk));
    }
}
