//! Which nodes of a tree are one row. A tree can have millions, so this holds little of each.

use omnitrace_journal::replay::{NO_NODE, Replay};
use omnitrace_settings::Settings;
use rustc_hash::FxHashMap;

/// Which paths count as the same.
#[derive(Clone, Copy, Debug, Default)]
pub struct View {
    /// Equal paths of all threads are one row.
    pub collapse_threads: bool,
    /// Every region stands at depth 0.
    pub flat: bool,
    /// Calls that have their own nodes keep their own rows.
    pub row_per_call: bool,
    /// The profile has its [`Profile::latencies`].
    pub latencies: bool,
}

impl View {
    pub(crate) fn chosen(settings: &Settings) -> Self {
        Self {
            collapse_threads: settings.collapse_threads,
            flat: settings.flat_profile,
            row_per_call: settings.timeline_profile,
            latencies: false,
        }
    }
}

/// What may become a row.
pub(crate) struct Path {
    /// The index of the path above it, or [`NO_NODE`].
    pub parent: u32,
    pub label: u32,
    pub thread: Option<u32>,
    /// With the children's.
    pub ns: u64,
}

/// The paths with parents first, and the one that each node belongs to. A root has [`NO_NODE`].
pub(crate) fn of(replay: &Replay, view: View) -> (Vec<Path>, Vec<u32>) {
    let nodes = replay.tree.nodes();
    // Below one root, no two nodes have the same path.
    let busy_roots =
        nodes.iter().filter(|it| nodes.get(it.parent as usize).is_some_and(|up| up.parent == NO_NODE));
    let has_one_root = busy_roots.clone().zip(busy_roots.skip(1)).all(|(a, b)| a.parent == b.parent);
    let are_distinct = view.row_per_call
        || !view.flat && !replay.tree.has_node_per_call() && (has_one_root || !view.collapse_threads);
    let (mut paths, mut path_of_node) = (Vec::<Path>::new(), Vec::<u32>::with_capacity(nodes.len()));
    let mut index = FxHashMap::default();
    for node in nodes {
        let Some(&above) = path_of_node.get(node.parent as usize) else {
            path_of_node.push(NO_NODE);
            continue;
        };
        let root_thread = || (!view.collapse_threads).then_some(nodes[node.parent as usize].label);
        let thread = paths.get(above as usize).map_or_else(root_thread, |it| it.thread);
        let (parent, new) = (if view.flat { NO_NODE } else { above }, paths.len() as u32);
        let at = if are_distinct { new } else { *index.entry((thread, parent, node.label)).or_insert(new) };
        if at == new {
            paths.push(Path { parent, label: node.label, thread, ns: 0 });
        }
        paths[at as usize].ns = paths[at as usize].ns.saturating_add(node.inclusive.sum);
        path_of_node.push(at);
    }
    (paths, path_of_node)
}

/// For each path, whether it is among the `most` longest, has a label that is `spared`, or is above such a one.
pub(crate) fn longest(paths: &[Path], most: usize, spared: impl Fn(u32) -> bool) -> Vec<bool> {
    if paths.len() <= most {
        return vec![true; paths.len()];
    }
    let mut kept = Vec::from_iter(paths.iter().map(|it| spared(it.label)));
    let mut order = Vec::from_iter(paths.iter().zip(0u32..).map(|(it, at)| (std::cmp::Reverse(it.ns), at)));
    order.select_nth_unstable(most).0.iter().for_each(|it| kept[it.1 as usize] = true);
    for (at, path) in paths.iter().enumerate().rev() {
        if kept[at] && path.parent != NO_NODE {
            kept[path.parent as usize] = true;
        }
    }
    kept
}
