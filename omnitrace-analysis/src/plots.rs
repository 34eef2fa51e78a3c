//! The counters of a process over time, thinned to what a plot can show.

use std::collections::BTreeMap;

use omnitrace_journal::replay::{Event, Timeline};
use omnitrace_report::Report;

use crate::filter::{Filter, Window};
use crate::run::{Process, Run};

const POINTS: usize = 512;

/// One counter over time.
pub struct Plot {
    /// The counter's name.
    pub name: Box<str>,
    /// Its unit, or nothing.
    pub unit: String,
    /// Nanoseconds from the process's start, in order, each with a value.
    pub points: Vec<(u64, f64)>,
}

/// Does what [`Filter::read`] does, and also plots each counter.
pub fn read(filter: &Filter, run: &Run, process: &Process) -> (Report, Vec<Plot>) {
    let mut timeline = Plots(filter.window(run, process), BTreeMap::new());
    let replay = process.journal.replay(&mut timeline);
    let plot = |(label, Series { mut points, .. })| {
        let name = replay.names.get(label);
        points.sort_by_key(|point| point.0);
        points.iter_mut().for_each(|point| point.0 = point.0.saturating_sub(process.header().start_ns));
        let unit = name.quantity.as_ref().map(|it| it.unit.clone()).unwrap_or_default();
        Plot { name: name.text.clone(), unit, points }
    };
    let plots = timeline.1.into_iter().map(plot).collect();
    (process.report(replay), plots)
}

#[derive(Default)]
struct Series {
    /// Times and values, not always in order.
    points: Vec<(u64, f64)>,
    seen: u64,
    /// One value in two to this power is kept.
    halvings: u32,
}

/// By the label of the counter's name.
struct Plots(Window, BTreeMap<u32, Series>);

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
