//! What to fix in a run, the most valuable first.
//!
//! Each kind of finding has a file, and a line in `FINDERS`. They all look at one `Case`: the critical path, the
//! threads' times and the team of workers. `losses` divides the time that was lost to waiting among them.
//!
//! `blocked_poll` and `tail_latency` are about calls rather than the run. They go by the profile and the slow calls.

mod blocked;
mod blocked_poll;
mod case;
mod finding;
mod hot_line;
mod hot_spot;
mod idle_gpu;
mod imbalance;
mod late_message;
mod lock;
mod losses;
mod missing;
mod other_processes;
mod serial;
mod shared_core;
mod slow_calls;
mod straggler;
mod tail_latency;

use std::cmp::Reverse;

pub use finding::{Culprit, Finding, View};
pub use missing::missing;
use omnitrace_report::{Escaped, duration};

use self::case::{Case, largest};
use self::hot_line::HotLines;
use self::losses::Loss;
use crate::Error;
use crate::activity::Sort;
use crate::collectives::Collectives;
use crate::critical_path::CriticalPath;
use crate::efficiency::{Efficiency, Profiles, Team};
use crate::gpus::Gpus;
use crate::timelines::Timelines;

type Finder = fn(&Case<'_>, &[Loss]) -> Vec<Finding>;

const FINDERS: &[Finder] =
    &[shared_core::find, late_message::find, lock::find, imbalance::find, serial::find, hot_spot::find];

/// With less of a run in its timeline, the profiles say more of the loads.
const LEAST_KEPT: f64 = 0.5;

/// The answer to why a run took as long as it did.
pub struct Diagnosis {
    /// From the first start to the last end.
    pub elapsed_ns: u64,
    /// The part of that in which the job was started and ended.
    pub launch_ns: u64,
    /// The most valuable first.
    pub findings: Vec<Finding>,
    /// The work that has the most time on the critical path: its name within a sentence, and that time.
    pub longest: Option<(String, u64)>,
    /// A sentence on its hottest line, where samples tell.
    pub hot_line: Option<String>,
    /// None if the run has only one worker.
    pub efficiency: Option<Efficiency>,
    /// How the GPUs were used.
    pub gpus: Gpus,
    /// The operations of NCCL and RCCL.
    pub collectives: Collectives,
    /// What the recording cannot tell, and how to record it.
    pub notes: Vec<String>,
}

impl Diagnosis {
    /// Examines a run, whose stream has what the [critical path needs](crate::critical_path::needs).
    pub fn of(timelines: &Timelines<'_>) -> Result<Self, Error> {
        let path = CriticalPath::find(timelines)?;
        let times = path.times_with(&timelines.members)?;
        let team = Team::of(&path, &times);
        let case = Case { path: &path, times: &times, team: &team };
        let losses = losses::of(&case);
        let mut findings = Vec::from_iter(FINDERS.iter().flat_map(|find| find(&case, &losses)));
        let has_ranks = path.waits.collectives.has_ranks();
        if has_ranks {
            add_stragglers(&case, &mut findings);
        }
        findings.retain(|it| case.is_notable(it.saving_ns as f64));

        let gpus = Gpus::of(&path)?;
        // Threads that take turns at feeding a GPU are no team, and their loads say nothing.
        let is_team = gpus.devices.is_empty()
            || timelines.stream.uses_mpi.contains(&true)
            || path.waits.threads.values().any(|it| it.is_in_team);
        findings.retain(|it| is_team || has_ranks || !["serial", "imbalance"].contains(&it.kind));
        add_idle_gpus(&case, &gpus, &mut findings);
        // A thread that feeds a GPU may wait for it in ways that no hook sees.
        blocked::add(&case, &mut findings, gpus.devices.is_empty());

        // Who lacks a core seems overloaded and late. That hides any smaller fault.
        let crowded_ns = findings.iter().find(|it| it.kind == shared_core::KIND).map_or(0, |it| it.saving_ns);
        findings.retain(|it| it.kind == shared_core::KIND || it.saving_ns > crowded_ns + crowded_ns / 4);
        let is_service = add_latencies(timelines, &mut findings);
        findings.sort_by(|a, b| (Reverse(a.saving_ns), &a.region).cmp(&(Reverse(b.saving_ns), &b.region)));

        let mut hot_lines = HotLines::new(timelines, 0..u64::MAX);
        for finding in findings.iter_mut().filter(|it| !idle_gpu::KINDS.contains(&it.kind)) {
            finding.evidence.extend(hot_lines.within(&finding.region, finding.culprit));
        }

        let mut notes = missing(&path);
        notes.extend(advice(&case, &findings));
        if is_service {
            notes = timelines.outlines[timelines.members[0] as usize].notes.clone();
        }
        let efficiency =
            if team.runtime_ns < LEAST_KEPT * timelines.elapsed_ns() as f64 && !timelines.blind.is_empty() {
                let mut profiles = Profiles::default();
                timelines
                    .members
                    .iter()
                    .for_each(|&it| profiles.add_outline(it as usize, &timelines.outlines[it as usize]));
                profiles.efficiency()
            } else {
                Efficiency::of(&team, &times)
            };
        let work = (0..times.activities.len())
            .filter(|&at| case.sort(at).is_work() || case.sort(at) == Sort::Device);
        let longest = largest(work.map(|at| (at, times.path_ns[at] as f64))).filter(|it| it.1 > 0.0);
        // The loads count the time in such calls as useful.
        let has_loads = findings.iter().all(|it| it.kind != blocked::KIND);
        let hot_line = longest.and_then(|it| hot_lines.within(&case.region(it.0), Culprit::default()));
        Ok(Self {
            hot_line,
            elapsed_ns: timelines.elapsed_ns(),
            launch_ns: times.on_path_ns(|sort| sort == Sort::Launch),
            findings,
            longest: longest.map(|(activity, ns, _)| (case.name(activity), ns as u64)),
            efficiency: efficiency.filter(|_| !is_service && is_team && !has_ranks && has_loads),
            notes,
            collectives: path.waits.collectives,
            gpus,
        })
    }
}

/// They are weighed against the steady steps and not against the run, whose start may be long.
fn add_idle_gpus(case: &Case<'_>, gpus: &Gpus, findings: &mut Vec<Finding>) {
    let mut idle = idle_gpu::find(case, gpus);
    // What makes one rank late has been told with that rank.
    idle.retain(|it| !findings.iter().any(|other| other.kind != "hot_spot" && other.region == it.region));
    findings.retain(|it| it.kind != "hot_spot" || idle.is_empty());
    findings.extend(idle);
}

/// Where the ranks meet on their devices, the loads of their hosts do not say who is waited for.
fn add_stragglers(case: &Case<'_>, findings: &mut Vec<Finding>) {
    let (stragglers, has_mpi) = (straggler::find(case), case.path.timelines.stream.uses_mpi.contains(&true));
    findings.retain(|it| {
        let is_told =
            stragglers.iter().any(|late| late.culprit.rank == it.culprit.rank || late.region == it.region);
        !["imbalance", "serial", "hot_spot"].contains(&it.kind)
            || !is_told && (has_mpi || it.kind == "hot_spot")
    });
    findings.extend(stragglers);
}

/// Adds what is wrong with the calls of a process that is no rank. Returns whether it is a service, whose threads are an
/// executor's: those are idle by design, and the length of its run is not its own choice.
fn add_latencies(timelines: &Timelines<'_>, findings: &mut Vec<Finding>) -> bool {
    let [only] = timelines.members[..] else { return false };
    let latencies = &timelines.outlines[only as usize].latencies;
    let mut blocking = blocked_poll::find(latencies);
    let tails = tail_latency::find(
        &timelines.run.processes[only as usize],
        timelines.elapsed_ns(),
        latencies,
        &mut blocking,
    );
    let found = Vec::from_iter(blocking.into_iter().map(|it| it.1).chain(tails));
    let is_service = latencies.futures() >= blocked_poll::FEWEST_FUTURES;
    findings.retain(|it| {
        !is_service || it.kind == "hot_spot" && found.iter().all(|other| other.region != it.region)
    });
    findings.extend(found);
    is_service
}

/// Says so if much of the path has no name, or is in calls whose length nobody's lateness explains.
fn advice(case: &Case<'_>, findings: &[Finding]) -> Vec<String> {
    let (times, timelines, mut lines) = (case.times, case.path.timelines, Vec::new());
    let percent = |ns: f64| 100.0 * ns / case.team.runtime_ns.max(1.0);
    let unmarked_ns = times.on_path_ns(|sort| sort == Sort::Unmarked) as f64;
    if percent(unmarked_ns) >= 25.0 && case.is_notable(unmarked_ns) {
        let members = || timelines.members.iter().map(|&it| &timelines.outlines[it as usize]);
        let cure = match (members().any(|it| it.samples_waits), members().any(|it| it.has_samples)) {
            (true, _) => "no sample stands for it, as when a thread lacks a CPU",
            (false, true) => "record with --sample --sampling-waits to name its functions",
            (false, false) => "record with --sample to name its functions",
        };
        lines
            .push(format!("{:.0}% of the critical path is outside any region: {cure}", percent(unmarked_ns)));
    }
    let calls = (0..times.activities.len()).filter(|&at| case.sort(at) == Sort::Overhead);
    if let Some((call, ns, all_ns)) = largest(calls.map(|at| (at, times.path_ns[at] as f64)))
        && percent(all_ns) >= 25.0
        && case.is_notable(all_ns)
        && findings.iter().all(|it| it.kind != shared_core::KIND)
    {
        let (share, name) = (percent(all_ns), Escaped(&times.activities[call].name).cut(60));
        lines.push(format!(
            "{share:.0}% of the critical path is in calls that no recorded thread held up, most in {name} ({}): that is \
             transfer, waking up, or a wait for something that was not recorded",
            duration(ns)
        ));
    }
    lines
}
