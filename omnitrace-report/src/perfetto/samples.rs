//! Stack samples as a flame chart: on a track for each thread, a slice for as long as a function stays on the stack.

use omnitrace_journal::format::function::Function;
use omnitrace_journal::format::record::Sample;

use crate::symbols::FunctionId;

/// One thread's chart.
pub struct Chart {
    pub track: u64,
    open: Vec<FunctionId>,
    last_ns: u64,
}

/// What changes on a chart: some slices end, and then others begin.
pub struct Change<'a> {
    pub ended: usize,
    pub end_ns: u64,
    pub begun: &'a [FunctionId],
    pub begin_ns: u64,
}

impl Chart {
    pub fn new(track: u64) -> Self {
        Self { track, open: Vec::new(), last_ns: 0 }
    }

    /// Goes on to the next sample, whose functions are `stack`.
    pub fn advance(&mut self, sample: &Sample, stack: Vec<FunctionId>, all: &[Function]) -> Change<'_> {
        // A thread that has waited for longer than it then ran leaves a gap.
        let has_waited = sample.ns.saturating_sub(self.last_ns) / 2 > sample.wall_ns;
        let begin_ns = if has_waited { sample.ns.saturating_sub(sample.wall_ns) } else { self.last_ns };
        let is_same = |(a, b): &(&FunctionId, &FunctionId)| all[**a as usize].name == all[**b as usize].name;
        let kept = if has_waited { 0 } else { self.open.iter().zip(&stack).take_while(is_same).count() };
        let (ended, end_ns) = (self.open.len() - kept, self.last_ns);
        (self.open, self.last_ns) = (stack, sample.ns.max(begin_ns));
        Change { ended, end_ns, begun: &self.open[kept..], begin_ns }
    }

    /// What ends the chart.
    pub fn end(&self) -> Change<'_> {
        Change { ended: self.open.len(), end_ns: self.last_ns, begun: &[], begin_ns: self.last_ns }
    }
}
