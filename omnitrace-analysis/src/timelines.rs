//! A run's stream, with what else the first replay of its journals has told.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::outline::Outline;
use crate::stream::{Kind, Stream};
use crate::{Error, Process, Run, main_process};

/// What the critical path and the findings are made from.
pub struct Timelines<'a> {
    /// Whose they are.
    pub run: &'a Run,
    /// Their events.
    pub stream: Stream,
    /// From the first start to the last end of the job's processes.
    pub time: Range<u64>,
    /// The processes that make up the job: its ranks or, if it has none, the one that stands for the run.
    pub members: Vec<u32>,
    /// A time that holds all that some member's timeline lacks.
    pub(crate) blind: Range<u64>,
    /// By process, on the stream's clock.
    pub(crate) outlines: Vec<Outline>,
    /// By process.
    ranks: Vec<Option<u32>>,
}

impl<'a> Timelines<'a> {
    /// Replays a run, with the events that `keep` wants. `progress` is called for each process.
    pub fn read(run: &'a Run, keep: fn(&Kind) -> bool, mut progress: impl FnMut()) -> Result<Self, Error> {
        let (mut outlines, members) = (Vec::new(), Vec::new());
        let outline = |process: &Process, replay| Outline::of(&process.report(replay));
        let stream = Stream::build(run, keep, None, outline, |it| (outlines.push(it), progress()).0)?;
        let ranks = ranks(run, &stream);
        let timelines = Self { run, stream, time: 0..0, members, blind: 0..0, outlines: Vec::new(), ranks };
        for (process, outline) in (0..).zip(&mut outlines) {
            for time in outline.gap.iter_mut().chain([&mut outline.time]) {
                let [start, end] = [time.start, time.end].map(|ns| timelines.time_of(process, ns));
                *time = start..end.max(start);
            }
        }

        let all = 0..outlines.len() as u32;
        // A rank's children, and the script that started it, have its number too.
        let communicates = |process: u32| {
            timelines.stream.uses_mpi[process as usize]
                || timelines.stream.device_ranks[process as usize].is_some()
        };
        let taken =
            BTreeSet::from_iter(all.clone().filter(|&it| communicates(it)).map(|it| timelines.rank(it)));
        let is_member = |&it: &u32| {
            timelines.rank(it).is_some() && (communicates(it) || !taken.contains(&timelines.rank(it)))
        };
        let mut members = Vec::from_iter(all.filter(is_member));
        if members.is_empty() {
            members.extend(main_process::choose(&outlines));
        }
        let around = |a: Range<u64>, b: Range<u64>| a.start.min(b.start)..a.end.max(b.end);
        let of_members = || members.iter().map(|&it| &outlines[it as usize]);
        let time = of_members().map(|it| it.time.clone()).reduce(around).unwrap_or(0..0);
        let blind = of_members().filter_map(|it| it.gap.clone()).reduce(around).unwrap_or(0..0);
        Ok(Self { time, members, blind, outlines, ..timelines })
    }

    /// The length of [`Self::time`].
    pub fn elapsed_ns(&self) -> u64 {
        self.time.end - self.time.start
    }

    /// Whether all of the members' timelines was kept.
    pub fn is_whole(&self) -> bool {
        self.blind.is_empty()
    }

    /// A process's rank.
    pub fn rank(&self, process: u32) -> Option<u32> {
        self.ranks[process as usize]
    }

    /// A rank that the job had, and whose journal is not there.
    pub(crate) fn absent_rank(&self) -> Option<u32> {
        let ranks = BTreeSet::from_iter(self.members.iter().filter_map(|&it| self.rank(it)));
        let skipped = (0..).zip(&ranks).find(|(wanted, rank)| wanted != *rank).map(|it| it.0);
        skipped.or(self.stream.matching.missing_ranks.first().copied())
    }

    /// Takes a time of a process's journal to the stream's clock.
    #[inline]
    pub(crate) fn time_of(&self, process: u32, ns: u64) -> u64 {
        let process = process as usize;
        self.stream.corrections[process].apply(ns.wrapping_add(self.run.processes[process].shift_ns))
    }
}

/// The launcher's ranks. Where those do not tell the members of a collective library apart, as under `torchrun`, the library's.
fn ranks(run: &Run, stream: &Stream) -> Vec<Option<u32>> {
    let launched = Vec::from_iter(run.processes.iter().map(|it| it.header().rank));
    let members = || launched.iter().zip(&stream.device_ranks).filter(|it| it.1.is_some());
    let distinct = BTreeSet::from_iter(members().filter_map(|it| *it.0)).len();
    if members().count() < 2 || distinct == members().count() {
        launched
    } else {
        stream.device_ranks.clone()
    }
}
