//! What has changed between two sets of runs, by call path.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use omnitrace_journal::replay::Values;

use crate::merged::Merged;

/// A path matters from this share of all the time, and from this many nanoseconds.
const SMALL: (f64, f64) = (0.01, 1e6);
/// A change within this many standard errors is noise.
const NOISE: f64 = 2.0;

/// The path without names, which stands for all the time in regions.
const ALL: usize = 0;

/// Which of the two sets.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Side {
    Before,
    After,
}

/// A path is its last name and the path above it, so a deep one takes no more room than another.
#[derive(Default)]
struct Path {
    parent: usize,
    depth: usize,
    name: Box<str>,
    /// On each side, its time in each run that has it.
    times: [Values; 2],
}

/// The runs of both sides. They are added one at a time, so its size is that of the distinct paths.
pub struct Comparison {
    /// How many runs each side has.
    pub runs: [u64; 2],
    paths: Vec<Path>,
    children: BTreeMap<(usize, Box<str>), usize>,
}

/// What has become of one path.
pub struct Change {
    path: usize,
    /// The mean before and after; `None` where the path is missing.
    pub times: [Option<f64>; 2],
    /// By how much it has grown.
    pub ns: f64,
    /// How much of that may be chance.
    pub noise_ns: f64,
    /// Whether it fails the gate.
    pub is_regression: bool,
}

impl Default for Comparison {
    fn default() -> Self {
        Self { runs: [0; 2], paths: vec![Path::default()], children: BTreeMap::new() }
    }
}

impl Comparison {
    /// Adds a run.
    pub fn add(&mut self, side: Side, run: &Merged) {
        self.runs[side as usize] += 1;
        self.paths[ALL].times[side as usize].add(run.total_ns(), 1.0);
        let mut places = Vec::with_capacity(run.nodes.len());
        for node in &run.nodes {
            let parent = node.parent.map_or(ALL, |parent| places[parent]);
            let at = *self.children.entry((parent, node.name.clone())).or_insert_with(|| {
                let (depth, name) = (node.depth + 1, node.name.clone());
                self.paths.push(Path { parent, depth, name, ..Path::default() });
                self.paths.len() - 1
            });
            self.paths[at].times[side as usize].add(node.total_ns, 1.0);
            places.push(at);
        }
    }

    /// Whether any run of this side has a region.
    pub fn has_regions(&self, side: Side) -> bool {
        self.paths[ALL + 1..].iter().any(|path| path.times[side as usize].count > 0)
    }

    /// Every path, the largest change first. With a limit in percent, those that have slowed by more are regressions.
    pub fn changes(&self, limit: Option<f64>) -> Vec<Change> {
        let small = (SMALL.0 * self.paths[ALL].times[0].mean()).max(SMALL.1);
        let mut changes = Vec::from_iter(self.by_name().map(|path| {
            let values = [0, 1].map(|side| self.in_each_run(self.paths[path].times[side], side));
            let times = values.map(|values| values.map(|it| it.mean()));
            let variance: f64 = values.iter().flatten().map(|it| it.variance() / it.count as f64).sum();
            let (ns, noise_ns) = (times[1].unwrap_or(0.0) - times[0].unwrap_or(0.0), NOISE * variance.sqrt());
            // A new path counts through the one above it, so that a renamed region fails nothing.
            let is_regression = match (times, limit) {
                ([Some(before), Some(after)], Some(limit)) => {
                    after >= small && ns > noise_ns.max(before * limit / 100.0)
                }
                _ => false,
            };
            Change { path, times, ns, noise_ns, is_regression }
        }));
        let tie = |change: &Change| (Reverse(self.paths[change.path].depth), change.times[0].is_none());
        changes.sort_by(|a, b| b.ns.abs().total_cmp(&a.ns.abs()).then_with(|| tie(a).cmp(&tie(b))));
        changes
    }

    /// The names of a change's path, the outermost first. All the time in regions has none.
    pub fn names(&self, change: &Change) -> Vec<&str> {
        let upwards = std::iter::successors(Some(change.path), |&at| Some(self.paths[at].parent));
        let mut names = Vec::from_iter(upwards.take_while(|&at| at != ALL).map(|at| &*self.paths[at].name));
        names.reverse();
        names
    }

    /// A run that lacks a path has spent no time there, unless all of its side lack it.
    fn in_each_run(&self, mut values: Values, side: usize) -> Option<Values> {
        let is_present = values.count > 0;
        (values.count..self.runs[side]).for_each(|_| values.add(0.0, 1.0));
        is_present.then_some(values)
    }

    /// Each path followed by those below it, in the order of their names.
    fn by_name(&self) -> impl Iterator<Item = usize> {
        let mut pending = vec![ALL];
        std::iter::from_fn(move || {
            let at = pending.pop()?;
            pending.extend(self.children.range((at, "".into())..(at + 1, "".into())).rev().map(|it| *it.1));
            Some(at)
        })
    }
}
