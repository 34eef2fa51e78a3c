//! Ticks to nanoseconds, along straight lines between the (ticks, clock) pairs of the journal.
//!
//! A conversion depends only on the pairs that came before the event in the journal, so a fold during the
//! run and a replay after it give the same nanoseconds.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

/// Pairs that are kept. An event older than all of them is placed by the oldest line.
const HISTORY: usize = 64;

/// Ticks and the monotonic clock's nanoseconds at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pair {
    /// The tick count.
    pub ticks: u64,
    /// The clock's reading.
    pub ns: u64,
}

/// A stretch of ticks with one slope.
#[derive(Clone, Copy, Debug, Default)]
struct Line {
    from: Pair,
    length: u64,
    /// Nanoseconds per tick, times 2^40.
    slope: u64,
}

impl Line {
    fn through(from: Pair, to: Pair) -> Self {
        let length = to.ticks.saturating_sub(from.ticks);
        let slope = (u128::from(to.ns.saturating_sub(from.ns)) << 40).checked_div(length.into());
        Self { from, length, slope: slope.map_or(1 << 40, |slope| slope as u64) }
    }

    #[inline(always)]
    fn scale(&self, ticks: u64) -> u64 {
        ((u128::from(ticks) * u128::from(self.slope)) >> 40) as u64
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Clock {
    /// The first pair since the counter last started, for the slope over the whole run.
    first: Pair,
    recent: VecDeque<Pair>,
    #[serde(skip)]
    line: Line,
}

impl Clock {
    pub fn add(&mut self, pair: Pair) {
        match self.recent.back() {
            Some(last) if pair.ticks == last.ticks => return,
            Some(last) if pair.ticks > last.ticks => {}
            // The first pair, or the counter was reset, as it can be when a machine sleeps.
            _ => (self.first, self.recent) = (pair, VecDeque::new()),
        }
        if self.recent.len() == HISTORY {
            self.recent.pop_front();
        }
        self.recent.push_back(pair);
        self.line = Line::default();
    }

    pub fn has_slope(&self) -> bool {
        self.recent.len() > 1
    }

    /// The time of the newest pair.
    pub fn latest_ns(&self) -> u64 {
        self.recent.back().map_or(0, |pair| pair.ns)
    }

    #[inline(always)]
    pub fn ns(&mut self, ticks: u64) -> u64 {
        let offset = ticks.wrapping_sub(self.line.from.ticks);
        if offset < self.line.length {
            self.line.from.ns.wrapping_add(self.line.scale(offset))
        } else {
            self.on_another_line(ticks)
        }
    }

    #[cold]
    fn on_another_line(&mut self, ticks: u64) -> u64 {
        let (Some(&oldest), Some(&newest)) = (self.recent.front(), self.recent.back()) else { return ticks };
        let overall = Line::through(self.first, newest);
        let after = self.recent.partition_point(|pair| pair.ticks <= ticks);
        self.line = match (after.checked_sub(1), self.recent.get(after)) {
            (None, _) => return oldest.ns.saturating_sub(overall.scale(oldest.ticks.saturating_sub(ticks))),
            (Some(before), Some(&to)) => Line::through(self.recent[before], to),
            (Some(_), None) => Line { from: newest, length: u64::MAX - newest.ticks, ..overall },
        };
        self.line.from.ns.wrapping_add(self.line.scale(ticks.saturating_sub(self.line.from.ticks)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clock(pairs: &[(u64, u64)]) -> Clock {
        let mut clock = Clock::default();
        pairs.iter().for_each(|&(ticks, ns)| clock.add(Pair { ticks, ns }));
        clock
    }

    #[test]
    fn each_stretch_has_its_own_slope_and_the_ends_take_the_overall_one() {
        let mut clock = clock(&[(1000, 5000), (2000, 5250), (3000, 6000)]);
        let times = [1400, 2400, 2000, 3400, 600, 1400].map(|ticks| clock.ns(ticks));
        assert_eq!(times, [5100, 5550, 5250, 6200, 4800, 5100]);
    }

    #[test]
    fn a_reset_counter_starts_a_new_line() {
        let mut clock = clock(&[(9000, 100), (9400, 200), (100, 5000), (500, 5100)]);
        assert_eq!(clock.ns(300), 5050);
    }
}
