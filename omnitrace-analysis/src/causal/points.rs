//! Finds a program's progress points in its timeline.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use omnitrace_journal::format::experiment::Goal;
use omnitrace_journal::orders::MOST_POINTS;
use omnitrace_journal::replay::{Ending, Event, Names, Stretch, Timeline};
use omnitrace_settings::Settings;

/// A point must have been passed so often.
const FEWEST_PASSES: u64 = 3;
/// The categories of what our wrappers record.
const WRAPPED: [&str; 7] = ["pthread", "mpi", "ompt", "cuda_api", "rocm_hip", "rocm_hsa", "collective"];

/// Whether the program itself has marked something of this name.
pub fn is_programs(id: u32, names: &Names) -> bool {
    !WRAPPED.contains(&&*names.get(names.get(id).category).text)
}

/// The passes of one name.
#[derive(Clone, Copy, Default)]
pub struct Passes {
    pub count: u64,
    pub first_ns: u64,
    last_ns: u64,
    /// The fewest regions that were around it. A mark has none.
    depth: Option<usize>,
}

impl Passes {
    pub fn period_ns(&self) -> u64 {
        (self.last_ns - self.first_ns) / (self.count - 1).max(1)
    }
}

/// Counts the passes from some time on.
#[derive(Default)]
pub struct Finder {
    pub from_ns: u64,
    by_label: BTreeMap<u32, Passes>,
    ring: u32,
    depths: BTreeMap<u32, usize>,
}

impl Finder {
    pub fn since(from_ns: u64) -> Self {
        Self { from_ns, ..Self::default() }
    }

    fn pass(&mut self, Event { name, names, .. }: Event<'_>, ns: u64, depth: Option<usize>) {
        if ns >= self.from_ns && is_programs(name, names) {
            let it = self.by_label.entry(names.label(name)).or_insert(Passes {
                first_ns: ns,
                depth,
                ..Passes::default()
            });
            *it = Passes {
                count: it.count + 1,
                first_ns: it.first_ns.min(ns),
                last_ns: it.last_ns.max(ns),
                depth: it.depth.min(depth),
            };
        }
    }

    /// Those that recur: the most frequent marks first, and then the outermost regions.
    pub fn recurring<'a>(&self, names: &'a Names) -> Vec<(&'a str, Passes)> {
        let all = self.by_label.iter().filter(|it| it.1.count >= FEWEST_PASSES);
        let mut all = Vec::from_iter(all.map(|(&label, &it)| (&*names.get(label).text, it)));
        all.sort_by_key(|it| (it.1.depth, Reverse(it.1.count)));
        all
    }
}

/// The goal, its passes, and all points to watch. A region is the goal unasked only if one `may_guess`.
pub fn choose(
    recurring: &[(&str, Passes)],
    settings: &Settings,
    may_guess: bool,
) -> Option<(Goal, Passes, Vec<String>)> {
    let is_latency = !settings.causal_latency.is_empty();
    let asked = if is_latency { &settings.causal_latency } else { &settings.causal_progress };
    let is_meant = |(name, passes): &&(&str, Passes)| match asked.is_empty() {
        true => passes.depth.is_none() || may_guess,
        false => name == asked && (!is_latency || passes.depth.is_some()),
    };
    let &(point, passes) = recurring.iter().find(is_meant)?;
    let others = recurring.iter().map(|it| it.0).filter(|&it| it != point);
    let points = [point].into_iter().chain(others).take(MOST_POINTS).map(Into::into).collect();
    Some((Goal { point: point.into(), is_latency }, passes, points))
}

impl Timeline for Finder {
    fn select(&mut self, ring: u32) {
        self.ring = ring;
    }

    fn begin(&mut self, _: Event<'_>) {
        *self.depths.entry(self.ring).or_default() += 1;
    }

    fn end(&mut self, event: Event<'_>, ending: Ending) {
        let depth = self.depths.entry(self.ring).or_default();
        *depth = depth.saturating_sub(1);
        let depth = *depth;
        (ending == Ending::Complete).then(|| self.pass(event, event.ns, Some(depth)));
    }

    fn mark(&mut self, event: Event<'_>) {
        event.title().is_none().then(|| self.pass(event, event.ns, None));
    }

    fn stretch(&mut self, stretch: Stretch<'_>) {
        if stretch.span.is_some() && stretch.ending == Ending::Complete {
            self.pass(stretch.event, stretch.end_ns, Some(0));
        }
    }

    fn wants_slow_calls(&self) -> bool {
        false
    }
}
