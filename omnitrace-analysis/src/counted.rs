//! Under an overhead budget the timeline lacks most calls of a short region. The profile says how long they took.

use std::collections::BTreeMap;

use omnitrace_journal::replay::{NO_NODE, Replay};

/// The calls on one path that were only counted.
pub struct CountedCalls {
    pub name: Box<str>,
    /// The regions around them, from the innermost.
    pub callers: Vec<Box<str>>,
    pub ns: u64,
}

/// By thread. Callers come before what they call.
pub fn by_thread(replay: &Replay) -> BTreeMap<u32, Vec<CountedCalls>> {
    let (nodes, mut threads) = (replay.tree.nodes(), BTreeMap::<u32, Vec<_>>::new());
    for (at, estimate) in replay.tree.estimates() {
        let upwards = |at: &u32| Some(nodes[*at as usize].parent).filter(|&it| it != NO_NODE);
        let path = Vec::from_iter(std::iter::successors(Some(at), upwards).map(|at| &nodes[at as usize]));
        let [node, callers @ .., root] = &path[..] else { continue };
        let text = |label| Box::from(&*replay.names.get(label).text);
        threads.entry(root.label).or_default().push(CountedCalls {
            name: text(node.label),
            callers: callers.iter().map(|it| text(it.label)).collect(),
            ns: estimate.ns().min(node.inclusive.sum),
        });
    }
    threads
}
