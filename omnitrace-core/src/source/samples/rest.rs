//! Keeps the handler to a small share of its thread's time.
//!
//! A deep stack may take longer to unwind than a period lasts. The next signal would then be waiting each time that the
//! handler returns, and the thread would never run again.

/// A thread rests for this many times as long as its last sample took.
const TIMES_THE_COST: u64 = 4;

/// What the signals that came in a rest stand for. The next sample of each kind takes it over.
#[derive(Default)]
pub struct Rest {
    until_ns: u64,
    /// Periods of the fast clock.
    pub periods: u64,
    /// Overflows of the counter of events.
    pub overflows: u64,
}

impl Rest {
    /// Both times are of the monotonic clock, since a thread may be sampled while it waits.
    pub fn is_on(&self, now_ns: u64) -> bool {
        now_ns < self.until_ns
    }

    /// The cost is CPU time, so a thread that lost its CPU in the handler rests no longer for it.
    pub fn begin(&mut self, now_ns: u64, cost_ns: u64) {
        self.until_ns = now_ns + TIMES_THE_COST * cost_ns;
    }
}
