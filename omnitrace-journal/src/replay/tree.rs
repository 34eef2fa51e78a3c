//! The call tree: a root for each thread, and a node for each path of labels below it.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::distribution::{Budget, Distribution};
use super::estimate::Estimate;
use super::stats::{Durations, Values};
use super::timeline::Ending;
use crate::format::attachment::{self, Value};
use crate::format::header::Shape;
use crate::format::name::{LIFETIME, OTHER};

/// Stands for no node: the parent of a root, or a region that the profile leaves to its ancestor.
pub const NO_NODE: u32 = u32::MAX;
/// Threads from this number on share one root, so that endless short threads leave the profile bounded.
pub const SHARED_THREAD: u32 = 8192;
/// New paths past this many nodes are counted under `(other)`.
pub(super) const NODE_LIMIT: usize = 1 << 22;

/// One path of the call tree. A node's parent comes before it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Node {
    /// The index of its parent, or [`NO_NODE`] for a root.
    pub parent: u32,
    /// Its label; for a root, the thread's number.
    pub label: u32,
    /// How many slices ended here.
    pub slices: u64,
    /// How many of them went on with an earlier call.
    pub resumed: u64,
    /// How many of them were still open when their thread or the recording ended.
    pub incomplete: u64,
    /// Time with the children's.
    pub inclusive: Durations,
    /// Time without the children's.
    pub exclusive: Durations,
    /// The child that was entered first after this node, and the sibling that was entered after it. Programs
    /// repeat themselves, so these spare most hash look-ups.
    #[serde(skip)]
    guesses: [u32; 2],
    /// The durations of its slices, but for those that did work for a call elsewhere.
    #[serde(skip)]
    pub durations: Option<Box<Distribution>>,
    /// The lives of the futures that were first polled here.
    #[serde(skip)]
    pub lives: Option<Box<Distribution>>,
}

/// Where a node is looked for first: see [`Node::guesses`].
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Guess {
    pub node: u32,
    pub sibling: bool,
}

/// The call tree of one journal.
#[derive(Debug)]
pub struct Tree {
    pub(super) shape: Shape,
    pub(super) nodes: Vec<Node>,
    pub(super) metrics: FxHashMap<(u32, u32), Values>,
    pub(super) index: FxHashMap<(u32, u32), u32>,
    pub(super) estimates: BTreeMap<u32, Estimate>,
    pub(super) budget: Budget,
    /// Regions that were too deep for a node.
    pub too_deep: u64,
    /// Regions that were counted under `(other)` for want of nodes.
    pub past_limit: u64,
}

impl Tree {
    pub(super) fn new(shape: Shape) -> Self {
        let (metrics, index, estimates) = Default::default();
        Self {
            shape,
            nodes: Vec::new(),
            metrics,
            index,
            estimates,
            budget: Budget::WHOLE,
            too_deep: 0,
            past_limit: 0,
        }
    }

    /// Every node, parents first.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// Whether each call has a node of its own.
    pub fn has_node_per_call(&self) -> bool {
        self.shape.node_per_call
    }

    /// Every metric's statistics, with its node and its name id, in no order.
    pub fn metrics(&self) -> impl Iterator<Item = (u32, u32, &Values)> {
        self.metrics.iter().map(|(&(node, metric), values)| (node, metric, values))
    }

    /// Keeps the nodes, with the figures that they had earlier.
    pub(super) fn rewind(&mut self, earlier: &Self) {
        for (index, node) in self.nodes.iter_mut().enumerate() {
            *node = Node {
                parent: node.parent,
                label: node.label,
                ..earlier.nodes.get(index).cloned().unwrap_or_default()
            };
        }
        (self.metrics, self.budget) = (earlier.metrics.clone(), earlier.budget);
        self.estimates.clone_from(&earlier.estimates);
    }

    /// Adds a slice to a node.
    #[inline(always)]
    pub(super) fn count(&mut self, node: u32, ns: u64, own_ns: u64, ending: Ending) {
        if let Some(node) = self.nodes.get_mut(node as usize) {
            node.slices = node.slices.wrapping_add(1);
            node.inclusive.add(ns);
            node.exclusive.add(own_ns);
            if ending == Ending::Incomplete {
                node.incomplete = node.incomplete.wrapping_add(1);
            }
        }
    }

    /// Adds a call's duration to a node's distribution. Its attachments come in two parts.
    #[inline(always)]
    pub(super) fn time(&mut self, node: u32, ns: u64, begin_ns: u64, attachments: [&[u64]; 2]) {
        let known = self.nodes.get_mut(node as usize).and_then(|node| node.durations.as_mut());
        if !known.is_some_and(|it| it.add_quickly(ns)) {
            self.time_slowly(node, ns, begin_ns, attachments);
        }
    }

    #[inline(never)]
    fn time_slowly(&mut self, node: u32, ns: u64, begin_ns: u64, attachments: [&[u64]; 2]) {
        if let Some((durations, budget)) = self.durations(node) {
            durations.count(ns, 1, budget);
            durations.rank(ns, begin_ns, attachments, budget);
        }
    }

    fn durations(&mut self, node: u32) -> Option<(&mut Distribution, &mut Budget)> {
        Some((self.budget.allot(&mut self.nodes.get_mut(node as usize)?.durations)?, &mut self.budget))
    }

    /// Adds calls of one length to a node's histogram.
    pub(super) fn distribute(&mut self, node: u32, ns: u64, calls: u64) {
        self.durations(node).into_iter().for_each(|(durations, budget)| durations.count(ns, calls, budget));
    }

