//! Which process an answer is about, where a run has several that are not ranks: a script's commands, a build, a pipeline.

use std::collections::BTreeSet;

use crate::outline::Outline;

/// Processes that use so much of a CPU together are at work, even if the machine is busy too.
const BUSY_LOAD: f64 = 0.5;

/// The one that ends last, unless it has no regions and another has twice its weight.
pub fn choose(outlines: &[Outline]) -> Option<u32> {
    let (weights, all) = (weights(outlines), 0..outlines.len());
    let last = all.clone().max_by_key(|&it| outlines[it].time.end)?;
    let heaviest = all.max_by_key(|&it| weights[it])?;
    let is_marked = outlines[last].threads.values().any(|it| it.marked_ns > 0);
    Some(if is_marked || weights[last] >= weights[heaviest] / 2 { last } else { heaviest } as u32)
}

/// For each process its CPU time or, if that is more, the time in which it was the youngest and the others were idle. Those
/// are taken to wait for it, as a shell does.
pub fn weights(outlines: &[Outline]) -> Vec<u64> {
    let changes = outlines.iter().enumerate().flat_map(|(at, it)| [(it.time.start, at), (it.time.end, at)]);
    let mut changes = Vec::from_iter(changes);
    changes.sort_unstable();
    let load = |it: &Outline| it.cpu_ns as f64 / (it.time.end - it.time.start).max(1) as f64;
    let (mut living, mut all_load) = (BTreeSet::<(u64, usize)>::new(), 0.0);
    let (mut alone_ns, mut since_ns) = (vec![0; outlines.len()], 0);
    for (ns, at) in changes {
        if let Some(&(_, youngest)) = living.last() {
            let idleness = 1.0 - (all_load - load(&outlines[youngest])) / BUSY_LOAD;
            alone_ns[youngest] += ((ns - since_ns) as f64 * idleness.clamp(0.0, 1.0)) as u64;
        }
        since_ns = ns;
        let key = (outlines[at].time.start, at);
        if living.remove(&key) {
            all_load -= load(&outlines[at]);
        } else {
            living.insert(key);
            all_load += load(&outlines[at]);
        }
    }
    outlines.iter().zip(alone_ns).map(|(it, alone_ns)| it.cpu_ns.max(alone_ns)).collect()
}
