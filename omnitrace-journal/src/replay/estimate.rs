//! Under an overhead budget most calls of a short region are only counted. Each call that is timed stands for those since the last.

use serde::{Deserialize, Serialize};

/// So many standard errors hold 95% of a normal distribution.
const CONFIDENCE: f64 = 1.96;

/// The calls of a path that were counted, and how well their time is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// How many they are. That is exact.
    pub calls: u64,
    /// How many of them were timed.
    pub timed: u64,
    /// The time that they were given.
    pub(super) ns: u64,
    /// With `w` for the calls that a duration `d` stands for: the sums of `w²`, `w²d` and `w²d²`.
    pub(super) moments: [f64; 3],
    /// Half a reading of the clock for each call. Timing a call disturbs it by about that much.
    pub(super) disturbance_ns: f64,
}

impl Estimate {
    /// Adds those of the same path elsewhere.
    pub fn merge(&mut self, other: &Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.timed = self.timed.saturating_add(other.timed);
        self.ns = self.ns.saturating_add(other.ns);
        self.moments.iter_mut().zip(other.moments).for_each(|(ours, theirs)| *ours += theirs);
        self.disturbance_ns += other.disturbance_ns;
    }

    /// The time that its calls were given.
    pub fn ns(&self) -> u64 {
        self.ns
    }

    /// Half the width of the 95% confidence interval of the path's total.
    pub fn error_ns(&self) -> f64 {
        let (mean, [weights, sum, squares]) = (self.ns as f64 / self.calls.max(1) as f64, self.moments);
        CONFIDENCE * (squares - 2.0 * mean * sum + mean * mean * weights).max(0.0).sqrt()
            + self.disturbance_ns
    }

    /// The same for the part of all `calls` that are below the duration which this part seems to be below.
    pub fn rank_error(&self, part: f64, calls: u64) -> f64 {
        CONFIDENCE * (part * (1.0 - part) * self.moments[0]).sqrt() / calls.max(1) as f64
    }

    /// What [`Self::error_ns`] allows each call for the timing itself.
    pub fn disturbance_ns(&self) -> f64 {
        self.disturbance_ns / self.calls.max(1) as f64
    }
}
