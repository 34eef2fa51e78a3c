//! Stack samples as a flame chart: on a track for each thread, a slice for as long as a function stays on the stack.

use omnitrace_journal::format::record::Sample;
use omnitrace_journal::replay::Names;

use super::direct::{SLICE_BEGIN, SLICE_END};
use super::{Perfetto, Track};

/// One thread's chart.
pub struct Chart {
    track: u64,
    open: Vec<String>,
    last_ns: u64,
}

impl Perfetto<'_> {
    pub(super) fn chart(&mut self, sample: &Sample, frames: &[u64], names: &Names) {
        let mut chart = self.charts.remove(&sample.thread).unwrap_or_else(|| {
            let name = format!("Thread {} (S) {}", sample.thread, sample.tid);
            Chart {
                track: self.add_track(Track::Samples(sample.thread), &name, None),
                open: Vec::new(),
                last_ns: 0,
            }
        });
        let stack = Vec::from_iter(frames.iter().flat_map(|&frame| self.symbols.functions(frame, names)));
        // A thread that has waited for longer than it then ran leaves a gap.
        let has_waited = sample.ns.saturating_sub(chart.last_ns) / 2 > sample.wall_ns;
        let begin_ns = if has_waited { sample.ns.saturating_sub(sample.wall_ns) } else { chart.last_ns };
        let kept =
            if has_waited { 0 } else { chart.open.iter().zip(&stack).take_while(|(a, b)| a == b).count() };
        self.end_slices(&chart, kept);
        stack[kept..]
            .iter()
            .for_each(|name| self.plain(SLICE_BEGIN, chart.track, begin_ns, name, "timer_sampling"));
        (chart.open, chart.last_ns) = (stack, sample.ns.max(begin_ns));
        self.charts.insert(sample.thread, chart);
    }

    pub(super) fn end_charts(&mut self) {
        std::mem::take(&mut self.charts).values().for_each(|chart| self.end_slices(chart, 0));
    }

    fn end_slices(&mut self, chart: &Chart, kept: usize) {
        chart.open[kept..].iter().for_each(|_| self.plain(SLICE_END, chart.track, chart.last_ns, "", ""));
    }
}
