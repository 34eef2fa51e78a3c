//! One ring during replay: the thread on it, and that thread's open regions.

use serde::{Deserialize, Serialize};

use super::timeline::{Ending, Event, Timeline};
use super::tree::{Guess, NO_NODE, Tree};
use crate::format::attachment::{self, Value};
use crate::format::thread::Thread;

/// A region that has begun and not ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Open {
    pub name: u32,
    pub node: u32,
    pub begin_ns: u64,
    /// Time in the children that have nodes.
    pub inner_ns: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Ring {
    /// Words replayed so far.
    pub position: u64,
    /// The high half of the ticks of short records.
    pub base: u64,
    /// The time of the newest event. Later events are never placed before it.
    pub last_ns: u64,
    pub thread: Option<Thread>,
    pub root: u32,
    pub stack: Vec<Open>,
    #[serde(skip)]
    pub guess: Guess,
}

impl Default for Ring {
    fn default() -> Self {
        let guess = Guess::default();
        Self { position: 0, base: 0, last_ns: 0, thread: None, root: NO_NODE, stack: Vec::new(), guess }
    }
}

impl Ring {
    /// Moves the ring's time forward to `ns`, and returns its time.
    #[inline(always)]
    pub fn advance(&mut self, ns: u64) -> u64 {
        self.last_ns = self.last_ns.max(ns);
        self.last_ns
    }

    /// The node of the innermost open region, or the thread's root.
    #[inline(always)]
    pub fn node(&self) -> u32 {
        self.stack.last().map_or(self.root, |open| open.node)
    }

    #[inline(always)]
    pub fn begin(&mut self, event: Event<'_>, tree: &mut Tree, timeline: &mut impl Timeline) {
        let node = tree.child(self.node(), event.names.label(event.name), self.stack.len(), self.guess);
        self.guess = Guess { node, sibling: false };
        self.stack.push(Open { name: event.name, node, begin_ns: event.ns, inner_ns: 0 });
        timeline.begin(event);
    }

    #[inline(always)]
    pub fn end(&mut self, event: Event<'_>, ending: Ending, tree: &mut Tree, timeline: &mut impl Timeline) {
        let Some(open) = self.stack.pop() else { return };
        self.guess = Guess { node: open.node, sibling: true };
        if let Some(ns) = timeline.clip(open.begin_ns, event.ns).filter(|_| open.node != NO_NODE) {
            tree.count(open.node, ns, ns.saturating_sub(open.inner_ns), ending);
            if let Some(outer) = self.stack.last_mut() {
                outer.inner_ns = outer.inner_ns.wrapping_add(ns);
            }
            if !event.attachments.is_empty() {
                attach(tree, open.node, event.attachments, ns);
            }
        }
        timeline.end(Event { name: open.name, ..event }, ending);
    }
}

/// Adds to a node what the attachments at the end of a slice that lasted `ns` mean for the profile.
fn attach(tree: &mut Tree, node: u32, attachments: &[u64], ns: u64) {
    for (key, value) in attachment::decode(attachments) {
        match (value, tree.nodes.get_mut(node as usize)) {
            (Value::Metric(value), _) => tree.measure(node, key, value, ns),
            (Value::Resumed, Some(node)) => node.resumed = node.resumed.wrapping_add(1),
            _ => {}
        }
    }
}
