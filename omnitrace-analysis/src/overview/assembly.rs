//! Puts the processes' portions together, and widens the intervals as far as it takes to stay small.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::gauges::Gauge;
use super::intervals::Grid;
use super::portion::{Portion, Share, Work};
use super::tree::{Figures, Tree};
use crate::merged::Merged;

/// Of all trees together.
const MOST_CELLS: usize = 500_000;
const MOST_NODES_OF_WORK: usize = 10_000;
const LOST: &str = "(timeline not kept)";

/// A thread, or the work that one thread has given to one device.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Track {
    process: usize,
    /// The last that is told apart also stands for all later ones.
    thread: u32,
    device: Option<u32>,
}

#[derive(Serialize)]
pub struct Assembly {
    pub grid: Grid,
    pub tracks: Vec<Track>,
    pub regions: Tree,
    pub samples: Tree,
    /// Kernels and copies, below the regions that have launched them.
    pub work: Tree,
    pub gauges: Vec<Gauge>,
    /// The threads of a process from this number on share a track.
    pub last_thread: u32,
    #[serde(skip)]
    numbers: BTreeMap<Track, u32>,
}

impl Assembly {
    pub fn new(grid: Grid, [regions, samples]: [Tree; 2], last_thread: u32) -> Self {
        let (tracks, work, gauges, numbers) = Default::default();
        Self { grid, tracks, regions, samples, work, gauges, last_thread, numbers }
    }

    /// Adds the next process. `paths` are those of the regions.
    pub fn add(&mut self, process: usize, portion: Portion, paths: &Merged) {
        let Portion { regions, samples, work, kernels, gauges } = portion;
        self.widen(regions.step_ns.max(samples.step_ns).max(work.step_ns));
        let Self { grid, tracks, numbers, last_thread, .. } = self;
        let mut track = |thread: u32, device| {
            *numbers.entry(Track { process, thread: thread.min(*last_thread), device }).or_insert_with_key(
                |it| {
                    tracks.push(*it);
                    tracks.len() as u32 - 1
                },
            )
        };
        for (tree, share) in [(&mut self.regions, regions), (&mut self.samples, samples)] {
            add_share(tree, share, *grid, |(thread, node)| [track(thread, None), node]);
        }

        let mut nodes = BTreeMap::new();
        for &(key, figures) in &work.totals {
            let (track, leaf) =
                (track(key.thread, Some(key.device)), leaf(&mut self.work, key, &kernels, paths));
            nodes.insert(key, [track, leaf]);
            self.work.nodes[leaf as usize].figures.add(figures);
            let (mut above, figures) =
                (self.work.nodes[leaf as usize].parent, Figures { own_ns: 0, ..figures });
            while let Some(node) = above {
                self.work.by_track.entry([track, node]).or_default().add(figures);
                self.work.nodes[node as usize].figures.add(figures);
                above = self.work.nodes[node as usize].parent;
            }
        }
        add_share(&mut self.work, work, *grid, |key| nodes[&key]);
        self.gauges.extend(gauges);

        let count = |it: &Self| it.regions.cells.len() + it.samples.cells.len() + it.work.cells.len();
        while count(self) > MOST_CELLS && self.grid.interval(self.grid.to_ns) > 0 {
            self.widen(2 * self.grid.step_ns);
        }
    }

    fn widen(&mut self, step_ns: u64) {
        if step_ns > self.grid.step_ns {
            let factor = (step_ns / std::mem::replace(&mut self.grid.step_ns, step_ns)) as u32;
            [&mut self.regions, &mut self.samples, &mut self.work]
                .into_iter()
                .for_each(|it| it.widen(factor));
        }
    }
}

/// `place` gives the track and the node of a key.
fn add_share<K>(tree: &mut Tree, share: Share<K>, grid: Grid, mut place: impl FnMut(K) -> [u32; 2]) {
    share.totals.into_iter().for_each(|(key, it)| tree.by_track.entry(place(key)).or_default().add(it));
    let factor = (grid.step_ns / share.step_ns) as u32;
    let cells = share.cells.into_iter().map(|(key, interval, sums)| {
        let [track, node] = place(key);
        ([track, node, interval / factor], sums)
    });
    tree.extend(cells.collect());
}

fn leaf(tree: &mut Tree, work: Work, kernels: &FxHashMap<u32, Box<str>>, paths: &Merged) -> u32 {
    let regions = std::iter::successors(work.from, |&at| paths.nodes[at].parent);
    let names = Vec::from_iter(regions.map(|at| &*paths.nodes[at].name).chain(work.is_lost.then_some(LOST)));
    let parent =
        names.into_iter().rfold(None, |above, name| Some(tree.child(above, name, MOST_NODES_OF_WORK)));
    tree.child(parent, &kernels[&work.kernel], MOST_NODES_OF_WORK)
}
