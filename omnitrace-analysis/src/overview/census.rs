//! The first replay of a run: who took part, for how long, and which paths there are.

use std::collections::BTreeMap;

use omnitrace_report::{Escaped, Profile, Report, SampleRows};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::gauges::Choice;
use super::paths::Paths;
use crate::filter::Filter;
use crate::merged::Merged;
use crate::run::{Process, Run};
use crate::{Error, parallel};

/// One process. Its times are from the run's start.
#[derive(Serialize)]
pub struct Member {
    pub label: String,
    program: String,
    pub rank: Option<u32>,
    pid: u32,
    host: String,
    start_ns: u64,
    pub end_ns: u64,
    thread_count: u64,
    /// What its timeline lacks.
    gap: Option<[u64; 2]>,
    /// The name of each thread that the filter wants, by its number.
    pub threads: BTreeMap<u32, String>,
}

pub struct Census {
    pub members: Vec<Member>,
    pub regions: Paths,
    /// With a path for each line.
    pub samples: Paths,
    /// The regions by name, and where each stands in the source.
    pub flat: Merged,
    pub places: FxHashMap<Box<str>, String>,
    pub gauges: Choice,
    /// The most regions that one process has.
    pub most_regions: u64,
}

impl Census {
    /// `progress` is called for each process.
    pub fn of(run: &Run, filter: &Filter, progress: &mut impl FnMut()) -> Result<Self, Error> {
        let regions = Filter { sampled: false, ..filter.clone() };
        let mut samples = Filter { sampled: true, sample_rows: SampleRows::FunctionLines, ..filter.clone() };
        if !filter.categories.is_empty() {
            // A sample is of no category.
            samples.threads = "none".parse().ok();
        }
        let mut census = Self {
            members: Vec::new(),
            regions: Paths::new(regions.clone()),
            samples: Paths::new(samples.clone()),
            flat: Merged::new(&regions, true),
            places: FxHashMap::default(),
            gauges: Choice::default(),
            most_regions: 0,
        };
        let read = |at: usize| {
            let report = filter.read(run, &run.processes[at]);
            Ok(([&regions, &samples].map(|it| it.profile(&report)), report))
        };
        parallel::each(run.processes.len(), read, |at, (profiles, report)| {
            census.add(run, &run.processes[at], &report, &profiles);
            progress();
        })?;
        Ok(census)
    }

    fn add(&mut self, run: &Run, process: &Process, report: &Report, [regions, samples]: &[Profile; 2]) {
        let Report { header, replay, .. } = report;
        self.regions.add(process.label(), report, regions);
        self.samples.add(process.label(), report, samples);
        self.flat.add(process.label(), report, regions);
        if self.regions.filter.is_cut(run, process, report) {
            self.regions.merged.note("a window leaves out whatever the timeline has not kept".into(), None);
        }
        for row in &regions.rows {
            let origin = replay.names.get(row.label).origin.as_ref().filter(|it| !it.file.is_empty());
            if let Some(it) = origin.filter(|_| !self.places.contains_key(regions.name(row))) {
                self.places
                    .insert(regions.name(row).into(), format!("{}:{}", Escaped(&it.file).cut(200), it.line));
            }
        }
        self.gauges.add(replay);
        let slices = replay.tree.nodes().iter().fold(0, |sum, it| it.slices.saturating_add(sum));
        self.most_regions = self.most_regions.max(slices);

        let numbers = regions.rows.iter().chain(&samples.rows).filter_map(|row| row.thread);
        let mut threads = BTreeMap::new();
        for number in numbers.chain(self.regions.filter.wants_thread(0).then_some(0)) {
            let name = || replay.threads.get(&number).map(|it| Escaped(&it.name).cut(60)).unwrap_or_default();
            threads.entry(number).or_insert_with(name);
        }
        let since =
            |ns: u64| ns.max(header.start_ns).wrapping_add(process.shift_ns).saturating_sub(run.start_ns);
        self.members.push(Member {
            label: process.label(),
            program: Escaped(header.program()).cut(60),
            rank: header.rank,
            pid: header.pid,
            host: Escaped(&header.host).cut(60),
            start_ns: since(header.start_ns),
            end_ns: since(replay.end_ns),
            thread_count: report.thread_count(),
            gap: replay.gap.map(|(from_ns, to_ns)| [from_ns, to_ns].map(since)),
            threads,
        });
    }
}
