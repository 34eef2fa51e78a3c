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
    #[serde(skip)]
    pub details: Details,
}

/// What only some open regions have.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Details {
    /// From the outermost.
    regions: Vec<Detail>,
    /// The attachments of their begins.
    words: Vec<u64>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Detail {
    /// How many regions are around it.
    depth: usize,
    /// Where its attachments start.
    start: usize,
    /// It does work for a call elsewhere, and has that call's node.
    is_for_caller: bool,
    /// The time in it that went to such work, and so is not its own.
    lent_ns: u64,
}

impl Details {
    /// Those of the innermost region, which has this depth.
    fn of(&mut self, depth: usize) -> &mut Detail {
        if self.regions.last().is_none_or(|it| it.depth != depth) {
            self.regions.push(Detail { depth, start: self.words.len(), ..Detail::default() });
        }
        self.regions.last_mut().expect("there is one now")
    }

    /// Forgets the times that were counted so far.
    pub fn rewind(&mut self) {
        self.regions.iter_mut().for_each(|it| it.lent_ns = 0);
    }
}

impl Default for Ring {
    fn default() -> Self {
        let (guess, details) = Default::default();
        Self {
            position: 0,
            base: 0,
            last_ns: 0,
            thread: None,
            root: NO_NODE,
            stack: Vec::new(),
            guess,
            details,
        }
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
        let caller = if event.attachments.is_empty() { None } else { self.keep_details(&event, tree) };
        let node = match caller {
            Some(node) => node,
            None => tree.child(self.node(), event.names.label(event.name), self.stack.len(), self.guess),
        };
        self.guess = Guess { node, sibling: false };
        self.stack.push(Open { name: event.name, node, begin_ns: event.ns, inner_ns: 0 });
        timeline.enter(node);
        timeline.begin(event);
    }

    /// Returns the node of the call elsewhere that the region works for, if it does.
    #[inline(never)]
    fn keep_details(&mut self, event: &Event<'_>, tree: &mut Tree) -> Option<u32> {
        /// Attachments up to this size are kept unread.
        const FEW_WORDS: usize = 32;
        let detail = self.details.of(self.stack.len());
        if let Some((_, Value::Context([_, path @ ..]))) = attachment::decode(event.attachments).next() {
            detail.is_for_caller = true;
            let labels = path.iter().map(|&id| event.names.label(id as u32)).enumerate();
            return Some(
                labels.fold(self.root, |node, (depth, label)| tree.child_of_many(node, label, depth, 0)),
            );
        }
        match event.attachments {
            few if few.len() <= FEW_WORDS => self.details.words.extend_from_slice(few),
            many => self.details.words.extend_from_slice(attachment::first_arguments([many, &[]]).words()),
        }
        None
    }

    #[inline(always)]
    pub fn end(&mut self, event: Event<'_>, ending: Ending, tree: &mut Tree, timeline: &mut impl Timeline) {
        let Some(open) = self.stack.pop() else { return };
        self.guess = Guess { node: open.node, sibling: true };
        let ns = timeline.clip(open.begin_ns, event.ns);
        if self.details.regions.last().is_some_and(|it| it.depth >= self.stack.len()) {
            self.count_with_details(open, ns, event.attachments, ending, tree);
        } else if let Some(ns) = ns.filter(|_| open.node != NO_NODE) {
            self.count(open, ns, event.attachments, ending, tree);
            tree.time(open.node, ns, open.begin_ns, [&[], event.attachments]);
        }
        timeline.end(Event { name: open.name, ..event }, ending);
    }

    #[inline(always)]
    fn count(&mut self, open: Open, ns: u64, attachments: &[u64], ending: Ending, tree: &mut Tree) {
        tree.count(open.node, ns, ns.saturating_sub(open.inner_ns), ending);
        if let Some(outer) = self.stack.last_mut() {
            outer.inner_ns = outer.inner_ns.wrapping_add(ns);
        }
        if !attachments.is_empty() {
            attach(tree, open.node, attachments, ns);
        }
    }

    #[inline(never)]
    fn count_with_details(
        &mut self,
        open: Open,
        ns: Option<u64>,
        attachments: &[u64],
        ending: Ending,
        tree: &mut Tree,
    ) {
        let Detail { start, is_for_caller, mut lent_ns, .. } = self.details.regions.pop().unwrap_or_default();
        let kept_ns = ns.unwrap_or(0).saturating_sub(lent_ns);
        match ns.filter(|_| open.node != NO_NODE) {
            Some(ns) if is_for_caller => {
                tree.count_for_caller(open.node, kept_ns, kept_ns.saturating_sub(open.inner_ns));
                lent_ns = ns;
            }
            Some(ns) => {
                self.count(open, kept_ns, attachments, ending, tree);
                let fields = self.details.words.get(start..).unwrap_or_default();
                tree.time(open.node, ns, open.begin_ns, [fields, attachments]);
            }
            None => {}
        }
        self.details.words.truncate(start);
        if let Some(outer) = self.stack.len().checked_sub(1).filter(|_| lent_ns > 0) {
            let outer = self.details.of(outer);
            outer.lent_ns = outer.lent_ns.saturating_add(lent_ns);
        }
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
