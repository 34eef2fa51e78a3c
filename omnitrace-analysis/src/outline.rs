//! What a process's profile and metadata say of it. That holds even where its timeline was cut.

use std::collections::BTreeMap;
use std::ops::Range;

use omnitrace_journal::Status;
use omnitrace_journal::replay::{NO_NODE, Replay, SHARED_THREAD, Scheduling};
use omnitrace_report::Report;

use crate::activity::Sort;
use crate::counted::{self, CountedCalls};
use crate::latencies::Latencies;

/// What is known of a thread apart from its timeline.
#[derive(Default)]
pub struct ThreadOutline {
    /// The kernel's id, or 0.
    pub tid: u32,
    pub name: String,
    pub in_regions_ns: u64,
    /// The part of that outside the calls of the thread library.
    pub marked_ns: u64,
    /// The part that is work.
    pub work_ns: u64,
    /// The part in which MPI is started and ended.
    pub launch_ns: u64,
    pub scheduling: Option<Scheduling>,
}

impl ThreadOutline {
    pub fn cpu_ns(&self) -> u64 {
        self.scheduling.as_ref().map_or(0, |it| it.cpu_ns)
    }
}

/// The same for a process.
pub struct Outline {
    /// From its start to its end.
    pub time: Range<u64>,
    /// What its timeline lacks.
    pub gap: Option<Range<u64>>,
    pub threads: BTreeMap<u32, ThreadOutline>,
    pub has_samples: bool,
    /// Its samples also stand for time off the CPU.
    pub samples_waits: bool,
    /// So much of that may be time in which a thread only lacked a CPU.
    pub sampled_runnable_ns: u64,
    /// Its CPU time, as far as the journal tells.
    pub cpu_ns: u64,
    /// By thread.
    pub counted: BTreeMap<u32, Vec<CountedCalls>>,
    /// A rank has none.
    pub latencies: Latencies,
    /// What its journal lacks.
    pub notes: Vec<String>,
    pub keeps_timeline: bool,
    pub is_running: bool,
    /// The recording breaks off while the main thread waits.
    pub ends_waiting: bool,
}

impl Outline {
    /// Its times are on the journal's clock.
    pub fn of(report: &Report) -> Self {
        let Report { header, replay, settings, .. } = report;
        let innermost = replay.open.iter().find(|it| it.0.number == 0).and_then(|it| it.1.last());
        let threads = threads(replay);
        let scheduled = || threads.values().filter_map(|it| it.scheduling.as_ref());
        let runnable_ns = scheduled().map(|it| it.runnable_ns).max().unwrap_or(0);
        let sampled_cpu_ns = replay.samples.nodes().iter().map(|it| it.cpu_ns).fold(0, u64::saturating_add);
        Self {
            samples_waits: settings.use_sampling && (settings.sampling_waits || settings.sampling_realtime),
            sampled_runnable_ns: if settings.sampling_realtime { runnable_ns } else { 0 },
            cpu_ns: scheduled().map(|it| it.cpu_ns).fold(0, u64::saturating_add).max(sampled_cpu_ns),
            time: header.start_ns..replay.end_ns.max(header.start_ns),
            gap: replay.gap.map(|(from_ns, to_ns)| from_ns.max(header.start_ns)..to_ns),
            threads,
            has_samples: !replay.samples.nodes().is_empty(),
            counted: counted::by_thread(replay),
            latencies: if header.rank.is_none() { Latencies::of(replay) } else { Latencies::default() },
            notes: report.notes(),
            keeps_timeline: settings.writes_trace(),
            is_running: replay.status == Status::Running,
            ends_waiting: replay.status != Status::Finished
                && innermost.is_some_and(|&name| !Sort::of_region(name, &replay.names).is_work()),
        }
    }

    /// There is none for the threads that share a profile.
    pub fn thread(&self, number: u32) -> Option<&ThreadOutline> {
        self.threads.get(&number)
    }

    /// Its time without the start and the end of MPI.
    pub fn runtime_ns(&self) -> u64 {
        (self.time.end - self.time.start).saturating_sub(self.threads[&0].launch_ns)
    }

    /// The time at work of its busiest thread. Only of the main one is it known how long it lived outside regions.
    pub fn useful_ns(&self) -> u64 {
        let main = &self.threads[&0];
        let main_ns = (self.time.end - self.time.start).saturating_sub(main.in_regions_ns - main.work_ns);
        self.threads.values().map(|it| it.work_ns).fold(main_ns, u64::max)
    }
}

fn threads(replay: &Replay) -> BTreeMap<u32, ThreadOutline> {
    let (mut threads, names) = (BTreeMap::from([(0, ThreadOutline::default())]), &replay.names);
    for (&number, thread) in replay.threads.range(..SHARED_THREAD) {
        let (tid, name) = (thread.tid, thread.name.clone());
        let scheduling = replay.scheduling_of(number).cloned();
        threads.insert(number, ThreadOutline { tid, name, scheduling, ..ThreadOutline::default() });
    }
    let mut owners = Vec::<u32>::new();
    for node in replay.tree.nodes() {
        let owner = owners.get(node.parent as usize).copied().unwrap_or(node.label);
        owners.push(owner);
        if let Some(thread) = threads.get_mut(&owner).filter(|_| node.parent != NO_NODE) {
            let (ns, sort) =
                (node.exclusive.values(node.slices).sum as u64, Sort::of_region(node.label, names));
            for (sum, counts) in [
                (&mut thread.in_regions_ns, true),
                (&mut thread.marked_ns, &*names.get(names.get(node.label).category).text != "pthread"),
                (&mut thread.work_ns, sort.is_work()),
                (&mut thread.launch_ns, sort == Sort::Launch),
            ] {
                *sum = sum.saturating_add(if counts { ns } else { 0 });
            }
        }
    }
    threads
}
