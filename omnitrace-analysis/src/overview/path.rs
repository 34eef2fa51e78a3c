//! The critical path on an overview's intervals.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::intervals::{Grid, Tally};
use super::tree::{Figures, Tree};
use crate::critical_path::{CriticalPath, Owner};
use crate::{Error, Timelines};

/// So many names on the path are told apart.
const MOST_NAMES: usize = 100;

/// What set the run's length.
#[derive(Serialize)]
pub struct Path {
    /// It is flat, and has one track. Samples name the time of its nodes, but not that of its cells.
    tree: Tree,
    /// Each rank's time on it, the longest first.
    ranks: Vec<(u32, u64)>,
    holders: Vec<Holder>,
}

/// A thread, or without one the devices of a process.
#[derive(Serialize)]
struct Holder {
    process: u32,
    thread: Option<u32>,
    /// The ranges of intervals in which it has the path for a quarter of the time or more.
    intervals: Vec<[u32; 2]>,
}

impl Path {
    pub(super) fn of(timelines: &Timelines<'_>, grid: Grid) -> Result<Self, Error> {
        let (path, mut tree) = (CriticalPath::find(timelines)?, Tree::default());
        let times = path.times()?;
        for (name, ns) in times.regions() {
            let node = tree.child(None, name, MOST_NAMES);
            tree.nodes[node as usize].figures.add(Figures { calls: 0, total_ns: ns, own_ns: ns });
        }
        let (mut tally, mut nodes) = (Tally::new(grid), FxHashMap::<Box<str>, u32>::default());
        path.pieces(|name, from_ns, to_ns| {
            let node = nodes.get(name).copied().unwrap_or_else(|| {
                *nodes.entry(name.into()).or_insert(tree.child(None, name, 2 * MOST_NAMES))
            });
            let [from_ns, to_ns] = [from_ns, to_ns].map(|ns| ns.saturating_sub(timelines.run.start_ns));
            tally.spend(node, from_ns..to_ns);
        })?;
        tree.extend(tally.finish().map(|((node, interval), sums)| ([0, node, interval], sums)).collect());
        Ok(Self { tree, ranks: times.ranks(timelines), holders: holders(&path, grid)? })
    }
}

fn holders(path: &CriticalPath<'_>, grid: Grid) -> Result<Vec<Holder>, Error> {
    let (mut tally, mut slots) = (Tally::new(grid), BTreeMap::new());
    for owner in path.legs.keys() {
        let who = match owner {
            Owner::Thread(id) => (id.process, Some(id.thread)),
            Owner::Work(process, _) => (process, None),
            _ => continue,
        };
        let (next, start_ns) = (slots.len() as u32, path.timelines.run.start_ns);
        let slot = *slots.entry(who).or_insert(next);
        path.each_leg(owner, |leg| {
            tally.spend(slot, leg.from_ns.saturating_sub(start_ns)..leg.to_ns.saturating_sub(start_ns))
        })?;
    }
    let held = tally.finish().filter(|it| it.1.own_ns >= grid.step_ns / 4).map(|it| it.0);
    let held = BTreeSet::from_iter(held);
    let holder = |((process, thread), slot): ((u32, Option<u32>), u32)| {
        let mut intervals = Vec::from_iter(held.range((slot, 0)..(slot + 1, 0)).map(|it| [it.1, it.1 + 1]));
        intervals.dedup_by(|next, last| (next[0] == last[1]).then(|| last[1] = next[1]).is_some());
        (!intervals.is_empty()).then_some(Holder { process, thread, intervals })
    };
    Ok(slots.into_iter().filter_map(holder).collect())
}
