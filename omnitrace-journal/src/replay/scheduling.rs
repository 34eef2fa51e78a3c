//! Where each thread may run, and whether it got a CPU when it wanted one.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::tree::SHARED_THREAD;
use crate::format::record::Scheduled;

/// Threads past this many have none.
const THREADS: usize = 2 * SHARED_THREAD as usize;
/// The most CPUs that Linux has, in words.
const MASK_WORDS: usize = 128;

/// How a thread was scheduled, from its start to the last reading.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scheduling {
    /// How long it ran.
    pub cpu_ns: u64,
    /// How long it was ready to run and had no CPU. After the last reading of that, it is taken to have grown in
    /// proportion to `cpu_ns`. It is 0 if there was none.
    pub runnable_ns: u64,
    cpus: Vec<u32>,
    /// The last reading of both times.
    read_ns: (u64, u64),
}

impl Scheduling {
    /// The CPUs that it could run on, in order.
    pub fn cpus(&self) -> &[u32] {
        &self.cpus
    }

    /// Adds a record to those by tid. Readings come from two rings, and so in no order.
    pub(super) fn add(all: &mut BTreeMap<u32, Self>, payload: &[u64]) {
        let Some((Scheduled { tid, cpu_ns, runnable_ns }, mask)) = Scheduled::split(payload) else { return };
        if all.len() >= THREADS && !all.contains_key(&(tid as u32)) {
            return;
        }
        let known = all.entry(tid as u32).or_default();
        if cpu_ns >= known.cpu_ns {
            let all = 0..64 * mask.len().min(MASK_WORDS) as u32;
            known.cpus = all.filter(|cpu| mask[*cpu as usize / 64] >> (cpu % 64) & 1 != 0).collect();
            known.cpu_ns = cpu_ns;
        }
        if runnable_ns > 0 {
            known.read_ns = known.read_ns.max((cpu_ns, runnable_ns));
        }
        let (then_ns, runnable_ns) = known.read_ns;
        let grown_ns = u128::from(runnable_ns) * u128::from(known.cpu_ns) / u128::from(then_ns.max(1));
        known.runnable_ns = grown_ns.try_into().unwrap_or(u64::MAX);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_binding_counts_and_the_time_without_a_cpu_is_carried_to_the_end() {
        let (periodic, last) = ([7, 100, 50, 0b11], [7, 120, 0, 0b100]);
        for order in [[periodic, last], [last, periodic]] {
            let mut all = BTreeMap::new();
            order.iter().for_each(|payload| Scheduling::add(&mut all, payload));
            assert_eq!((all[&7].cpu_ns, all[&7].runnable_ns, all[&7].cpus()), (120, 60, &[2][..]));
        }
    }
}
