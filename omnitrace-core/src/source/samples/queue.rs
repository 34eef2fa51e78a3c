//! Samples on their way from a signal handler to the journal.
//!
//! ```text
//! sample   its number of words, its events, a `Sample`, its regions from the outermost, its places from the innermost
//! ```

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use omnitrace_journal::format::record::Sample;
use omnitrace_recorder::shadow;

/// The innermost frames that a sample keeps.
pub const FRAMES: usize = 256;
const WORDS: usize = 1 << 13;
const HEAD_WORDS: usize = 2 + 6;
const SAMPLE_WORDS: usize = HEAD_WORDS + shadow::DEPTH + FRAMES;

/// It has one writer and one reader. All zeros are an empty one.
#[repr(C)]
pub struct Queue {
    written: AtomicUsize,
    read: AtomicUsize,
    words: [AtomicU64; WORDS],
}

/// A sample that has left its queue.
#[derive(Clone, Default)]
pub struct TakenSample {
    pub head: Sample,
    /// What an overflow stands for; 0 for a sample of time.
    pub events: u64,
    pub regions: Vec<u64>,
    /// From the innermost, as [`super::modules`] encodes them.
    pub places: Vec<u64>,
}

/// A sample that is being written.
pub struct Writer<'a> {
    queue: &'a Queue,
    start: usize,
    end: usize,
}

impl Queue {
    /// One that is never freed.
    pub fn leaked() -> Option<&'static Self> {
        // SAFETY: all zeros are valid.
        unsafe { std::alloc::alloc_zeroed(std::alloc::Layout::new::<Self>()).cast::<Self>().as_ref() }
    }

    fn word(&self, at: usize) -> &AtomicU64 {
        &self.words[at % WORDS]
    }

    /// None if it is full.
    pub fn writer(&self) -> Option<Writer<'_>> {
        let start = self.written.load(Relaxed);
        let has_room = start.wrapping_sub(self.read.load(Acquire)) <= WORDS - SAMPLE_WORDS;
        has_room.then_some(Writer { queue: self, start, end: start.wrapping_add(HEAD_WORDS) })
    }

    pub fn clear(&self) {
        self.read.store(self.written.load(Acquire), Release);
    }

    /// The writer may be another process, and so is not trusted.
    pub fn drain(&self, mut take: impl FnMut(TakenSample)) {
        let (mut at, end) = (self.read.load(Relaxed), self.written.load(Acquire));
        while let left @ 1..=WORDS = end.wrapping_sub(at)
            && let length @ HEAD_WORDS..=SAMPLE_WORDS = self.word(at).load(Relaxed) as usize
            && length <= left
        {
            let words =
                Vec::from_iter((1..length).map(|offset| self.word(at.wrapping_add(offset)).load(Relaxed)));
            if let Some((head, rest)) = Sample::split(&words[1..])
                && let Some((regions, places)) = rest.split_at_checked(head.regions as usize)
            {
                take(TakenSample { head, events: words[0], regions: regions.into(), places: places.into() });
            }
            at = at.wrapping_add(length);
        }
        self.read.store(end, Release);
    }
}

impl Writer<'_> {
    /// The regions come first.
    pub fn put(&mut self, word: u64) {
        self.queue.word(self.end).store(word, Relaxed);
        self.end = self.end.wrapping_add(1);
    }

    pub fn finish(self, events: u64, head: Sample) {
        let words = [self.end.wrapping_sub(self.start) as u64, events].into_iter().chain(head.words());
        words
            .enumerate()
            .for_each(|(at, word)| self.queue.word(self.start.wrapping_add(at)).store(word, Relaxed));
        self.queue.written.store(self.end, Release);
    }
}
