//! The tree of stack samples: below each thread its open regions, and below those the frames.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::names::Names;
use super::tree::{NO_NODE, NODE_LIMIT, SHARED_THREAD};
use crate::format::record::Sample;

/// One step down the tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Step {
    /// A thread's number.
    Thread(u32),
    /// A region's label.
    Region(u32),
    /// A [`Frame`](crate::format::record::Frame).
    Frame(u64),
}

/// A path, and the samples that ended on it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sampled {
    /// The index of its parent, which comes before it; [`NO_NODE`] for a thread.
    pub parent: u32,
    /// Its last step.
    pub step: Step,
    /// How many samples.
    pub count: u64,
    /// The time that they stand for.
    pub wall_ns: u64,
    /// The part of it in which the thread ran.
    pub cpu_ns: u64,
}

/// Every sampled path.
#[derive(Debug, Default)]
pub struct Samples {
    pub(super) nodes: Vec<Sampled>,
    pub(super) index: FxHashMap<(u32, Step), u32>,
}

impl Samples {
    /// Every node, parents first.
    pub fn nodes(&self) -> &[Sampled] {
        &self.nodes
    }

    /// Past the limit of nodes, a sample stays with the longest part of its path that has one.
    pub(super) fn add(&mut self, sample: &Sample, regions: &[u64], frames: &[u64], names: &Names) {
        let thread = Step::Thread((sample.thread as u32).min(SHARED_THREAD));
        let regions = regions.iter().map(|&name| Step::Region(names.label(name as u32)));
        let mut parent = NO_NODE;
        for step in [thread].into_iter().chain(regions).chain(frames.iter().copied().map(Step::Frame)) {
            parent = match self.index.get(&(parent, step)) {
                Some(&node) => node,
                None if self.nodes.len() >= NODE_LIMIT => break,
                None => self.push(Sampled { parent, step, count: 0, wall_ns: 0, cpu_ns: 0 }),
            };
        }
        if let Some(node) = self.nodes.get_mut(parent as usize) {
            node.count = node.count.wrapping_add(1);
            node.wall_ns = node.wall_ns.wrapping_add(sample.wall_ns);
            node.cpu_ns = node.cpu_ns.wrapping_add(sample.cpu_ns);
        }
    }

    pub(super) fn push(&mut self, node: Sampled) -> u32 {
        let index = self.nodes.len() as u32;
        self.index.insert((node.parent, node.step), index);
        self.nodes.push(node);
        index
    }
}
