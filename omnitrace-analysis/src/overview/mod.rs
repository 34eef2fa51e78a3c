//! A run in a bounded size, from which a page can add up the figures of any threads over any range of time.
//!
//! It takes two replays. The `census` finds the length of the run and its `paths`, of which the longest are chosen.
//! In the second, the `slicer` shares out each thread's time among `intervals`, which makes the process's `portion`.
//! The `assembly` puts those together. Figures for the whole time come from the profiles, so no cut of the timeline
//! changes them.

mod assembly;
mod census;
mod functions;
mod gauges;
mod intervals;
mod path;
mod paths;
mod portion;
mod slicer;
mod tree;

use omnitrace_report::duration;
use serde::Serialize;
pub use tree::Tree;

use self::assembly::Assembly;
use self::census::{Census, Member};
use self::functions::Function;
use self::intervals::Grid;
use self::path::Path;
use self::portion::Portion;
use self::slicer::Slicer;
use crate::merged::Order;
use crate::{Error, Filter, Run, Timelines, parallel};

/// So many threads are told apart, or one of each process.
const MOST_THREADS: usize = 4096;
/// Laying out the critical path in time takes a sort of all the regions on it.
const MOST_REGIONS_ON_PATH: u64 = 10_000_000;

/// The trees of a run's regions, samples and GPU work, with its gauges. It serializes to what the page's script reads.
#[derive(Serialize)]
pub struct Overview {
    processes: Vec<Member>,
    #[serde(flatten)]
    assembly: Assembly,
    functions: Vec<Function>,
    critical_path: Option<Path>,
    /// What the recording has cost.
    overhead: Vec<String>,
    /// What the recording lacks.
    pub notes: Vec<String>,
    /// What the recording has, and this does not.
    pub left_out: Vec<String>,
    #[serde(skip)]
    most_regions: u64,
}

impl Overview {
    /// With the first `most` paths in this order. `progress` is called twice for each process.
    pub fn of(
        run: &Run,
        filter: &Filter,
        (order, most): (Order, usize),
        mut progress: impl FnMut(),
    ) -> Result<Self, Error> {
        let Census { members, mut regions, mut samples, flat, places, gauges, most_regions } =
            Census::of(run, filter, &mut progress)?;
        let mut left_out = Vec::from_iter(gauges.note());
        let threads: usize = members.iter().map(|it| it.threads.len()).sum();
        let mut last_thread = u32::MAX;
        if threads > MOST_THREADS.max(members.len()) {
            last_thread = (MOST_THREADS / members.len()).saturating_sub(1) as u32;
            left_out
                .push(format!("the threads of each process from number {last_thread} on are shown as one"));
        }
        let tracks = threads.min(MOST_THREADS.max(members.len()));
        let trees = [&mut regions, &mut samples].map(|it| it.choose(order, most, tracks, &mut left_out));

        let end_ns = members.iter().map(|it| it.end_ns).max().unwrap_or(0);
        let finest = Grid::over(filter.from_ns.unwrap_or(0)..end_ns.min(filter.to_ns.unwrap_or(u64::MAX)));
        let portion = |at: usize| {
            let process = &run.processes[at];
            let (window, shift_ns) =
                (filter.window(run, process), process.shift_ns.wrapping_sub(run.start_ns));
            let mut slicer = Slicer::new(window, shift_ns, finest, gauges.of(at, finest));
            let report = process.report(process.journal.replay(&mut slicer));
            Ok(Portion::of(at, &report, slicer, [&regions, &samples]))
        };
        let mut assembly = Assembly::new(finest, trees, last_thread);
        parallel::each(run.processes.len(), portion, |at, portion| {
            assembly.add(at, portion, &regions.merged);
            progress();
        })?;
        if assembly.grid.step_ns > finest.step_ns {
            left_out.push(format!(
                "to keep the page small, time is in steps of {}; a page of fewer ranks or threads has finer ones",
                duration(assembly.grid.step_ns as f64)
            ));
        }
        Ok(Self {
            processes: members,
            assembly,
            functions: functions::of((&flat, &places), run, most, &mut left_out),
            critical_path: None,
            overhead: regions.merged.overhead(),
            notes: regions.merged.warnings(),
            left_out,
            most_regions,
        })
    }

    /// Under `torchrun` only the collective library knows the ranks. This puts them in the labels, as findings have them.
    pub fn add_ranks(&mut self, timelines: &Timelines<'_>) {
        for (at, process) in (0..).zip(&mut self.processes) {
            if let Some(rank) = timelines.rank(at).filter(|&it| Some(it) != process.rank) {
                process.label =
                    format!("rank {rank} (pid {})", timelines.run.processes[at as usize].header().pid);
            }
        }
    }

    /// Adds the critical path, unless it is the run's only track.
    pub fn add_critical_path(&mut self, timelines: &Timelines<'_>) -> Result<(), Error> {
        match self.assembly.tracks.len() {
            0 | 1 => {}
            _ if self.most_regions > MOST_REGIONS_ON_PATH => self.left_out.push(
                "for a run of this length, the critical path is left to `omnitrace critical-path`".into(),
            ),
            _ => self.critical_path = Some(Path::of(timelines, self.assembly.grid)?),
        }
        Ok(())
    }

    /// The tree of the stack samples, with a node for each line.
    pub fn samples(&self) -> &Tree {
        &self.assembly.samples
    }
}
