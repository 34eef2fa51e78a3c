//! A part of a run: a time window, and some ranks, threads, categories and names.

use std::time::Duration;

use omnitrace_journal::replay::{Names, NoTimeline, Timeline};
use omnitrace_report::{Part, Profile, Report, Row, SampleRows, View};
use omnitrace_settings::Ranges;
use regex_lite::Regex;

use crate::Error;
use crate::run::{Process, Run};

/// A part of a run. The default is all of it.
#[derive(Clone, Default)]
pub struct Filter {
    /// Only from this long after the run's start.
    pub from_ns: Option<u64>,
    /// Only up to then.
    pub to_ns: Option<u64>,
    /// Only these ranks. A process without one counts as rank 0.
    pub ranks: Option<Ranges>,
    /// Only the threads with these numbers.
    pub threads: Option<Ranges>,
    /// Only regions of these categories, unless there are none.
    pub categories: Vec<String>,
    /// Only regions whose names match.
    pub name: Option<Regex>,
    /// The stack samples stand in for the regions.
    pub sampled: bool,
    /// What their rows stand for then.
    pub sample_rows: SampleRows,
}

impl Filter {
    /// Drops the processes that are not wanted.
    pub fn narrow(&self, run: &mut Run) -> Result<(), Error> {
        run.processes.retain(|it| {
            self.ranks.as_ref().is_none_or(|ranks| ranks.contains(it.header().rank.unwrap_or(0) as usize))
        });
        if run.processes.is_empty() { Err(Error::NoSuchRank) } else { Ok(()) }
    }

    /// Starts the window this long before the run's last event. Finding that takes a replay.
    pub fn keep_last(&mut self, run: &Run, time: Duration) {
        let end = |it: &Process| it.journal.replay(&mut NoTimeline).end_ns.wrapping_add(it.shift_ns);
        let elapsed_ns = run.processes.iter().map(end).max().unwrap_or(0).saturating_sub(run.start_ns);
        self.from_ns = Some(elapsed_ns.saturating_sub(time.as_nanos().try_into().unwrap_or(u64::MAX)))
            .filter(|&ns| ns > 0);
    }

    /// Whether the window reaches into what a process's timeline has not kept.
    pub fn is_cut(&self, run: &Run, process: &Process, report: &Report) -> bool {
        let window = self.has_window().then(|| self.window(run, process));
        window.zip(report.replay.gap).is_some_and(|(window, gap)| window.clip(gap.0, gap.1).is_some())
    }

    /// Whether it leaves out some of the run's time.
    pub fn has_window(&self) -> bool {
        self.from_ns.is_some() || self.to_ns.is_some()
    }

    /// Whether it leaves out anything but whole processes.
    pub fn is_excerpt(&self) -> bool {
        self.has_window() || self.threads.is_some() || self.name.is_some() || !self.categories.is_empty()
    }

    /// Why figures in the wanted part of a process's profile are short of what it did.
    pub(crate) fn losses(&self, run: &Run, process: &Process, report: &Report) -> Vec<String> {
        let unwanted = if self.sampled { Part::Regions } else { Part::Samples };
        let losses = report.losses().into_iter().filter(|loss| loss.part != unwanted).map(|loss| loss.text);
        let is_cut = self.is_cut(run, process, report);
        losses
            .chain(is_cut.then(|| "the window reaches into what the timeline has not kept".into()))
            .collect()
    }

    /// Replays a process within the window.
    pub fn read(&self, run: &Run, process: &Process) -> Report {
        process.report(process.journal.replay(&mut self.window(run, process)))
    }

    /// The window on a process's own clock.
    pub(crate) fn window(&self, run: &Run, process: &Process) -> Window {
        let own = |ns: u64| {
            u64::try_from(i128::from(run.start_ns) + i128::from(ns) - i128::from(process.shift_ns as i64))
                .unwrap_or(0)
        };
        Window(self.from_ns.map_or(0, own), self.to_ns.map_or(u64::MAX, own))
    }

    pub(crate) fn wants_thread(&self, number: u32) -> bool {
        self.threads.as_ref().is_none_or(|threads| threads.contains(number as usize))
    }

    pub(crate) fn wants(&self, id: u32, names: &Names) -> bool {
        self.wants_text(&names.get(id).text, id, names)
    }

    /// The same for an event whose text is not its name's.
    pub(crate) fn wants_text(&self, text: &str, id: u32, names: &Names) -> bool {
        let category = &names.get(names.get(id).category).text;
        self.name.as_ref().is_none_or(|pattern| pattern.is_match(text))
            && (self.categories.is_empty()
                || self.categories.iter().any(|it| it.eq_ignore_ascii_case(category)))
    }

    /// The wanted part of a process's tree.
    pub fn profile(&self, report: &Report) -> Profile {
        let profile = match self.sampled {
            true => report.stacks.profile(&self.sample_rows),
            false => Profile::new(&report.replay, View { latencies: true, ..View::default() }),
        };
        // Outside the window a row has neither calls nor time.
        let wanted = |row: &Row| match &self.name {
            _ if !self.wants_thread(row.thread.unwrap_or(0)) => false,
            pattern if self.sampled => pattern.as_ref().is_none_or(|it| it.is_match(profile.name(row))),
            _ => row.inclusive.count > 0 && self.wants(row.label, &report.replay.names),
        };
        let mut profile = profile.filtered(wanted);
        let has_all = !self.is_excerpt()
            && !matches!(self.sample_rows, SampleRows::CallersOf(_) | SampleRows::LinesOf(_));
        if let Some(ns) = report.unsampled_ns().filter(|_| self.sampled && has_all) {
            profile.add_row("(not sampled)", ns);
        }
        profile
    }
}

/// A timeline that only cuts the profile down to these times.
#[derive(Clone, Copy)]
pub struct Window(pub u64, pub u64);

impl Timeline for Window {
    fn wants_slow_calls(&self) -> bool {
        false
    }

    #[inline(always)]
    fn clip(&self, begin_ns: u64, end_ns: u64) -> Option<u64> {
        end_ns.min(self.1).checked_sub(begin_ns.max(self.0))
    }
}
