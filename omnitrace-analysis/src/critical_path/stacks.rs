//! Any number of stacks in a fixed amount of memory each, and one temporary file.
//!
//! The path turns time around twice, and needs no sorting for it: a thread's waits come from the first to the last and
//! are walked from the last to the first, and its legs the other way.

use std::hash::Hash;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use omnitrace_journal::format::codec;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::SpooledTempFile;

/// A stack keeps this many values in memory.
const BLOCK_VALUES: usize = 256;
/// Blocks of up to this size together need no file.
const SPOOLED_BYTES: usize = 256 << 10;

struct Stack<T> {
    blocks: Vec<Range<u64>>,
    top: Vec<T>,
}

/// They are filled first. Then each can be read any number of times.
pub struct Stacks<K, T> {
    stacks: FxHashMap<K, Stack<T>>,
    file: Mutex<SpooledTempFile>,
    bytes: u64,
}

impl<K: Copy + Eq + Hash, T: Clone + Serialize + DeserializeOwned> Stacks<K, T> {
    pub fn new() -> Self {
        Self { stacks: FxHashMap::default(), file: Mutex::new(SpooledTempFile::new(SPOOLED_BYTES)), bytes: 0 }
    }

    #[inline]
    pub fn push(&mut self, key: K, value: T) -> io::Result<()> {
        let stack = self.stacks.entry(key).or_insert_with(|| Stack { blocks: Vec::new(), top: Vec::new() });
        stack.top.push(value);
        if stack.top.len() == BLOCK_VALUES {
            let block = codec::to_bytes(&stack.top);
            self.file.get_mut().unwrap_or_else(PoisonError::into_inner).write_all(&block)?;
            stack.blocks.push(self.bytes..self.bytes + block.len() as u64);
            self.bytes += block.len() as u64;
            stack.top.clear();
        }
        Ok(())
    }

    /// Those that have values, in no order.
    pub fn keys(&self) -> impl Iterator<Item = K> {
        self.stacks.keys().copied()
    }

    pub fn read(&self, key: K) -> Reader<'_, T> {
        let (blocks, top) = self.stacks.get(&key).map_or((&[][..], &[][..]), |it| (&it.blocks, &it.top));
        Reader { file: &self.file, blocks, top: top.into() }
    }
}

/// Gives a stack's values, the last first. It ends after an error.
pub struct Reader<'a, T> {
    file: &'a Mutex<SpooledTempFile>,
    blocks: &'a [Range<u64>],
    top: Vec<T>,
}

impl<T: DeserializeOwned> Reader<'_, T> {
    #[inline]
    pub fn pop(&mut self) -> io::Result<Option<T>> {
        if self.top.is_empty()
            && let Some((block, earlier)) = std::mem::take(&mut self.blocks).split_last()
        {
            (self.top, self.blocks) = (self.load(block)?, earlier);
        }
        Ok(self.top.pop())
    }

    fn load(&self, block: &Range<u64>) -> io::Result<Vec<T>> {
        let mut bytes = vec![0; (block.end - block.start) as usize];
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(block.start))?;
        file.read_exact(&mut bytes)?;
        drop(file);
        Ok(codec::first(&bytes).map_err(io::Error::other)?.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_stack_comes_back_reversed_from_memory_and_from_the_file() {
        let (mut stacks, count) = (Stacks::new(), 100_000u64);
        (0..count).for_each(|it| stacks.push(it % 3, it << 32).unwrap());
        assert!(stacks.file.lock().unwrap().is_rolled());
        for key in [2, 0, 1, 0, 3] {
            let mut reader = stacks.read(key);
            let wanted = (0..count).rev().filter(|it| it % 3 == key).map(|it| it << 32);
            assert!(std::iter::from_fn(|| reader.pop().unwrap()).eq(wanted));
        }
    }
}
