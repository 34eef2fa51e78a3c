//! What happens apart from a thread's stack: spans, and work on devices.
//!
//! Each has two halves on different rings, and rings reach the journal in any order. Whichever half comes first
//! waits here for the other.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::names::Names;
use super::ring::Ring;
use super::stats::Values;
use super::timeline::{Ending, Event, Stretch, Timeline};
use super::tree::{NO_NODE, Tree};
use crate::format::attachment;
use crate::format::record::{Kind, Work};

/// A launch may have any amount of work, so none is ever done with. This many of the newest are remembered.
const LAUNCHES: usize = 1 << 18;
/// This many spans may be open at once. One with attachments counts once more for every eight words of them.
pub const OPEN_SPANS: usize = 500_000;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Half {
    ns: u64,
    /// For a begin: its name, its node, and whether it is a future's.
    begin: Option<(u32, u32, bool)>,
    attachments: Box<[u64]>,
}

impl Half {
    fn weight(&self) -> usize {
        1 + self.attachments.len() / 8
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Launch {
    /// The node that its work is charged to.
    From(u32),
    /// The metric and the time of work whose launch is yet to come.
    Awaited(u32, u64),
}

#[derive(Debug, Default)]
pub(super) struct Pending {
    spans: BTreeMap<u64, Half>,
    weight_of_spans: usize,
    /// Spans that were ended early, since too many were open.
    pub abandoned_spans: u64,
    pub launches: BTreeMap<u64, Launch>,
    /// The highest id of a launch that has had work.
    last_done: Option<u64>,
}

/// The parts of a replay that take whole spans and work.
pub(super) struct Results<'a, T> {
    pub names: &'a Names,
    pub tree: &'a mut Tree,
    pub counters: &'a mut BTreeMap<u32, Values>,
    pub timeline: &'a mut T,
}

/// The spans or futures of one path that had not ended when the journal did.
#[derive(Clone, Debug)]
pub struct Unfinished {
    /// The labels of the path.
    pub path: Vec<u32>,
    /// How many there are.
    pub count: u64,
    /// When the oldest began.
    pub begin_ns: u64,
    /// Its first arguments, as attachments.
    pub fields: Box<[u64]>,
}

impl<T: Timeline> Results<'_, T> {
    fn whole_span(&mut self, id: u64, first: Half, last: Half, ending: Ending) {
        let Some((name, node, is_future)) = first.begin else { return };
        let end_ns = last.ns.max(first.ns);
        let attachments = [&first.attachments[..], &last.attachments];
        match self.timeline.clip(first.ns, end_ns) {
            Some(ns) if is_future => self.tree.add_life(node, ns, first.ns, attachments),
            Some(ns) => {
                self.tree.count(node, ns, ns, ending);
                self.tree.time(node, ns, first.ns, attachments);
            }
            None => {}
        }
        let attachments = attachments.concat();
        let event = Event { ns: first.ns, name, attachments: &attachments, names: self.names };
        self.timeline.stretch(Stretch {
            event,
            end_ns,
            track: self.names.label(name),
            launch: None,
            span: Some(id),
            ending,
        });
    }

    fn outermost(&mut self, ring: &Ring, name: u32) -> u32 {
        self.tree.child(ring.root, self.names.label(name), 0, Default::default())
    }
}

impl Pending {
    pub fn span(
        &mut self,
        ring: &Ring,
        kind: Kind,
        name: u32,
        payload: &[u64],
        began_ns: Option<u64>,
        to: &mut Results<'_, impl Timeline>,
    ) {
        let Some((&id, attachments)) = payload.split_first() else { return };
        let begin = match kind {
            Kind::FUTURE_BEGIN => Some((name, ring.node(), true)),
            // A span may outlast the regions around its begin, so it stands beside them.
            Kind::SPAN_BEGIN => Some((name, to.outermost(ring, name), false)),
            _ => None,
        };
        let first_poll = ring.stack.last().filter(|_| kind == Kind::FUTURE_BEGIN);
        let ns = began_ns.unwrap_or(first_poll.map_or(ring.last_ns, |poll| poll.begin_ns));
        first_poll.inspect(|_| to.timeline.poll(id));
        let half = Half { ns, begin, attachments: attachments.into() };
        match self.spans.remove(&id).inspect(|other| self.weight_of_spans -= other.weight()) {
            Some(end) if begin.is_some() => to.whole_span(id, half, end, Ending::Complete),
            Some(begin) => to.whole_span(id, begin, half, Ending::Complete),
            None => self.hold(id, half),
        }
        if self.weight_of_spans > OPEN_SPANS {
            self.abandon_oldest_spans(ring.last_ns, to);
        }
    }

    pub fn spans(&self) -> &BTreeMap<u64, Half> {
        &self.spans
    }

