//! The profile of a session, for the program to read.

use std::time::Duration;

use omnitrace_journal::replay::Histogram;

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
    durations: Option<Histogram>,
}

/// The tree of these nodes: each a name, a depth, a count, nanoseconds with and without those below it, and the
/// durations of its calls.
pub fn call_tree_of<'a>(
    nodes: impl Iterator<Item = (&'a str, usize, u64, [f64; 2], Option<&'a Histogram>)>,
) -> CallTree {
    let node = |(name, depth, count, times, durations): (&str, _, _, [f64; 2], Option<&Histogram>)| {
        let [inclusive, exclusive] = times.map(|ns| Duration::from_nanos(ns as u64));
        Node { name: name.into(), depth, count, inclusive, exclusive, durations: durations.cloned() }
    };
    CallTree { nodes: nodes.map(node).collect() }
}

impl CallTree {
    #[cfg(feature = "reports")]
    pub(super) fn new(report: &omnitrace_report::Report) -> Self {
        use omnitrace_report::{Profile, View};
        let profile =
            Profile::new(&report.replay, View { collapse_threads: true, latencies: true, ..View::default() });
        call_tree_of(profile.rows.iter().enumerate().map(|(at, row)| {
            let durations =
                profile.latencies.get(&at).and_then(|it| it.of_calls(row.calls)).map(|it| &it.histogram);
            (
                profile.name(row),
                row.depth as usize,
                row.calls,
                [row.inclusive.sum, row.exclusive.sum],
                durations,
            )
        }))
    }

    /// The profile of the running recording so far, for a service's own metrics. It is empty if nothing is recorded.
    ///
    /// Open regions and pending futures count as they stand now. It reads the journal, so call it where blocking is
    /// allowed: with `OMNITRACE_KEEP_SLOWER_THAN` or `OMNITRACE_PROFILE=on` that stays short however long the run.
    #[cfg(feature = "reports")]
    pub fn current() -> Result<Self, crate::Error> {
        let Some(path) = super::foreign::running_journal() else { return Ok(Self::default()) };
        let failure = |why: &dyn std::fmt::Display| {
            crate::Error::Output(format!("cannot read {}: {why}", path.display()))
        };
        let journal = omnitrace_journal::Journal::open_running(&path).map_err(|error| failure(&error))?;
        let report = omnitrace_report::Report::read(&journal);
        report.replay.damage.as_ref().map_or_else(|| Ok(Self::new(&report)), |damage| Err(failure(damage)))
    }

    /// What is below the regions of this name, as a tree of its own.
    #[cfg(feature = "reports")]
    pub(super) fn below(self, name: &str) -> Self {
        let mut nodes = self.nodes.into_iter().skip_while(|node| &*node.name != name);
        let depth = nodes.next().map_or(0, |root| root.depth + 1);
        let below = nodes.take_while(|node| node.depth >= depth);
        Self { nodes: below.map(|node| Node { depth: node.depth - depth, ..node }).collect() }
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

    /// The duration that this many percent of its calls did not exceed, within 2%. For an async function that is the whole
    /// life of a call. The percentage counts to one decimal, as in `99.9`.
    ///
    /// `None` if the recording does not have the durations of all its calls.
    pub fn percentile(&self, percent: f64) -> Option<Duration> {
        self.durations
            .as_ref()?
            .quantile((10.0 * percent).round().min(1000.0) as u32)
            .map(Duration::from_nanos)
    }

    /// The part of its inclusive time that was in no region below it.
    pub fn self_time(&self) -> Duration {
        self.exclusive
    }
}
