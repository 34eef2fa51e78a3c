//! The numbers of the subscriber's slots. A thread reuses those that it has freed, so most spans take no lock.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// A thread hands on its free numbers once it has twice as many as this.
const BATCH: usize = 128;

static FRESH: AtomicU32 = AtomicU32::new(0);
/// Nobody waits for this lock, since a thread of a forked child's parent may hold it.
static SPARE: Mutex<Vec<u32>> = Mutex::new(Vec::new());

/// One thread's.
pub struct FreeSlots(Vec<u32>);

impl FreeSlots {
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    #[inline]
    pub fn take(&mut self) -> u32 {
        self.0.pop().unwrap_or_else(|| self.refill())
    }

    #[cold]
    fn refill(&mut self) -> u32 {
        if let Ok(mut spare) = SPARE.try_lock() {
            let kept = spare.len().saturating_sub(BATCH);
            self.0.extend(spare.drain(kept..));
        }
        self.0.pop().unwrap_or_else(|| FRESH.fetch_add(1, Relaxed))
    }

    #[inline]
    pub fn give(&mut self, number: u32) {
        self.0.push(number);
        if self.0.len() >= 2 * BATCH {
            self.hand_on(BATCH);
        }
    }

    #[cold]
    fn hand_on(&mut self, kept: usize) {
        if let Ok(mut spare) = SPARE.try_lock() {
            spare.extend(self.0.drain(kept..));
        }
    }
}

impl Drop for FreeSlots {
    fn drop(&mut self) {
        self.hand_on(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_that_one_thread_takes_and_another_frees_come_back() {
        let (mut taker, mut giver) = (FreeSlots::new(), FreeSlots::new());
        (0..100_000).for_each(|_| giver.give(taker.take()));
        assert!(FRESH.load(Relaxed) as usize <= 3 * BATCH);
    }
}
