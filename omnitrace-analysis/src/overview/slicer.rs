//! Follows the replay of one process, and shares out its time among the intervals.

use std::collections::BTreeMap;
use std::ops::Range;

use omnitrace_journal::format::attachment::{self, Value};
use omnitrace_journal::format::record::Sample;
use omnitrace_journal::replay::{Ending, Event, NO_NODE, Names, Stretch, Timeline};
use rustc_hash::FxHashMap;

use super::gauges::Thinning;
use super::intervals::{Grid, Tally};
use crate::filter::Window;
use crate::per_ring::PerRing;

/// So many launches are remembered, and so much work that has come before its launch.
const MOST_LAUNCHES: usize = 1 << 18;

/// Some work on a device.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Launched {
    /// The node of the replay's tree that has launched it, or [`NO_NODE`].
    pub from: u32,
    /// Its label, and the name of its queue.
    pub kernel: u32,
    pub queue: u32,
}

struct Open {
    /// Its own, or else that of the nearest region around it that has one.
    node: u32,
    begin_ns: u64,
    is_call: bool,
}

/// The thread on a ring.
#[derive(Default)]
struct Lane {
    open: Vec<Open>,
    last_ns: u64,
}

pub struct Slicer {
    window: Window,
    /// What takes the process's times to those from the run's start, wrapping.
    shift_ns: u64,
    /// Their slots are the nodes of the replay's trees.
    pub regions: Tally,
    pub samples: Tally,
    /// Its slots are in `launched`.
    pub work: Tally,
    pub launched: FxHashMap<Launched, u32>,
    pub gauges: Thinning,
    next_node: u32,
    lane: PerRing<Lane>,
    launches: BTreeMap<u64, u32>,
    /// By its launch and a number of its own.
    early: BTreeMap<(u64, u64), (Launched, Range<u64>)>,
    early_count: u64,
}

impl Slicer {
    pub fn new(window: Window, shift_ns: u64, grid: Grid, gauges: Thinning) -> Self {
        let [regions, samples, work] = [grid; 3].map(Tally::new);
        let (launched, lane, launches, early) = Default::default();
        let (next_node, early_count) = (NO_NODE, 0);
        Self {
            window,
            shift_ns,
            regions,
            samples,
            work,
            launched,
            gauges,
            next_node,
            lane,
            launches,
            early,
            early_count,
        }
    }

    /// Adds the work whose launch has not come.
    pub fn finish(&mut self) {
        std::mem::take(&mut self.early).into_values().for_each(|(work, time)| self.add_work(work, time));
    }

    #[inline]
    pub fn time(&self, ns: u64) -> u64 {
        (ns.wrapping_add(self.shift_ns) as i64).max(0) as u64
    }

    /// Gives the time since the thread's last event to its innermost region.
    #[inline]
    fn advance(&mut self, ns: u64) -> u64 {
        let ns = self.time(ns).max(self.lane.last_ns);
        if let Some(open) = self.lane.open.last().filter(|it| it.node != NO_NODE) {
            self.regions.spend(open.node, self.lane.last_ns..ns);
        }
        self.lane.last_ns = ns;
        ns
    }

    fn add_work(&mut self, work: Launched, time: Range<u64>) {
        let next = self.launched.len() as u32;
        let slot = *self.launched.entry(work).or_insert(next);
        self.work.count(slot, time.clone());
        self.work.spend(slot, time);
    }
}

impl Timeline for Slicer {
    fn select(&mut self, ring: u32) {
        self.lane.select(ring, Lane::default);
    }

    fn thread_end(&mut self) {
        *self.lane = Lane::default();
    }

    #[inline]
    fn enter(&mut self, node: u32) {
        self.next_node = node;
    }

    #[inline]
    fn begin(&mut self, event: Event<'_>) {
        let is_for_caller =
            matches!(attachment::decode(event.attachments).next(), Some((_, Value::Context(_))));
        let (begin_ns, has_node) = (self.advance(event.ns), self.next_node != NO_NODE);
        let node =
            if has_node { self.next_node } else { self.lane.open.last().map_or(NO_NODE, |it| it.node) };
        self.lane.open.push(Open { node, begin_ns, is_call: has_node && !is_for_caller });
    }

    #[inline]
    fn end(&mut self, event: Event<'_>, _: Ending) {
        let end_ns = self.advance(event.ns);
        let is_resumed = attachment::decode(event.attachments).any(|it| matches!(it.1, Value::Resumed));
        if let Some(open) = self.lane.open.pop().filter(|it| it.is_call && !is_resumed) {
            self.regions.count(open.node, open.begin_ns..end_ns);
        }
    }

    fn counter(&mut self, event: Event<'_>, value: f64) {
        if self.clip(event.ns, event.ns).is_some() {
            self.gauges.add(event.name, (self.time(event.ns), value));
        }
    }

    fn launch(&mut self, id: u64, node: u32) {
        while let Some(key) = self.early.range((id, 0)..=(id, u64::MAX)).next().map(|it| *it.0)
            && let Some((work, time)) = self.early.remove(&key)
        {
            self.add_work(Launched { from: node, ..work }, time);
        }
        self.launches.insert(id, node);
        (self.launches.len() > MOST_LAUNCHES).then(|| self.launches.pop_first());
    }

    fn stretch(&mut self, Stretch { event, end_ns, track, launch, .. }: Stretch<'_>) {
        let Some(id) = launch else { return };
        let work = Launched { from: NO_NODE, kernel: event.names.label(event.name), queue: track };
        let time = self.time(event.ns)..self.time(end_ns);
        if let Some(&from) = self.launches.get(&id) {
            return self.add_work(Launched { from, ..work }, time);
        }
        self.early_count += 1;
        self.early.insert((id, self.early_count), (work, time));
        if self.early.len() > MOST_LAUNCHES
            && let Some((_, (work, time))) = self.early.pop_first()
        {
            self.add_work(work, time);
        }
    }

    fn enter_sample(&mut self, node: u32) {
        self.next_node = node;
    }

    fn sample(&mut self, sample: &Sample, _: &[u64], _: &Names) {
        if self.next_node != NO_NODE {
            self.samples.sample(self.next_node, self.time(sample.ns), sample.wall_ns);
        }
    }

    fn wants_slow_calls(&self) -> bool {
        false
    }

    #[inline(always)]
    fn clip(&self, begin_ns: u64, end_ns: u64) -> Option<u64> {
        self.window.clip(begin_ns, end_ns)
    }
}
