//! What a report says after its tree: the time in MPI, the traffic, the collectives, the loads, and what to fix first.

use std::io::{self, Write};
use std::path::Path;

use omnitrace_analysis::Run;
use omnitrace_analysis::efficiency::{Efficiency, Profiles};
use omnitrace_analysis::findings::Diagnosis;
use omnitrace_analysis::mpi_calls::MpiCalls;
use omnitrace_analysis::stream::Traffic;
use omnitrace_report::{Profile, Report};

use crate::formats::diagnosis::{quoted, write_absences, write_findings, write_loads};
use crate::formats::table::Table;
use crate::formats::{collectives, gpus, mpi};
use crate::progress;

/// With more regions, a report leaves the findings to `explain`, since they take two more replays.
const MOST_REGIONS_EXAMINED: u64 = 30_000_000;
/// The rows of a table on MPI.
const MOST_IN_TEXT: usize = 10;

/// What the profiles of a run's processes say.
#[derive(Default)]
pub struct Evidence {
    profiles: Profiles,
    calls: MpiCalls,
    regions: u64,
}

pub struct Verdict<'a> {
    run: &'a Run,
    calls: MpiCalls,
    traffic: Vec<Traffic>,
    is_timeline_whole: bool,
    efficiency: Option<Efficiency>,
    diagnosis: Option<Diagnosis>,
}

impl Evidence {
    pub fn add(&mut self, report: &Report, profile: &Profile) {
        self.profiles.add(report);
        self.calls.add(report, profile);
        self.regions =
            report.replay.tree.nodes().iter().map(|it| it.slices).fold(self.regions, u64::saturating_add);
    }

    /// The timelines are read only if the run `is_whole`, with all its processes. What is left out goes to `remarks`.
    pub fn judge<'a>(
        self,
        run: &'a Run,
        is_whole: bool,
        folder: &Path,
        remarks: &mut Vec<String>,
    ) -> Verdict<'a> {
        let Self { profiles, calls, regions } = self;
        let is_job = run.processes.iter().all(|it| it.header().rank.is_some());
        let (efficiency, traffic) = (profiles.efficiency().filter(|_| is_job), Vec::new());
        let mut verdict =
            Verdict { run, calls, traffic, is_timeline_whole: true, efficiency, diagnosis: None };
        if regions > MOST_REGIONS_EXAMINED {
            remarks.push(format!(
                "for a run of this length, what to fix is left to `omnitrace explain {}`",
                quoted(folder)
            ));
        } else if is_whole && let Err(error) = verdict.examine(remarks) {
            remarks.push(format!("there are no findings: {error}"));
        }
        verdict
    }
}

impl Verdict<'_> {
    fn examine(&mut self, remarks: &mut Vec<String>) -> anyhow::Result<()> {
        let timelines = progress::timelines(self.run)?;
        let mut diagnosis = Diagnosis::of(&timelines)?;
        remarks.extend(timelines.stream.matching.notes());
        remarks.extend(diagnosis.collectives.note());
        let by_profiles = self.efficiency.take().filter(|_| !diagnosis.collectives.has_ranks());
        self.efficiency = diagnosis.efficiency.take().or(by_profiles);
        (self.is_timeline_whole, self.traffic) = (timelines.is_whole(), timelines.stream.traffic);
        self.diagnosis = Some(diagnosis);
        Ok(())
    }

    fn tables(&self, most: usize) -> impl Iterator<Item = Table> {
        let traffic = mpi::traffic(&self.traffic, self.is_timeline_whole, most);
        let on_devices = self.diagnosis.iter().flat_map(move |it| {
            gpus::tables(&it.gpus, self.run, most).into_iter().chain([
                collectives::operations(&it.collectives, most),
                collectives::overlap(&it.collectives, self.run, most),
            ])
        });
        [mpi::calls(&self.calls, self.run, most), traffic].into_iter().chain(on_devices).flatten()
    }

    pub fn write(&self, out: &mut dyn Write, folder: &Path) -> io::Result<()> {
        self.tables(MOST_IN_TEXT).try_for_each(|table| table.write(out))?;
        self.efficiency.iter().try_for_each(|it| write_loads(out, it, self.run))?;
        self.diagnosis.iter().try_for_each(|it| write_findings(out, it, folder))?;
        self.diagnosis.iter().try_for_each(|it| write_absences(out, it))
    }
}
