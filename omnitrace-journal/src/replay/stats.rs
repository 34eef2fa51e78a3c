//! Running statistics, exact for durations and floating-point for metrics.

use serde::{Deserialize, Serialize};

/// Statistics of durations in nanoseconds. The node that holds them counts the samples.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Durations {
    /// Their sum.
    pub sum: u64,
    /// The shortest; `u64::MAX` before the first.
    pub min: u64,
    /// The longest.
    pub max: u64,
    /// The sum of their squares.
    pub squares: u128,
}

impl Default for Durations {
    fn default() -> Self {
        Self { sum: 0, min: u64::MAX, max: 0, squares: 0 }
    }
}

impl Durations {
    #[inline(always)]
    pub(super) fn add(&mut self, ns: u64) {
        self.sum = self.sum.wrapping_add(ns);
        self.min = self.min.min(ns);
        self.max = self.max.max(ns);
        self.squares = self.squares.wrapping_add(u128::from(ns) * u128::from(ns));
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.sum = self.sum.wrapping_add(other.sum);
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
        self.squares = self.squares.wrapping_add(other.squares);
    }

    /// Takes this much from their sum, and from each in proportion. The longest was really seen, and stays unless none is left.
    pub(super) fn shrink(&mut self, ns: u64) {
        let sum = self.sum.saturating_sub(ns);
        let ratio = sum as f64 / self.sum.max(1) as f64;
        let (min, squares) =
            ((self.min as f64 * ratio) as u64, (self.squares as f64 * ratio * ratio) as u128);
        *self = Self { sum, min, max: self.max.min(sum), squares };
    }

    /// The same figures in floating point, given the number of samples.
    pub fn values(&self, count: u64) -> Values {
        let Some(mean_squares) = u128::from(self.sum).pow(2).checked_div(count.into()) else {
            return Values::default();
        };
        Values {
            count,
            sum: self.sum as f64,
            min: self.min as f64,
            max: self.max as f64,
            spread: self.squares.saturating_sub(mean_squares) as f64,
            ..Values::default()
        }
    }
}

/// Statistics of a metric or a counter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Values {
    /// How many there were.
    pub count: u64,
    /// Their sum.
    pub sum: f64,
    /// The smallest.
    pub min: f64,
    /// The largest.
    pub max: f64,
    /// The sum of squared distances from their mean.
    pub spread: f64,
    /// The sum of each value times its weight.
    pub weighted: f64,
    /// The sum of the weights.
    pub weight: f64,
}

impl Values {
    /// Adds one value. One that is not finite would spoil every figure, so it is left out.
    pub fn add(&mut self, value: f64, weight: f64) {
        if value.is_finite() {
            let weighted = value * weight;
            self.merge(&Self { count: 1, sum: value, min: value, max: value, spread: 0.0, weighted, weight });
        }
    }

    /// Adds all the values of `other`.
    pub fn merge(&mut self, other: &Self) {
        if self.count == 0 {
            *self = *other;
        } else if other.count != 0 {
            let (ours, theirs) = (self.count as f64, other.count as f64);
            self.spread +=
                other.spread + (other.mean() - self.mean()).powi(2) * ours * theirs / (ours + theirs);
            self.count = self.count.saturating_add(other.count);
            self.sum += other.sum;
            self.min = self.min.min(other.min);
            self.max = self.max.max(other.max);
            self.weighted += other.weighted;
            self.weight += other.weight;
        }
    }

    /// Their mean; 0 if there are none.
    pub fn mean(&self) -> f64 {
        self.sum / self.count.max(1) as f64
    }

    /// Their sample variance; 0 for fewer than two.
    pub fn variance(&self) -> f64 {
        if self.count < 2 { 0.0 } else { self.spread / (self.count - 1) as f64 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_spread_survives_large_values() {
        let (mut durations, mut values) = (Durations::default(), Values::default());
        for ns in [2, 4, 4, 4, 5, 5, 7, 9].map(|ns| ns + 1_000_000_000_000) {
            durations.add(ns);
            values.add(ns as f64, 1.0);
        }
        values.add(f64::NAN, 1.0);
        assert_eq!(durations.values(8).variance(), 32.0 / 7.0);
        assert!((values.variance() - 32.0 / 7.0).abs() < 1e-3);
        assert_eq!((values.count, values.min, values.max), (8, 1e12 + 2.0, 1e12 + 9.0));
    }
}
