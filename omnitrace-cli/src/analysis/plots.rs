//! The counters of a process over time, thinned to what a plot can show.

use std::collections::BTreeMap;

use omnitrace_journal::replay::{Event, Timeline};

use super::filter::Window;

const POINTS: usize = 512;

#[derive(Default)]
pub struct Series {
    /// Times and values, not always in order.
    pub points: Vec<(u64, f64)>,
    seen: u64,
    /// One value in two to this power is kept.
    halvings: u32,
}

/// By the label of the counter's name.
pub struct Plots(pub Window, pub BTreeMap<u32, Series>);

impl Timeline for Plots {
    fn counter(&mut self, event: Event<'_>, value: f64) {
        if self.clip(event.ns, event.ns).is_none() || !value.is_finite() {
            return;
        }
        let series = self.1.entry(event.name).or_default();
        if series.points.len() == POINTS {
            (series.points, series.halvings) =
                (series.points.iter().copied().step_by(2).collect(), series.halvings + 1);
        }
        series.points.extend((series.seen.trailing_zeros() >= series.halvings).then_some((event.ns, value)));
        series.seen += 1;
    }

    #[inline(always)]
    fn clip(&self, begin_ns: u64, end_ns: u64) -> Option<u64> {
        self.0.clip(begin_ns, end_ns)
    }
}
