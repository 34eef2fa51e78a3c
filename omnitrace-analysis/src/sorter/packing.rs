//! Stores rows of numbers as the steps from the row before. Most steps are 0, and those of times take 2 or 3 bytes.
//!
//! ```text
//! block    chunks
//! chunk    rows: u32, then the rows; the first steps from zeros
//! row      4 bits for each number, with the length of its step; then the steps, with their signs in the lowest bits
//! ```

use super::scratch::{Blocks, Tape};

/// The most numbers in a row.
const WIDEST: usize = 14;
/// A row starts no number after this many bytes. Since that is a power of two, a mask shows it to the compiler.
const REACH: usize = 128;
const WINDOW: usize = REACH + size_of::<u64>();

const CHUNK_HEAD: usize = size_of::<u32>();

/// Makes one chunk after another.
pub struct Packer<const N: usize> {
    bytes: Vec<u8>,
    rows: u32,
    last: [u64; N],
}

impl<const N: usize> Default for Packer<N> {
    fn default() -> Self {
        const { assert!(N <= WIDEST) };
        Self { bytes: Vec::new(), rows: 0, last: [0; N] }
    }
}

impl<const N: usize> Packer<N> {
    /// Returns the size of the chunk.
    #[inline]
    pub fn push(&mut self, row: &[u64; N]) -> usize {
        // Written in place, since a copy would wait for all these overlapping stores.
        let (start, mut lengths, mut at) = (self.bytes.len(), 0, N.div_ceil(2));
        self.bytes.extend_from_slice(&[0; WINDOW]);
        let window = &mut self.bytes[start..][..WINDOW];
        for (column, (&number, last)) in row.iter().zip(&mut self.last).enumerate() {
            let step = number.wrapping_sub(std::mem::replace(last, number));
            let step = step << 1 ^ (step as i64 >> 63) as u64;
            let length = (71 - step.leading_zeros()) / 8;
            window[at % REACH..][..8].copy_from_slice(&step.to_le_bytes());
            lengths |= u64::from(length) << (4 * column);
            at += length as usize;
        }
        window[..N.div_ceil(2)].copy_from_slice(&lengths.to_le_bytes()[..N.div_ceil(2)]);
        self.bytes.truncate(start + at);
        self.rows += 1;
        self.bytes.len()
    }

    /// Moves the chunk to the end of a block.
    pub fn end_chunk(&mut self, block: &mut Vec<u8>) {
        if self.rows > 0 {
            block.extend(self.rows.to_ne_bytes());
            block.append(&mut self.bytes);
            (self.rows, self.last) = (0, [0; N]);
        }
    }
}

/// Reads the rows of a tape, and then those of one more block.
pub struct Unpacker<const N: usize> {
    blocks: Blocks,
    last_block: Vec<u8>,
    /// With a window of padding.
    block: Vec<u8>,
    at: usize,
    /// How many are left of the chunk.
    rows: u32,
    last: [u64; N],
}

impl<const N: usize> Unpacker<N> {
    pub fn new(tape: &Tape, last_block: Vec<u8>) -> Self {
        Self { blocks: tape.blocks(), last_block, block: Vec::new(), at: 0, rows: 0, last: [0; N] }
    }

    #[cold]
    fn next_chunk(&mut self) -> Option<()> {
        if self.at + WINDOW >= self.block.len() {
            if self.blocks.read(&mut self.block).is_none() {
                self.block = std::mem::take(&mut self.last_block);
            }
            self.at = 0;
            self.block.first()?;
            self.block.extend([0; WINDOW]);
        }
        self.rows = u32::from_ne_bytes(*self.block[self.at..].first_chunk()?);
        (self.at, self.last) = (self.at + CHUNK_HEAD, [0; N]);
        Some(())
    }
}

impl<const N: usize> Iterator for Unpacker<N> {
    type Item = [u64; N];

    #[inline]
    fn next(&mut self) -> Option<[u64; N]> {
        const MASKS: [u64; 16] = {
            let (mut masks, mut length) = ([u64::MAX; 16], 0);
            while length < 8 {
                masks[length] = (1 << (8 * length)) - 1;
                length += 1;
            }
            masks
        };
        if self.rows == 0 {
            self.next_chunk()?;
        }
        let window: &[u8; WINDOW] = self.block[self.at..].first_chunk()?;
        let word = |at: usize| u64::from_le_bytes(window[at % REACH..][..8].try_into().unwrap_or_default());
        let (lengths, mut at) = (word(0), N.div_ceil(2));
        for (column, number) in self.last.iter_mut().enumerate() {
            let length = (lengths >> (4 * column)) as usize % 16;
            let step = word(at) & MASKS[length];
            *number = number.wrapping_add(step >> 1 ^ (step & 1).wrapping_neg());
            at += length;
        }
        (self.at, self.rows) = (self.at + at, self.rows - 1);
        Some(self.last)
    }
}
