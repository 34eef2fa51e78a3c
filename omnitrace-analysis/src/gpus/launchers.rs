//! The time of each kernel and copy, by the innermost region of the program's that launched it.

use std::collections::BTreeMap;

use omnitrace_journal::format::attachment::{self, Value};
use omnitrace_journal::replay::{Ending, Event, Names, Stretch, Timeline};
use rustc_hash::FxHashMap;

use crate::sum::Sum;

/// So many launches are remembered, and so much work that has come before its launch.
const MOST: usize = 1 << 18;
/// The categories of the runtimes' own calls.
pub const CALLS: [&str; 4] = ["cuda_api", "rocm_hip", "rocm_hsa", "pthread"];

#[derive(Default)]
pub struct Launchers {
    ring: u32,
    /// For each open region of each ring, the innermost that is the program's.
    stacks: FxHashMap<u32, Vec<Option<u32>>>,
    regions: BTreeMap<u64, Option<u32>>,
    /// The name and the time of work, by its launch and its begin.
    early: BTreeMap<(u64, u64), (u32, u64)>,
    sums: FxHashMap<(u32, Option<u32>), Sum>,
}

impl Launchers {
    /// The name of some work, the region that has launched it if there was one, and how much of it that is.
    pub fn finish(mut self, names: &Names) -> impl Iterator<Item = (&str, Option<&str>, Sum)> {
        self.early.into_values().for_each(|(name, ns)| self.sums.entry((name, None)).or_default().add(ns));
        let text = |id| &*names.get(id).text;
        self.sums.into_iter().map(move |((name, region), sum)| (text(name), region.map(text), sum))
    }
}

impl Timeline for Launchers {
    fn select(&mut self, ring: u32) {
        self.ring = ring;
    }

    fn begin(&mut self, event: Event<'_>) {
        let stack = self.stacks.entry(self.ring).or_default();
        let is_call = CALLS.contains(&&*event.names.get(event.names.get(event.name).category).text);
        let region = if is_call { stack.last().copied().flatten() } else { Some(event.name) };
        stack.push(region);
        for (_, value) in attachment::decode(event.attachments).filter(|_| is_call) {
            let Value::Flow(id) = value else { continue };
            while let Some((&key, &(name, ns))) = self.early.range((id, 0)..=(id, u64::MAX)).next() {
                self.early.remove(&key);
                self.sums.entry((name, region)).or_default().add(ns);
            }
            self.regions.insert(id, region);
            (self.regions.len() > MOST).then(|| self.regions.pop_first());
        }
    }

    fn end(&mut self, _: Event<'_>, _: Ending) {
        self.stacks.entry(self.ring).or_default().pop();
    }

    fn stretch(&mut self, Stretch { event, end_ns, launch, .. }: Stretch<'_>) {
        let (Some(id), ns) = (launch, end_ns.saturating_sub(event.ns)) else { return };
        let unknown = match self.regions.get(&id) {
            Some(&region) => return self.sums.entry((event.name, region)).or_default().add(ns),
            None => self.early.insert((id, event.ns), (event.name, ns)),
        };
        let oldest = (self.early.len() > MOST).then(|| self.early.pop_first()).flatten();
        for (name, ns) in unknown.into_iter().chain(oldest.map(|it| it.1)) {
            self.sums.entry((name, None)).or_default().add(ns);
        }
    }

    fn wants_slow_calls(&self) -> bool {
        false
    }
}
