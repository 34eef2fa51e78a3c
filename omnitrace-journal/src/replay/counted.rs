//! Adds to the tree the calls that were only counted.

use std::collections::BTreeMap;

use super::estimate::Estimate;
use super::stats::Durations;
use super::tree::{NO_NODE, Tree};
use crate::format::record::Counted;

impl Tree {
    /// Each with its node.
    pub fn estimates(&self) -> impl Iterator<Item = (u32, &Estimate)> {
        self.estimates.iter().map(|(&node, estimate)| (node, estimate))
    }

    /// Adds calls of `ns` each, of which the last began at this time.
    pub(super) fn add_counted(&mut self, at: u32, counted: &Counted, [ns, begin_ns]: [u64; 2], read_ns: f64) {
        let (Some(node), calls @ 1..) = (self.nodes.get_mut(at as usize), counted.calls) else { return };
        let squares = u128::from(ns).pow(2).saturating_mul(calls.into());
        let durations = Durations { sum: ns.saturating_mul(calls), min: ns, max: ns, squares };
        node.slices = node.slices.wrapping_add(calls);
        node.inclusive.merge(&durations);
        node.exclusive.merge(&durations);
        self.distribute(at, ns, calls);
        (counted.timed > 0).then(|| self.rank(at, ns, begin_ns));
        self.estimates.entry(at).or_default().merge(&Estimate {
            calls,
            timed: counted.timed.min(1),
            ns: durations.sum,
            moments: [0, 1, 2].map(|power| (calls as f64).powi(2) * (ns as f64).powi(power)),
            disturbance_ns: calls as f64 * read_ns / 2.0,
        });
    }

    /// Takes the time of counted calls from their callers' own. If they do not fit there, the least certain give way most.
    pub(super) fn settle_estimates(&mut self) {
        let mut by_parent = BTreeMap::<u32, Vec<u32>>::new();
        for &at in self.estimates.keys() {
            let parent = self.nodes.get(at as usize).map_or(NO_NODE, |it| it.parent);
            if self.nodes.get(parent as usize).is_some_and(|it| it.parent != NO_NODE) {
                by_parent.entry(parent).or_default().push(at);
            }
        }
        for (parent, children) in by_parent {
            let estimates = Vec::from_iter(children.iter().map(|at| self.estimates[at]));
            let wanted_ns = estimates.iter().fold(0, |sum, it| it.ns.saturating_add(sum));
            let excess_ns = wanted_ns.saturating_sub(self.nodes[parent as usize].exclusive.sum);
            let variance: f64 = estimates.iter().map(|it| it.error_ns().powi(2)).sum();
            self.nodes[parent as usize].exclusive.shrink(wanted_ns);
            for (&at, estimate) in children.iter().zip(estimates).filter(|_| excess_ns > 0) {
                let cut_ns = (excess_ns as f64 * estimate.error_ns().powi(2) / variance).ceil() as u64;
                let node = &mut self.nodes[at as usize];
                [&mut node.inclusive, &mut node.exclusive]
                    .into_iter()
                    .for_each(|it| it.shrink(cut_ns.min(estimate.ns)));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::header::Shape;

    /// Each duration stands for 100 calls.
    fn count(tree: &mut Tree, node: u32, durations: impl Iterator<Item = u64>) {
        let counted = Counted { calls: 100, timed: 1, ..Counted::default() };
        durations.for_each(|ns| tree.add_counted(node, &counted, [ns, 0], 0.0));
    }

    fn tree_with_two_below_one(ns: u64) -> (Tree, [u32; 3]) {
        let mut tree = Tree::new(Shape { max_depth: 10, node_per_call: false });
        let root = tree.root(0);
        let parent = tree.find_or_add(root, 1);
        tree.count(parent, ns, ns, crate::replay::Ending::Complete);
        let nodes = [parent, tree.find_or_add(parent, 2), tree.find_or_add(parent, 3)];
        (tree, nodes)
    }

    #[test]
    fn the_error_is_the_textbook_one_and_the_caller_keeps_the_rest() {
        let (mut tree, [parent, child, _]) = tree_with_two_below_one(5_000_000);
        count(&mut tree, child, (0..400).map(|at| [90, 110][at % 2]));
        tree.settle_estimates();
        assert_eq!(
            (tree.nodes[child as usize].slices, tree.nodes[child as usize].inclusive.sum),
            (40_000, 4_000_000)
        );
        assert_eq!(tree.nodes[parent as usize].exclusive.sum, 1_000_000);
        assert!((tree.estimates[&child].error_ns() - 40_000.0 * 1.96 * 10.0 / 20.0).abs() < 1.0);
    }

    #[test]
    fn a_timed_call_that_was_interrupted_cannot_make_a_region_longer_than_its_caller() {
        let (mut tree, [parent, steady, unlucky]) = tree_with_two_below_one(8_000_000);
        count(&mut tree, steady, (0..400).map(|at| [99, 101][at % 2]));
        count(&mut tree, unlucky, (0..400).map(|at| if at == 7 { 3_000_000 } else { 100 }));
        tree.settle_estimates();
        let total = |at: u32| tree.nodes[at as usize].inclusive.sum;
        assert!(total(steady).abs_diff(4_000_000) < 10 && total(unlucky).abs_diff(4_000_000) < 10);
        assert_eq!(tree.nodes[parent as usize].exclusive.sum, 0);
    }
}
