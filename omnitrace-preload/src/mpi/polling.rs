//! Loops of `MPI_Test`, `MPI_Iprobe` and the like.
//!
//! Such a loop fails millions of polls a second, which would crowd all else out of the timeline. So a poll that closely
//! follows a failed one becomes a region only if it finds something. That region says how many polls went unrecorded,
//! and for how long the thread has spun: done nothing but poll.

use std::cell::Cell;

/// A poll that comes sooner after a failed one is not recorded, in nanoseconds.
const CLOSE: u64 = 20_000;
/// Less time between two polls is the loop's own, and more is work.
const IDLE: u64 = 1_000;

pub fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a local value.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// A thread's failed polls since its last other call.
pub struct Polling {
    /// When the last one returned, or 0.
    failed_at: Cell<u64>,
    /// When the last one began.
    began_at: Cell<u64>,
    unrecorded: Cell<u64>,
    spin_began: Cell<u64>,
    /// How much of the spin was spent in long gaps. An interrupt or another process makes those too.
    in_gaps: Cell<u64>,
}

impl Polling {
    pub const fn new() -> Self {
        Self {
            failed_at: Cell::new(0),
            began_at: Cell::new(0),
            unrecorded: Cell::new(0),
            spin_began: Cell::new(0),
            in_gaps: Cell::new(0),
        }
    }

    /// A poll begins. Returns whether it is recorded even if it fails.
    #[inline]
    pub fn begin(&self, now: u64) -> bool {
        let (is_first, gap) = (self.failed_at.get() == 0, now - self.failed_at.get());
        self.began_at.set(now);
        self.in_gaps.set(self.in_gaps.get() + if gap > IDLE { gap } else { 0 });
        if is_first || self.in_gaps.get() > (now - self.spin_began.get()) / 2 {
            self.spin_began.set(now);
            self.in_gaps.set(0);
        }
        is_first || gap >= CLOSE
    }

    #[inline]
    pub fn fail(&self, now: u64, is_recorded: bool) {
        self.failed_at.set(now);
        self.unrecorded.set(self.unrecorded.get() + u64::from(!is_recorded));
    }

    /// Whether a poll has failed just now.
    pub fn is_close(&self) -> bool {
        self.failed_at.get() != 0 && now() - self.failed_at.get() < CLOSE
    }

    /// Any other call ends the loop.
    #[inline]
    pub fn end(&self) {
        self.failed_at.set(0);
    }

    /// Returns for how long the thread has spun before the poll's region, which begins now unless it `is_recorded`.
    #[inline]
    pub fn succeed(&self, is_recorded: bool) -> u64 {
        self.end();
        (if is_recorded { self.began_at.get() } else { now() }) - self.spin_began.get()
    }

    /// The failed polls that no region has told of yet.
    #[inline]
    pub fn take_unrecorded(&self) -> Option<u64> {
        Some(self.unrecorded.take()).filter(|&count| count > 0)
    }
}
