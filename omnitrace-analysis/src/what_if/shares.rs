//! Estimates what a stretch of a thread's work saves when the changes name functions, which only samples have seen.
//!
//! A stretch between two waits often has one sample or none. Taking those at their word would make equal steps seem
//! uneven, and the waits for them too long. So a thread's stretches of about one length form a pool, and each goes by the
//! pool's mean. It goes by its own samples as far as the samples of one stretch are known to agree with one another.

use rustc_hash::FxHashMap;

use crate::stream::ThreadId;

/// Samples that stand for this part of a thread's work stand for all of it. With less, it has slept unseen.
const ENOUGH_SAMPLED: f64 = 0.8;

/// Sums over samples. Each has a weight, and the part of that which the changes save.
#[derive(Clone, Copy, Default)]
pub struct Samples {
    count: f64,
    weight: f64,
    saved: f64,
    /// Of the squares of those two.
    weight_squares: f64,
    saved_squares: f64,
    /// Of the weights times the squares of the parts.
    moment: f64,
}

impl Samples {
    pub fn add(&mut self, weight: f64, part: f64) {
        self.count += 1.0;
        self.weight += weight;
        self.saved += weight * part;
        self.weight_squares += weight.powi(2);
        self.saved_squares += (weight * part).powi(2);
        self.moment += weight * part.powi(2);
    }
}

#[derive(Default)]
struct Pool {
    length: f64,
    weight: f64,
    saved: f64,
    moment: f64,
    /// Over the pairs of samples that share a stretch: the products of their weights, and of what they save.
    pair_weight: f64,
    pair_saved: f64,
}

impl Pool {
    fn estimate(&self, own: Samples) -> f64 {
        let mean = self.saved / self.weight.max(1.0);
        let variance = self.moment / self.weight.max(1.0) - mean.powi(2);
        if own.count == 0.0 || self.pair_weight < 1.0 || variance <= f64::EPSILON {
            return mean;
        }
        let agreement = ((self.pair_saved / self.pair_weight - mean.powi(2)) / variance).clamp(0.0, 1.0);
        let trust = own.count * agreement / (1.0 + (own.count - 1.0) * agreement);
        mean + trust * (own.saved / own.weight - mean)
    }
}

/// One replay fills the pools, and the next goes by them.
#[derive(Default)]
pub struct Shares {
    pub is_learning: bool,
    /// By thread and the logarithm of the length.
    pools: FxHashMap<(ThreadId, u32), Pool>,
    /// The weight of each thread's samples, and the length of its work.
    sampled: FxHashMap<ThreadId, (f64, f64)>,
}

impl Shares {
    /// The part of a stretch that is saved.
    #[inline]
    pub fn saved(&mut self, thread: ThreadId, ns: u64, own: Samples) -> f64 {
        let key = (thread, ns.max(1).ilog2());
        if self.is_learning {
            let (pool, sampled) =
                (self.pools.entry(key).or_default(), self.sampled.entry(thread).or_default());
            *sampled = (sampled.0 + own.weight, sampled.1 + ns as f64);
            pool.length += ns as f64;
            pool.weight += own.weight;
            pool.saved += own.saved;
            pool.moment += own.moment;
            pool.pair_weight += own.weight.powi(2) - own.weight_squares;
            pool.pair_saved += own.saved.powi(2) - own.saved_squares;
            return 0.0;
        }
        let Some(pool) = self.pools.get(&key) else { return 0.0 };
        let (weight, length) = self.sampled[&thread];
        let seen = if weight >= ENOUGH_SAMPLED * length {
            1.0
        } else {
            (pool.weight / pool.length.max(1.0)).min(1.0)
        };
        seen * pool.estimate(own)
    }
}
