//! Chooses which paths of a merged tree get a node, and which of those get figures by thread and interval.

use omnitrace_report::{Escaped, Profile, Report};

use super::tree::{Figures, Kind, Metric, Node, SMALLER, Tree, shown_name};
use crate::activity::Sort;
use crate::diff::PERCENTILES;
use crate::filter::Filter;
use crate::merged::{self, Merged, Order};

/// So many pairs of a thread and a path have figures.
const MOST_BY_THREAD: usize = 150_000;

/// All the paths of a run's regions, or of its samples.
pub struct Paths {
    pub filter: Filter,
    pub merged: Merged,
    /// By merged node: how many threads have it, and what its time is.
    facts: Vec<(usize, Kind)>,
    /// By merged node: the node that takes its figures by thread.
    targets: Vec<Target>,
}

/// Where a path's figures go.
#[derive(Clone, Copy)]
pub struct Target {
    pub node: u32,
    /// The node is the path's own, and no [`SMALLER`].
    pub is_own: bool,
}

impl Paths {
    pub fn new(filter: Filter) -> Self {
        Self { merged: Merged::new(&filter, false), filter, facts: Vec::new(), targets: Vec::new() }
    }

    pub fn add(&mut self, label: String, report: &Report, profile: &Profile) {
        self.merged.add(label, report, profile);
        self.facts.resize(self.merged.nodes.len(), Default::default());
        for (row, at) in profile.rows.iter().zip(self.places(profile)) {
            let Some((threads, kind)) = at.map(|at| &mut self.facts[at]) else { continue };
            *threads += 1;
            if !self.filter.sampled {
                *kind = Sort::of_region(row.label, &report.replay.names).into();
            }
        }
    }

    /// The merged node of each row. A process that still runs can have rows that are new.
    pub fn places(&self, profile: &Profile) -> Vec<Option<usize>> {
        let mut places = Vec::<Option<usize>>::with_capacity(profile.rows.len());
        for row in &profile.rows {
            let find = |parent| self.merged.find(parent, profile.name(row), profile.source(row).cloned());
            places.push(row.parent.map_or_else(|| find(None), |parent| find(Some(places[parent]?))));
        }
        places
    }

    pub fn target(&self, merged_node: usize) -> Target {
        self.targets[merged_node]
    }

    /// Makes the nodes of the first `most` paths in this order. What that leaves out goes to `notes`.
    pub fn choose(&mut self, order: Order, most: usize, tracks: usize, notes: &mut Vec<String>) -> Tree {
        let (all, what) = (&self.merged.nodes, if self.filter.sampled { "sampled paths" } else { "paths" });
        let listed = self.merged.shown(order, most);
        let mut longest = listed.clone();
        // No path is longer than the one above it, and the sort keeps that one first.
        longest.sort_by(|&a, &b| all[b].total_ns.total_cmp(&all[a].total_ns));
        let (mut is_detailed, mut room) = (vec![false; all.len()], MOST_BY_THREAD);
        for at in longest {
            let Some(left) = room.checked_sub(self.facts[at].0.min(tracks)) else { break };
            (is_detailed[at], room) = (all[at].parent.is_none_or(|parent| is_detailed[parent]), left);
        }

        let metrics = self.merged.metrics.iter().map(|(name, it)| {
            let [name, unit, description] = [name, &*it.unit, &it.description].map(|it| Escaped(it).cut(200));
            Metric { name, unit, description }
        });
        let (mut tree, mut nodes) = (Tree::default(), vec![None; all.len()]);
        tree.metrics = metrics.collect();
        for &at in &listed {
            let parent = all[at].parent.and_then(|parent| nodes[parent]);
            let node = Node { parent, kind: self.facts[at].1, ..described(&self.merged, &all[at]) };
            nodes[at] = Some(tree.push(node, all[at].source.as_ref()));
        }
        for (at, path) in all.iter().enumerate() {
            let above = path.parent.map(|parent| self.targets[parent]);
            self.targets.push(match (nodes[at].filter(|_| is_detailed[at]), above) {
                (Some(node), _) => Target { node, is_own: true },
                (None, Some(smaller @ Target { is_own: false, .. })) => smaller,
                (None, _) => Target { node: tree.child(above.map(|it| it.node), SMALLER, 0), is_own: false },
            });
            let parent = path.parent.map(|parent| nodes[parent]);
            if nodes[at].is_none() && parent != Some(None) {
                let (smaller, ns) = (tree.child(parent.flatten(), SMALLER, 0), path.total_ns as u64);
                let figures = Figures { calls: path.calls, total_ns: ns, own_ns: ns };
                tree.nodes[smaller as usize].figures.add(figures);
            }
        }

        let (listed, detailed) = (listed.len(), is_detailed.iter().filter(|&&it| it).count());
        if listed < all.len() {
            notes.push(format!("of {} {what}, {listed} are shown; the others are in `{SMALLER}`", all.len()));
        }
        if detailed < listed {
            notes.push(format!(
                "with ranks, threads or a range selected, all but the longest {detailed} {what} are in `{SMALLER}`; a page \
                 written with --rank or --thread has more"
            ));
        }
        tree
    }
}

/// A node with a path's name and figures.
pub fn described(merged: &Merged, path: &merged::Node) -> Node {
    let figures = Figures {
        calls: path.calls,
        total_ns: path.total_ns.round() as u64,
        own_ns: path.self_ns.round() as u64,
    };
    Node {
        name: shown_name(&path.name),
        figures,
        incomplete: path.incomplete,
        percentiles: path.durations().map(|it| PERCENTILES.map(|(_, at)| it.quantile(at).unwrap_or(0))),
        metrics: merged.metrics.keys().map(|name| merged.metric(path, name)).collect(),
        ..Node::default()
    }
}
