//! The tree of stack samples: below each thread its open regions, and below those the frames.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::names::Names;
use super::tree::{NO_NODE, NODE_LIMIT, SHARED_THREAD};
use crate::Error;
use crate::format::record::{Frame, Sample};

/// A sample's node, its head, its regions and its frames.
type Parts<'a> = (u32, Sample, &'a [u64], &'a [u64]);

/// One step down the tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Step {
    /// A thread's number.
    Thread(u32),
    /// A region's label.
    Region(u32),
    /// A [`Frame`]. One whose module is a metric's name ends the path of overflows, and its address is their period.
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
    /// By the label of a name.
    pub(super) first_uses: FxHashMap<u32, Vec<u64>>,
    is_excerpt: bool,
}

impl Samples {
    /// Every node, parents first.
    pub fn nodes(&self) -> &[Sampled] {
        &self.nodes
    }

    /// Whether the replay has left out some that the journal has.
    pub fn is_excerpt(&self) -> bool {
        self.is_excerpt
    }

    /// The stack on which a name was first used, from its outermost frame; empty if that is not known.
    pub fn first_use(&self, label: u32) -> &[u64] {
        self.first_uses.get(&label).map_or(&[], |it| it)
    }

    /// Adds a record of a sample, or of an overflow with this metric. Returns its parts if it was wanted.
    pub(super) fn add_record<'a>(
        &mut self,
        metric: Option<u32>,
        payload: &'a [u64],
        names: &Names,
        is_wanted: impl FnOnce(u64) -> bool,
    ) -> Result<Option<Parts<'a>>, Error> {
        let parts = || {
            let (events, payload) = payload.split_at_checked(metric.iter().len())?;
            let (sample, rest) = Sample::split(payload)?;
            Some((events.first(), sample, rest.split_at_checked(sample.regions as usize)?))
        };
        let (events, sample, (regions, frames)) = parts().ok_or(Error::Damaged("a sample is too short"))?;
        if !is_wanted(sample.ns) {
            self.is_excerpt = true;
            return Ok(None);
        }
        let overflow = metric.zip(events).map(|(metric, &events)| Frame::new(names.label(metric), events).0);
        let node = self.add(&sample, regions, frames.iter().copied().chain(overflow), names);
        Ok(Some((node, sample, regions, frames)))
    }

    /// Past the limit of nodes, a sample stays with the longest part of its path that has one.
    fn add(
        &mut self,
        sample: &Sample,
        regions: &[u64],
        frames: impl Iterator<Item = u64>,
        names: &Names,
    ) -> u32 {
        let thread = Step::Thread((sample.thread as u32).min(SHARED_THREAD));
        let regions = regions.iter().map(|&name| Step::Region(names.label(name as u32)));
        let mut parent = NO_NODE;
        for step in [thread].into_iter().chain(regions).chain(frames.map(Step::Frame)) {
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
        parent
    }

    pub(super) fn push(&mut self, node: Sampled) -> u32 {
        let index = self.nodes.len() as u32;
        self.index.insert((node.parent, node.step), index);
        self.nodes.push(node);
        index
    }
}
