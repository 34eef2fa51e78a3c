//! The efficiencies of the POP model, and each rank's and thread's load net of waiting.

mod team;

use omnitrace_report::Report;
pub(crate) use team::{Team, Worker};

use crate::critical_path::Times;
use crate::outline::Outline;

/// How well a run uses its ranks and threads. The ratios are at most 1.
pub struct Efficiency {
    /// The time that they refer to: the run without MPI's start and end, and without what the timeline lacks.
    pub runtime_ns: f64,
    /// The mean worker's useful time over the busiest one's.
    pub load_balance: f64,
    /// The busiest worker's useful time over the runtime.
    pub communication: f64,
    /// The product of the two.
    pub parallel: f64,
    /// For each process the mean of its workers, the busiest first. Empty if there is only one.
    pub ranks: Vec<Load>,
    /// For each worker, the busiest first. Empty if no process has several.
    pub threads: Vec<Load>,
}

/// The useful time of a rank or a thread: all but its time in MPI and in waits.
pub struct Load {
    /// Its place in the run.
    pub process: usize,
    /// One thread, or several that took turns. Empty for a rank.
    pub threads: Vec<u32>,
    /// That time.
    pub useful_ns: f64,
}

/// Gathers what the profiles of a run's processes say of their loads. That needs no timeline, and tells no threads apart.
#[derive(Default)]
pub struct Profiles {
    loads: Vec<Load>,
    runtime_ns: u64,
}

impl Profiles {
    /// Adds the run's next process.
    pub fn add(&mut self, report: &Report) {
        self.add_outline(self.loads.len(), &Outline::of(report));
    }

    pub(crate) fn add_outline(&mut self, process: usize, outline: &Outline) {
        self.loads.push(Load { process, threads: Vec::new(), useful_ns: outline.useful_ns() as f64 });
        self.runtime_ns = self.runtime_ns.max(outline.runtime_ns());
    }

    /// There is none for one process.
    pub fn efficiency(self) -> Option<Efficiency> {
        Efficiency::new(self.runtime_ns as f64, self.loads, Vec::new())
    }
}

impl Efficiency {
    fn new(runtime_ns: f64, mut ranks: Vec<Load>, mut threads: Vec<Load>) -> Option<Self> {
        for loads in [&mut ranks, &mut threads] {
            loads.sort_by(|a, b| b.useful_ns.total_cmp(&a.useful_ns));
        }
        if threads.len() == ranks.len() {
            threads.clear();
        }
        if ranks.len() < 2 {
            ranks.clear();
        }
        let workers = if threads.is_empty() { &ranks } else { &threads };
        let most_ns = workers.first().filter(|it| it.useful_ns > 0.0 && runtime_ns > 0.0)?.useful_ns;
        let (load_balance, communication) = (mean_ns(workers) / most_ns, (most_ns / runtime_ns).min(1.0));
        let parallel = load_balance * communication;
        Some(Self { runtime_ns, load_balance, communication, parallel, ranks, threads })
    }

    /// There is none for a run with one worker.
    pub(crate) fn of(team: &Team, times: &Times) -> Option<Self> {
        let load = |workers: &[Worker], threads| {
            let useful_ns = workers.iter().map(|it| it.busy_ns).sum::<f64>() / workers.len() as f64;
            Load { process: workers[0].process as usize, threads, useful_ns }
        };
        let numbers =
            |worker: &Worker| worker.threads.iter().map(|&at| times.threads[at].id.thread).collect();
        let ranks = team.by_process().map(|workers| load(workers, Vec::new()));
        let threads = team.workers.chunks(1).map(|worker| load(worker, numbers(&worker[0])));
        Self::new(team.runtime_ns, ranks.collect(), threads.collect())
    }
}

/// The mean of some useful times.
pub fn mean_ns(loads: &[Load]) -> f64 {
    loads.iter().map(|it| it.useful_ns).sum::<f64>() / loads.len().max(1) as f64
}