    /// Keeps a call without attachments, if it is among a node's slowest.
    pub(super) fn rank(&mut self, node: u32, ns: u64, begin_ns: u64) {
        self.durations(node).into_iter().for_each(|(it, budget)| it.rank(ns, begin_ns, [&[]; 2], budget));
    }

    /// Adds the life of a future, with the attachments of its begin and its end.
    pub(super) fn add_life(&mut self, node: u32, ns: u64, begin_ns: u64, attachments: [&[u64]; 2]) {
        self.measure(node, LIFETIME, ns as f64, 0);
        let Self { nodes, budget, .. } = self;
        let Some(lives) = nodes.get_mut(node as usize).and_then(|node| budget.allot(&mut node.lives)) else {
            return;
        };
        if !lives.add_quickly(ns) {
            lives.count(ns, 1, budget);
            lives.rank(ns, begin_ns, attachments, budget);
        }
        for (_, value) in attachment::decode(attachments[1]) {
            if let Value::Runnable(runnable_ns) = value {
                lives.runnable_ns = Some(runnable_ns.min(ns).saturating_add(lives.runnable_ns.unwrap_or(0)));
            }
        }
    }

    /// Adds a slice that did work for a call elsewhere. It goes on with that call, and with those around it.
    pub(super) fn count_for_caller(&mut self, mut node: u32, ns: u64, mut own_ns: u64) {
        while let Some(caller) = self.nodes.get_mut(node as usize).filter(|it| it.parent != NO_NODE) {
            caller.resumed = caller.resumed.wrapping_add(1);
            let parent = caller.parent;
            self.count(node, ns, std::mem::take(&mut own_ns), Ending::Complete);
            node = parent;
        }
    }

    /// The labels of a node's path, from the outermost.
    pub fn path(&self, node: u32) -> Vec<u32> {
        let upwards =
            std::iter::successors(self.nodes.get(node as usize), |it| self.nodes.get(it.parent as usize));
        let mut labels = Vec::from_iter(upwards.filter(|it| it.parent != NO_NODE).map(|it| it.label));
        labels.reverse();
        labels
    }

    /// Adds complete slices to a node.
    pub(super) fn count_many(
        &mut self,
        node: u32,
        slices: u64,
        inclusive: &Durations,
        exclusive: &Durations,
    ) {
        if let Some(node) = self.nodes.get_mut(node as usize) {
            node.slices = node.slices.wrapping_add(slices);
            node.inclusive.merge(inclusive);
            node.exclusive.merge(exclusive);
        }
    }

    /// Adds what a slice that lasted `ns` measured.
    pub(super) fn measure(&mut self, node: u32, metric: u32, value: f64, ns: u64) {
        if node != NO_NODE {
            self.metrics.entry((node, metric)).or_default().add(value, ns as f64);
        }
    }

    /// Adds device time to a node and to those above it.
    pub(super) fn charge(&mut self, mut node: u32, metric: u32, ns: u64) {
        while let Some(parent) = self.nodes.get(node as usize).map(|it| it.parent).filter(|&it| it != NO_NODE)
        {
            self.measure(node, metric, ns as f64, 0);
            node = parent;
        }
    }

    pub(super) fn root(&mut self, thread: u32) -> u32 {
        self.find_or_add(NO_NODE, thread)
    }

    /// The node for a region that begins below `parent` with `depth` regions around it.
    #[inline(always)]
    pub(super) fn child(&mut self, parent: u32, label: u32, depth: usize, guess: Guess) -> u32 {
        let guessed =
            self.nodes.get(guess.node as usize).map(|node| node.guesses[usize::from(guess.sibling)]);
        match guessed.and_then(|index| Some((index, self.nodes.get(index as usize)?))) {
            Some((index, node)) if node.parent == parent && node.label == label && parent != NO_NODE => index,
            _ => self.unguessed_child(parent, label, depth, guess),
        }
    }

    #[inline(never)]
    fn unguessed_child(&mut self, parent: u32, label: u32, depth: usize, guess: Guess) -> u32 {
        let child = self.child_of_many(parent, label, depth, 1);
        let is_plain =
            !self.shape.node_per_call && self.nodes.get(child as usize).is_some_and(|it| it.label == label);
        if let Some(node) = self.nodes.get_mut(guess.node as usize).filter(|_| is_plain) {
            node.guesses[usize::from(guess.sibling)] = child;
        }
        child
    }

    /// The same for this many regions.
    pub(super) fn child_of_many(&mut self, parent: u32, label: u32, depth: usize, regions: u64) -> u32 {
        if depth >= self.shape.max_depth as usize {
            self.too_deep = self.too_deep.wrapping_add(regions);
            return NO_NODE;
        }
        let Some(above) = self.nodes.get(parent as usize) else { return NO_NODE };
        if self.nodes.len() >= NODE_LIMIT && !self.index.contains_key(&(parent, label)) {
            self.past_limit = self.past_limit.wrapping_add(regions);
            return if depth > 0 && above.label == OTHER { NO_NODE } else { self.find_or_add(parent, OTHER) };
        }
        if self.shape.node_per_call { self.add(parent, label) } else { self.find_or_add(parent, label) }
    }

    pub(super) fn find_or_add(&mut self, parent: u32, label: u32) -> u32 {
        let new = self.nodes.len() as u32;
        let index = *self.index.entry((parent, label)).or_insert(new);
        if index == new { self.add(parent, label) } else { index }
    }

    fn add(&mut self, parent: u32, label: u32) -> u32 {
        self.nodes.push(Node { parent, label, ..Node::default() });
        self.nodes.len() as u32 - 1
    }
}
