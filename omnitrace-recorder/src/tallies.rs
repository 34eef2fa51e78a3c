//! The running session's counts of what was not recorded as asked.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crossbeam_utils::CachePadded;
use omnitrace_journal::format::tally::Tally;

/// Static, so that a call can count itself when it may touch nothing else. A thread that counts on every call must
/// not slow those that read the statics next to these.
static COUNTS: CachePadded<[AtomicU64; Tally::ROOM]> = CachePadded::new([const { AtomicU64::new(0) }; _]);

#[cold]
pub fn count(tally: Tally) {
    add(tally, 1);
}

pub fn add(tally: Tally, amount: u64) {
    if let Some(count) = COUNTS.get(tally.0 as usize) {
        count.fetch_add(amount, Relaxed);
    }
}

pub fn read() -> Vec<u64> {
    COUNTS.iter().map(|count| count.load(Relaxed)).collect()
}

pub fn reset() {
    COUNTS.iter().for_each(|count| count.store(0, Relaxed));
}
