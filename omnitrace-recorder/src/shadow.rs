//! A copy of a thread's open regions that a signal handler can read, whatever it has interrupted.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};

/// Samples in deeper regions go to the one at this depth.
const DEPTH: usize = 64;

pub struct Shadow {
    /// The thread's number.
    pub number: u32,
    depth: AtomicUsize,
    names: [AtomicU32; DEPTH],
}

impl Shadow {
    pub fn new(number: u32) -> Self {
        Self { number, depth: 0.into(), names: [const { AtomicU32::new(0) }; _] }
    }

    pub fn push(&self, name: u32) {
        let depth = self.depth.load(Relaxed);
        self.names.get(depth).inspect(|place| place.store(name, Relaxed));
        self.depth.store(depth + 1, Release);
    }

    pub fn pop(&self) {
        self.depth.store(self.depth.load(Relaxed).saturating_sub(1), Release);
    }

    /// The ids of the open regions' names, from the outermost.
    pub fn names(&self) -> impl ExactSizeIterator<Item = u32> {
        self.names.iter().take(self.depth.load(Acquire)).map(|name| name.load(Relaxed))
    }
}
