//! A histogram of durations, whose size is that of the buckets in use.

use serde::{Deserialize, Serialize};

use crate::format::bucket;

/// A slot holds a count in these low bits, and its bucket plus one above them. A free slot is 0.
const COUNT_BITS: u32 = 52;
const COUNT: u64 = (1 << COUNT_BITS) - 1;

/// How many durations there were of each length, to within 0.8%.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<(u32, u64)>", into = "Vec<(u32, u64)>")]
pub struct Histogram {
    /// Open addressing, at most half full.
    slots: Box<[u64]>,
    used: usize,
}

impl Histogram {
    /// Adds one duration if its bucket is in its first place, as that of nearly every call is.
    #[inline(always)]
    pub(super) fn add_quickly(&mut self, ns: u64) -> bool {
        let bucket = bucket::of(ns);
        let slot = self.slots.get_mut(self.first_place(bucket)).filter(|slot| holds(**slot, bucket));
        slot.map(|slot| *slot = slot.wrapping_add(1)).is_some()
    }

    /// Adds durations of one length.
    pub fn add(&mut self, ns: u64, count: u64) {
        self.add_to_bucket(bucket::of(ns), count);
    }

    /// Adds all the durations of another.
    pub fn merge(&mut self, other: &Self) {
        other.buckets().for_each(|(bucket, count)| self.add_to_bucket(bucket, count));
    }

    /// Whether adding this duration would take more memory.
    pub(super) fn would_grow(&self, ns: u64) -> bool {
        2 * self.used >= self.slots.len()
            && self.slots.get(self.place(bucket::of(ns))).is_none_or(|&it| it == 0)
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&*self.slots)
    }

    /// How many durations it holds.
    pub fn count(&self) -> u64 {
        self.at_least(0).0
    }

    /// How many durations are this long or longer, and their sum.
    pub fn at_least(&self, ns: u64) -> (u64, f64) {
        let long = self.buckets().filter(|it| it.0 >= bucket::of(ns));
        long.fold((0, 0.0), |(all, sum), (bucket, count)| {
            (count.saturating_add(all), sum + bucket::middle(bucket) as f64 * count as f64)
        })
    }

    /// The shortest duration that this many in a thousand do not exceed.
    pub fn quantile(&self, per_mille: u32) -> Option<u64> {
        let mut buckets = Vec::from_iter(self.buckets());
        buckets.sort_unstable();
        let (rank, mut seen) = ((u128::from(self.count()) * u128::from(per_mille)).div_ceil(1000), 0);
        let reached = buckets.into_iter().find(|it| {
            seen += u128::from(it.1);
            seen >= rank
        });
        reached.map(|it| bucket::middle(it.0))
    }

    fn buckets(&self) -> impl Iterator<Item = (u32, u64)> {
        let used = self.slots.iter().filter(|&&slot| slot > COUNT);
        used.map(|slot| ((slot >> COUNT_BITS) as u32 - 1, slot & COUNT))
    }

    #[inline(always)]
    fn first_place(&self, bucket: u32) -> usize {
        ((u64::from(bucket.wrapping_mul(0x9e37_79b9)) * self.slots.len() as u64) >> 32) as usize
    }

    /// The bucket's slot, or else a free one.
    fn place(&self, bucket: u32) -> usize {
        let first = self.first_place(bucket);
        let mut places = (first..self.slots.len()).chain(0..first);
        places.find(|&at| self.slots[at] == 0 || holds(self.slots[at], bucket)).unwrap_or(first)
    }

    fn add_to_bucket(&mut self, bucket: u32, count: u64) {
        let at = self.place(bucket);
        if let Some(slot) = self.slots.get_mut(at).filter(|slot| holds(**slot, bucket)) {
            *slot += count.min(COUNT - (*slot & COUNT));
        } else if 2 * self.used < self.slots.len() {
            (self.slots[at], self.used) =
                (u64::from(bucket + 1) << COUNT_BITS | count.min(COUNT), self.used + 1);
        } else {
            let slots = vec![0; (2 * self.slots.len()).max(4)].into();
            let smaller = std::mem::replace(self, Self { slots, used: 0 });
            self.merge(&smaller);
            self.add_to_bucket(bucket, count);
        }
    }
}

#[inline(always)]
fn holds(slot: u64, bucket: u32) -> bool {
    slot >> COUNT_BITS == u64::from(bucket + 1)
}

impl From<Vec<(u32, u64)>> for Histogram {
    fn from(buckets: Vec<(u32, u64)>) -> Self {
        let mut histogram = Self::default();
        let valid = buckets.into_iter().filter(|it| it.0 <= bucket::of(u64::MAX));
        valid.for_each(|(bucket, count)| histogram.add_to_bucket(bucket, count));
        histogram
    }
}

impl From<Histogram> for Vec<(u32, u64)> {
    fn from(histogram: Histogram) -> Self {
        histogram.buckets().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merged_quantiles_are_those_of_all_the_durations() {
        let mut state = 1u64;
        let mut durations = Vec::from_iter((0..20_000).map(|_| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 24) >> (state >> 59)
        }));
        let mut halves = [Histogram::default(), Histogram::default()];
        for (at, &ns) in durations.iter().enumerate() {
            if !halves[at % 2].add_quickly(ns) {
                halves[at % 2].add(ns, 1);
            }
        }
        let [mut all, other] = halves;
        all.merge(&Vec::from(other).into());
        durations.sort_unstable();
        assert_eq!(all.count(), 20_000);
        for per_mille in [1, 500, 900, 990, 999, 1000] {
            let exact = durations[20 * per_mille as usize - 1];
            assert!(all.quantile(per_mille).unwrap().abs_diff(exact) <= exact / 128, "{per_mille}");
        }
        assert_eq!(Histogram::default().quantile(500), None);
    }
}
