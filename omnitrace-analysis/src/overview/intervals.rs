//! Time in equal intervals, and what each node of a tree has in each of them.

use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::Serialize;

/// A run is cut into at most so many intervals.
const MOST_INTERVALS: u64 = 1000;
/// While one process is replayed. Past this its intervals are doubled.
const MOST_SUMS: usize = 1 << 20;

/// The time that an overview covers, in nanoseconds from the run's start.
#[derive(Clone, Copy, Serialize)]
pub struct Grid {
    /// Where the first interval begins.
    pub from_ns: u64,
    /// Where the last ends, which may be shorter than the others.
    pub to_ns: u64,
    /// The length of an interval.
    pub step_ns: u64,
}

impl Grid {
    /// The intervals have a round length, so that their bounds are short to write.
    pub(super) fn over(time: Range<u64>) -> Self {
        let to_ns = time.end.max(time.start.saturating_add(1));
        let least_ns = (to_ns - time.start).div_ceil(MOST_INTERVALS);
        let decade = 10u64.pow(least_ns.ilog10());
        let step_ns = [1, 2, 5].map(|it| it * decade).into_iter().find(|&ns| ns >= least_ns);
        Self { from_ns: time.start, to_ns, step_ns: step_ns.unwrap_or(10 * decade) }
    }

    /// The interval of a time, or the nearest.
    pub(super) fn interval(&self, ns: u64) -> u32 {
        ((ns.min(self.to_ns - 1).saturating_sub(self.from_ns)) / self.step_ns) as u32
    }

    fn time(&self, interval: u32) -> Range<u64> {
        let start = self.from_ns + u64::from(interval) * self.step_ns;
        start..start.saturating_add(self.step_ns).min(self.to_ns)
    }
}

/// What one node has in one interval. The calls under way in some intervals are those that have begun by their end,
/// less those that have ended before them.
#[derive(Clone, Copy, Default)]
pub struct Sums {
    pub own_ns: u64,
    pub begun: u64,
    pub ended: u64,
}

impl Sums {
    pub fn add(&mut self, more: Self) {
        self.own_ns = self.own_ns.saturating_add(more.own_ns);
        (self.begun, self.ended) = (self.begun + more.begun, self.ended + more.ended);
    }
}

/// Adds up times by slot and interval. What a slot stands for is the caller's affair.
pub struct Tally {
    pub grid: Grid,
    /// By slot, the interval that it was last in. Nearly every event finds its own there.
    latest: Vec<(Range<u64>, Sums)>,
    earlier: FxHashMap<(u32, u32), Sums>,
}

impl Tally {
    pub fn new(grid: Grid) -> Self {
        Self { grid, latest: Vec::new(), earlier: FxHashMap::default() }
    }

    /// A slot's sums at a time, and when their interval ends.
    #[inline]
    fn at(&mut self, slot: u32, ns: u64) -> (u64, &mut Sums) {
        let ns = ns.clamp(self.grid.from_ns, self.grid.to_ns - 1);
        if !self.latest.get(slot as usize).is_some_and(|it| it.0.contains(&ns)) {
            self.move_to(slot, ns);
        }
        let (time, sums) = &mut self.latest[slot as usize];
        (time.end, sums)
    }

    #[cold]
    fn move_to(&mut self, slot: u32, ns: u64) {
        self.latest.resize(self.latest.len().max(slot as usize + 1), Default::default());
        self.store(slot);
        if self.earlier.len() > MOST_SUMS.max(2 * self.latest.len()) {
            (0..self.latest.len() as u32).for_each(|slot| self.store(slot));
            self.grid.step_ns *= 2;
            for ((slot, interval), sums) in std::mem::take(&mut self.earlier) {
                self.earlier.entry((slot, interval / 2)).or_default().add(sums);
            }
        }
        self.latest[slot as usize].0 = self.grid.time(self.grid.interval(ns));
    }

    fn store(&mut self, slot: u32) {
        let (time, sums) = std::mem::take(&mut self.latest[slot as usize]);
        if !time.is_empty() {
            self.earlier.entry((slot, self.grid.interval(time.start))).or_default().add(sums);
        }
    }

    /// Shares out the part of a time that is on the grid.
    #[inline]
    pub fn spend(&mut self, slot: u32, time: Range<u64>) {
        let (mut from_ns, to_ns) = (time.start.max(self.grid.from_ns), time.end.min(self.grid.to_ns));
        while from_ns < to_ns {
            let (end_ns, sums) = self.at(slot, from_ns);
            sums.own_ns = sums.own_ns.saturating_add(end_ns.min(to_ns) - from_ns);
            from_ns = end_ns;
        }
    }

    /// Counts a call, if it touches the grid.
    #[inline]
    pub fn count(&mut self, slot: u32, time: Range<u64>) {
        if time.end >= self.grid.from_ns && time.start <= self.grid.to_ns {
            self.at(slot, time.start).1.begun += 1;
            self.at(slot, time.end).1.ended += 1;
        }
    }

    /// Counts a sample, which stands for so much time.
    pub fn sample(&mut self, slot: u32, ns: u64, own_ns: u64) {
        self.at(slot, ns).1.add(Sums { own_ns, begun: 1, ended: 1 });
    }

    /// Each slot's sums by interval, in no order.
    pub fn finish(mut self) -> impl Iterator<Item = ((u32, u32), Sums)> {
        (0..self.latest.len() as u32).for_each(|slot| self.store(slot));
        self.earlier.into_iter()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubling_the_intervals_loses_no_time_and_no_call() {
        let mut tally = Tally::new(Grid::over(500..1_000_500));
        for slot in 0..1500 {
            tally.spend(slot, 0..u64::MAX);
            tally.count(slot, 600..700_000);
        }
        assert_eq!(tally.grid.step_ns, 2000);
        let mut all = Sums::default();
        for ((_, interval), sums) in tally.finish() {
            let calls = [0, 349].map(|it| u64::from(it == interval));
            assert_eq!((sums.own_ns, [sums.begun, sums.ended]), (2000, calls));
            all.add(sums);
        }
        assert_eq!((all.own_ns, all.begun), (1500 * 1_000_000, 1500));
    }
}
