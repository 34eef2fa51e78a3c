//! The keeper's work on a full chunk, done by the thread that filled it.
//!
//! One keeper cannot encode for many busy threads, and where they fill every core it would take all of its time from one of
//! them. Then each encodes its own chunks while they are in its cache, and leaves the keeper only the writing. The keeper
//! provides the memory, so a thread of the host allocates none.

#![allow(unsafe_code)]

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;

use omnitrace_journal::{Batch, Form, Piece, Scratch};

use crate::os;

/// The most chunks that are encoded and not yet written, and the most threads that encode at once.
const BATCHES: usize = 768;
const SCRATCHES: usize = 256;

/// The frames of some words, in the form that the keeper wanted at the time.
#[derive(Debug)]
pub struct Encoded {
    pub batch: Batch,
    pub form: Form,
}

/// Spare ones of something, how many there are in all, and how many more were asked for.
#[derive(Debug, Default)]
struct Pool<T> {
    spare: Vec<T>,
    made: usize,
    missed: usize,
}

impl<T> Pool<T> {
    fn take(&mut self) -> Option<T> {
        self.missed += usize::from(self.spare.is_empty());
        self.spare.pop()
    }

    /// Returns how many more are to be made.
    fn order(&mut self, most: usize) -> usize {
        let more = std::mem::take(&mut self.missed).min(most - self.made);
        self.made += more;
        self.spare.reserve(self.made - self.spare.len());
        more
    }
}

#[derive(Debug, Default)]
struct Pools {
    form: Form,
    batches: Pool<Batch>,
    scratches: Pool<Scratch>,
}

/// What the threads of one recording encode with.
#[derive(Debug, Default)]
pub struct Sharing(Mutex<Pools>);

impl Sharing {
    /// Encodes words of the calling thread's ring, unless pools have run out.
    ///
    /// # Safety
    ///
    /// Nothing writes to the words meanwhile.
    pub(crate) unsafe fn encode(&self, ring: u32, position: u64, words: &[AtomicU64]) -> Option<Encoded> {
        let mut pools = os::lock(&self.0);
        let mut batch = pools.batches.take()?;
        let Some(mut scratch) = pools.scratches.take() else {
            pools.batches.spare.push(batch);
            return None;
        };
        let form = pools.form;
        drop(pools);
        // SAFETY: promised by the caller.
        batch.events(Piece { ring, position, words: unsafe { plain(words) } }, form, &mut scratch);
        os::lock(&self.0).scratches.spare.push(scratch);
        Some(Encoded { batch, form })
    }

    /// Takes back the batches that the keeper is done with, and makes what threads have asked for in vain.
    pub(crate) fn supply(&self, form: Form, used: &mut Vec<Batch>) {
        let mut pools = os::lock(&self.0);
        pools.form = form;
        pools.batches.spare.append(used);
        let most_scratches = SCRATCHES.min(pools.scratches.made + 4);
        let (batches, scratches) = (pools.batches.order(BATCHES), pools.scratches.order(most_scratches));
        drop(pools);
        if batches + scratches > 0 {
            let batches = Vec::from_iter((0..batches).map(|_| Batch::for_a_chunk()));
            let scratches = Vec::from_iter((0..scratches).map(|_| Scratch::for_a_chunk()));
            let mut pools = os::lock(&self.0);
            pools.batches.spare.extend(batches);
            pools.scratches.spare.extend(scratches);
        }
    }
}

/// # Safety
///
/// Nothing writes to the words while the result is in use.
pub(crate) unsafe fn plain(words: &[AtomicU64]) -> &[u64] {
    // SAFETY: atomics are laid out as their integers.
    unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), words.len()) }
}
