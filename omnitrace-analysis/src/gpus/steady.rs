//! Tells a device's steady steps from what comes before and after them.
//!
//! Loading, compiling and tuning launch kernels of their own, or none. The steps have begun once each kernel that keeps
//! coming back has run for the first time. Where the program's steps are marked, the time is cut to whole steps.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::stream::{Event, NameId};

/// A kernel that keeps coming back has run at least so often.
const FEWEST: u64 = 5;
const MOST_WARM_UP_STEPS: usize = 1 << 16;

/// The first and the last run of one name: its place among all the work, and its end.
struct Runs {
    count: u64,
    first: (u64, u64),
    last: (u64, u64),
}

/// Takes a device's work in order.
#[derive(Default)]
pub struct Recurrence {
    count: u64,
    time: Range<u64>,
    names: FxHashMap<NameId, Runs>,
}

impl Recurrence {
    pub fn add(&mut self, event: &Event) {
        let here = (self.count, event.end_ns());
        let runs = self.names.entry(event.name).or_insert(Runs { count: 0, first: here, last: here });
        (runs.count, runs.last) = (runs.count + 1, here);
        self.time = if self.count == 0 { event.ns } else { self.time.start }..self.time.end.max(here.1);
        self.count += 1;
    }

    /// From its first work to its last.
    pub fn whole(&self) -> Range<u64> {
        self.time.clone()
    }

    /// None unless some kernels come back from the first half of the work to its last quarter.
    pub fn steady(&self) -> Option<Range<u64>> {
        let is_regular = |it: &&Runs| {
            it.count >= FEWEST && it.first.0 <= self.count / 2 && it.last.0 >= self.count - self.count / 4
        };
        let regular = || self.names.values().filter(is_regular);
        Some(regular().map(|it| it.first.1).max()?..regular().map(|it| it.last.1).max()?)
    }
}

/// The ends of a process's training steps.
#[derive(Default)]
pub struct Steps {
    /// The first ones, among which a warm-up is expected to end.
    early_ns: Vec<u64>,
    last_ns: u64,
    count: u64,
}

impl Steps {
    pub fn add(&mut self, ns: u64) {
        if self.early_ns.len() < MOST_WARM_UP_STEPS {
            self.early_ns.push(ns);
        }
        (self.last_ns, self.count) = (ns, self.count + 1);
    }

    /// The whole steps from this time on, and how many they are. None if they are too few to judge.
    pub fn from(&self, ns: u64) -> Option<(Range<u64>, u64)> {
        let first = self.early_ns.iter().position(|&it| it >= ns)?;
        let count = self.count - 1 - first as u64;
        (count >= FEWEST).then(|| (self.early_ns[first]..self.last_ns, count))
    }
}
