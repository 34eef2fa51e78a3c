//! The profile of a finished session, for the program to read.

use std::time::Duration;

/// Every path of regions, with all threads together.
#[derive(Clone, Debug, Default)]
pub struct CallTree {
    nodes: Vec<Node>,
}

/// One path of regions.
#[derive(Clone, Debug)]
pub struct Node {
    name: Box<str>,
    depth: usize,
    count: u64,
    inclusive: Duration,
    exclusive: Duration,
}

/// The tree of these nodes: each a name, a depth, a count, and nanoseconds with and without those below it.
pub fn call_tree_of<'a>(nodes: impl Iterator<Item = (&'a str, usize, u64, [f64; 2])>) -> CallTree {
    let node = |(name, depth, count, times): (&str, _, _, [f64; 2])| {
        let [inclusive, exclusive] = times.map(|ns| Duration::from_nanos(ns as u64));
        Node { name: name.into(), depth, count, inclusive, exclusive }
    };
    CallTree { nodes: nodes.map(node).collect() }
}

impl CallTree {
    #[cfg(feature = "reports")]
    pub(super) fn new(report: &omnitrace_report::Report) -> Self {
        use omnitrace_report::{Profile, View};
        let profile = Profile::new(&report.replay, View { collapse_threads: true, ..View::default() });
        call_tree_of(profile.rows.iter().map(|row| {
            (profile.name(row), row.depth as usize, row.calls, [row.inclusive.sum, row.exclusive.sum])
        }))
    }

    /// Every node, each followed by the nodes below it.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The node at the end of a path of names, which starts at an outermost region.
    pub fn find(&self, path: &[&str]) -> Option<&Node> {
        let (mut found, mut rest) = (None, &self.nodes[..]);
        for (depth, &name) in path.iter().enumerate() {
            let mut below = rest.iter().take_while(|node| node.depth >= depth);
            let at = below.position(|node| node.depth == depth && &*node.name == name)?;
            (found, rest) = (Some(&rest[at]), &rest[at + 1..]);
        }
        found
    }
}

impl Node {
    /// The name of the path's last region.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How many regions are around it.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// How often it was entered.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The time in it, summed over calls and threads.
    pub fn inclusive_time(&self) -> Duration {
        self.inclusive
    }

    /// The part of that time that was in no region below it.
    pub fn self_time(&self) -> Duration {
        self.exclusive
    }
}
