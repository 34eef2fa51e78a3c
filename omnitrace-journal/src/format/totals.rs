//! The payload of a [`TOTALS`](super::record::Kind::TOTALS) record: what a run of short records adds to the profile.
//!
//! ```text
//!            63             32 31              0
//! ticks      | first stamp     | last stamp      |    in place of the record's own ticks
//! start      | paths           | outermost       |
//! each path  | parent          | name id         |    paths count from 1; 0 is the region around the run
//!            | inclusive sum   | slices          |
//!            | inclusive max   | inclusive min   |
//!            | inclusive sum of squares          |
//!            | exclusive sum   | slices          |
//!            | exclusive max   | exclusive min   |
//!            | exclusive sum of squares          |
//! each open  | stamp           | path            |    from the outermost
//!            | 0               | inner           |
//! ```
//!
//! Times are ticks. The run's stamps share their high half, so no sum passes 32 bits and no sum of squares 64.
//!
//! In a [`TOTALS_AND_DURATIONS`](super::record::Kind::TOTALS_AND_DURATIONS) record, this goes before the start:
//!
//! ```text
//!            | paths           | words of counts |
//! each path  | inclusive       | begin stamp     |    three times: its slowest slices, or 0
//! counts     | second          | first           |    each a path (8 bits), a bucket (11) and its slices (13), or 0
//! ```

/// How many of a path's slowest calls are kept.
pub const SLOWEST: usize = 3;
/// The most records in a run, so that no [`Count`] overflows.
pub(crate) const LONGEST_RUN: usize = 8190;

/// How many slices of one path have their inclusive ticks in one [bucket](super::bucket). Several may be for the same.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Count(pub u32);

impl Count {
    const BITS: u32 = 13;

    /// One without slices.
    #[inline(always)]
    pub fn new(path: u8, bucket: u32) -> Self {
        Self(u32::from(path) << 24 | bucket << Self::BITS)
    }

    #[inline(always)]
    pub fn is_for_the_same(self, other: Self) -> bool {
        (self.0 ^ other.0) >> Self::BITS == 0
    }

    /// Its path, its bucket and its slices.
    pub fn parts(self) -> (usize, u32, u32) {
        ((self.0 >> 24) as usize, self.0 << 8 >> (8 + Self::BITS), self.0 % (1 << Self::BITS))
    }
}

/// Joins two halves.
pub(crate) fn word(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// The high and the low half of a word.
pub(crate) fn halves(word: u64) -> (u32, u32) {
    ((word >> 32) as u32, word as u32)
}

/// Statistics of durations in ticks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ticks {
    /// Their number in the high half and their sum in the low one, so that one addition serves both.
    count_and_sum: u64,
    pub min: u32,
    pub max: u32,
    pub squares: u64,
}

impl Ticks {
    pub const NONE: Self = Self { count_and_sum: 0, min: u32::MAX, max: 0, squares: 0 };

    pub fn count(&self) -> u32 {
        halves(self.count_and_sum).0
    }

    pub fn sum(&self) -> u32 {
        halves(self.count_and_sum).1
    }

    #[inline(always)]
    pub fn add(&mut self, ticks: u32) {
        self.count_and_sum += word(1, ticks);
        self.squares += u64::from(ticks) * u64::from(ticks);
        // A new extreme soon becomes rare, and then a branch is cheaper than a store.
        if ticks < self.min {
            self.min = ticks;
        }
        if ticks > self.max {
            self.max = ticks;
        }
    }

    pub fn merged(self, other: Self) -> Self {
        Self {
            count_and_sum: self.count_and_sum + other.count_and_sum,
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            squares: self.squares + other.squares,
        }
    }

    fn words(&self) -> [u64; 3] {
        [word(self.sum(), self.count()), word(self.max, self.min), self.squares]
    }

    fn from_words([sums, bounds, squares]: [u64; 3]) -> Self {
        let ((sum, count), (max, min)) = (halves(sums), halves(bounds));
        Self { count_and_sum: word(count, sum), min, max, squares }
    }
}

/// The slices that ended on one call path of the run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Path {
    pub parent: u32,
    pub name: u32,
    pub inclusive: Ticks,
    pub exclusive: Ticks,
}

impl Path {
    pub const WORDS: usize = 7;

    pub fn words(&self) -> [u64; Self::WORDS] {
        let ([a, b, c], [d, e, f]) = (self.inclusive.words(), self.exclusive.words());
        [word(self.parent, self.name), a, b, c, d, e, f]
    }

    pub fn from_words(&[place, a, b, c, d, e, f]: &[u64; Self::WORDS]) -> Self {
        let (parent, name) = halves(place);
        Self {
            parent,
            name,
            inclusive: Ticks::from_words([a, b, c]),
            exclusive: Ticks::from_words([d, e, f]),
        }
    }
}

/// A region that began in the run and is still open after it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StillOpen {
    pub path: u32,
    pub stamp: u32,
    /// Time in the children that have ended.
    pub inner: u32,
}

impl StillOpen {
    pub const WORDS: usize = 2;

    pub fn words(&self) -> [u64; Self::WORDS] {
        [word(self.stamp, self.path), self.inner.into()]
    }

    pub fn from_words(&[place, inner]: &[u64; Self::WORDS]) -> Self {
        let (stamp, path) = halves(place);
        Self { path, stamp, inner: inner as u32 }
    }
}
