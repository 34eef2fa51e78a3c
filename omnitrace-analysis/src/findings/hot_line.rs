//! The line to look at first, where the run has stack samples and the program has lines.

use std::collections::BTreeMap;
use std::ops::Range;

use omnitrace_journal::replay::Timeline;
use omnitrace_report::{Escaped, Stacks};

use super::finding::Culprit;
use crate::timelines::Timelines;

/// Time that is spread more thinly has no hot line.
const HOT: f64 = 0.1;

/// Replays each process that it is asked about once.
pub struct HotLines<'a> {
    timelines: &'a Timelines<'a>,
    /// Samples at other times are left out.
    time: Range<u64>,
    stacks: BTreeMap<u32, Stacks>,
}

/// Wants what a process has recorded in a time of the stream's clock.
struct During<'a>(&'a Timelines<'a>, u32, &'a Range<u64>);

impl Timeline for During<'_> {
    fn clip(&self, begin_ns: u64, end_ns: u64) -> Option<u64> {
        self.2.contains(&self.0.time_of(self.1, begin_ns)).then(|| end_ns.saturating_sub(begin_ns))
    }

    fn wants_slow_calls(&self) -> bool {
        false
    }
}

impl<'a> HotLines<'a> {
    pub fn new(timelines: &'a Timelines<'a>, time: Range<u64>) -> Self {
        Self { timelines, time, stacks: BTreeMap::new() }
    }

    /// A line of evidence on the culprit's time in a region or a function.
    pub fn within(&mut self, region: &str, culprit: Culprit) -> Option<String> {
        let timelines = self.timelines;
        let is_meant = |it: &u32| culprit.rank.is_none_or(|rank| timelines.rank(*it) == Some(rank));
        let at = timelines
            .members
            .iter()
            .copied()
            .filter(is_meant)
            .find(|&it| timelines.outlines[it as usize].has_samples)?;
        let process = &timelines.run.processes[at as usize];
        let stacks = self.stacks.entry(at).or_insert_with(|| {
            process.report(process.journal.replay(&mut During(timelines, at, &self.time))).stacks
        });
        let hot = stacks.hot_line(region, culprit.thread).filter(|it| it.share >= HOT)?;
        let file = hot.function.file.rsplit('/').next().unwrap_or_default();
        Some(format!(
            "the hottest line is {}:{} in `{}`, with {:.0}% of the samples there",
            Escaped(file),
            hot.function.line,
            Escaped(&hot.function.name).cut(100),
            100.0 * hot.share
        ))
    }
}