    /// Keeps a half until the other comes.
    pub fn hold(&mut self, id: u64, half: Half) {
        self.weight_of_spans += half.weight();
        self.weight_of_spans -= self.spans.insert(id, half).map_or(0, |replaced| replaced.weight());
    }

    /// Ends the oldest quarter as incomplete. An end that comes after all waits in vain, and goes the same way.
    #[cold]
    fn abandon_oldest_spans(&mut self, now_ns: u64, to: &mut Results<'_, impl Timeline>) {
        let mut ages = Vec::from_iter(self.spans.iter().map(|(&id, half)| (half.ns, id)));
        ages.sort_unstable();
        for (_, id) in &ages[..ages.len().div_ceil(4)] {
            let Some(half) = self.spans.remove(id) else { continue };
            self.weight_of_spans -= half.weight();
            self.abandoned_spans = self.abandoned_spans.wrapping_add(half.begin.is_some().into());
            to.whole_span(
                *id,
                half,
                Half { ns: now_ns, begin: None, attachments: [].into() },
                Ending::Incomplete,
            );
        }
    }

    /// The spans that are open, by path, the oldest first.
    pub fn unfinished(&self, tree: &Tree) -> Vec<Unfinished> {
        // By node and name, the oldest and their number.
        let mut by_node = BTreeMap::<(u32, u32), (&Half, u64)>::new();
        for (half, (name, node, _)) in self.spans.values().filter_map(|half| Some((half, half.begin?))) {
            let (oldest, count) = by_node.entry((node, name)).or_insert((half, 0));
            (*oldest, *count) = (if half.ns < oldest.ns { half } else { *oldest }, *count + 1);
        }
        let mut by_age = Vec::from_iter(by_node);
        by_age.sort_by_key(|(_, (oldest, _))| oldest.ns);
        let (mut groups, mut by_path) = (Vec::new(), BTreeMap::new());
        for ((node, name), (oldest, count)) in by_age {
            let path = Some(tree.path(node)).filter(|it| !it.is_empty()).unwrap_or_else(|| vec![name]);
            let at = *by_path.entry(path).or_insert_with_key(|path| {
                let fields = attachment::first_arguments([&oldest.attachments, &[]]).words().into();
                groups.push(Unfinished { path: path.clone(), count: 0, begin_ns: oldest.ns, fields });
                groups.len() - 1
            });
            groups[at].count += count;
        }
        groups
    }

    /// Ends the spans that are open.
    pub fn close_spans(&mut self, end_ns: u64, to: &mut Results<'_, impl Timeline>) {
        self.weight_of_spans = 0;
        for (id, begin) in std::mem::take(&mut self.spans) {
            let end = Half { ns: end_ns, begin: None, attachments: [].into() };
            to.whole_span(id, begin, end, Ending::Incomplete);
        }
    }

    /// Work is charged to the open region. Outside any, it goes to the call that launches it.
    pub fn launch(&mut self, ring: &Ring, name: u32, id: u64, to: &mut Results<'_, impl Timeline>) {
        let open = ring.stack.iter().rev().map(|open| open.node).find(|&node| node != NO_NODE);
        let node = open.unwrap_or_else(|| to.outermost(ring, name));
        to.timeline.launch(id, node);
        if let Some(Launch::Awaited(metric, ns)) = self.launches.insert(id, Launch::From(node)) {
            to.tree.charge(node, metric, ns);
        }
        self.forget_old_launches();
    }

    pub fn work(&mut self, name: u32, payload: &[u64], to: &mut Results<'_, impl Timeline>) {
        let Some((work, attachments)) = Work::split(payload) else { return };
        let end_ns = work.end_ns.max(work.begin_ns);
        self.last_done = self.last_done.max(Some(work.launch));
        if let Some(ns) = to.timeline.clip(work.begin_ns, end_ns) {
            to.counters.entry(to.names.label(name)).or_default().add(ns as f64, 1.0);
            match self.launches.entry(work.launch).or_insert(Launch::Awaited(work.metric as u32, 0)) {
                Launch::From(node) => to.tree.charge(*node, work.metric as u32, ns),
                Launch::Awaited(_, sum) => *sum = sum.saturating_add(ns),
            }
            self.forget_old_launches();
        }
        let event = Event { ns: work.begin_ns, name, attachments, names: to.names };
        let (track, launch) = (work.track as u32, Some(work.launch));
        to.timeline.stretch(Stretch { event, end_ns, track, launch, span: None, ending: Ending::Complete });
    }

    /// How many launches have come after the last one that has had work. If none has, that is all of them, unless their
    /// work may have been folded away.
    pub fn unreported_launches(&self, is_folded: bool) -> u64 {
        match self.last_done {
            Some(last) => self.launches.range(last..).filter(|it| *it.0 != last).count() as u64,
            None if is_folded => 0,
            None => self.launches.len() as u64,
        }
    }

    fn forget_old_launches(&mut self) {
        if self.launches.len() > LAUNCHES {
            self.launches.pop_first();
        }
    }
}
