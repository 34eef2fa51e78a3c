//! More ranks or threads want to run than they have cores.

use std::collections::BTreeMap;

use omnitrace_journal::replay::Scheduling;
use omnitrace_report::{Escaped, duration};

use super::case::{Case, capitalized, largest};
use super::finding::{Finding, View};
use super::losses::Loss;
use crate::activity::Sort;
use crate::critical_path::ThreadTimes;

pub const KIND: &str = "shared_core";

/// A thread that wants a core for less of the run leaves it to the others.
const WANTS_CORE: f64 = 0.25;
/// Two times that differ by less are taken to be the same.
const ABOUT: f64 = 0.05;
/// The names of so many threads are spelt out.
const MOST_NAMED: usize = 4;

struct Contender<'a> {
    thread: &'a ThreadTimes,
    scheduling: &'a Scheduling,
    busy_ns: f64,
    launch_ns: f64,
}

impl Contender<'_> {
    /// The part of its time at work that it would take with a core of its own.
    ///
    /// The kernel's figures are for its whole life, and a wait that spins wants a core too. Where that leaves a doubt,
    /// the waits are taken to have spun, so that work which sleeps is not blamed on the cores.
    fn own_part(&self) -> f64 {
        let (cpu_ns, queued_ns) = (self.scheduling.cpu_ns as f64, self.scheduling.runnable_ns as f64);
        let life_ns = self.thread.life.end.saturating_sub(self.thread.life.start) as f64;
        let (wanted_ns, idle_ns) = (cpu_ns + queued_ns, life_ns - self.busy_ns);
        let never_sleeps = wanted_ns >= (1.0 - ABOUT) * (life_ns - self.launch_ns);
        let sleeps_only_in_waits = (wanted_ns - self.busy_ns).abs() <= ABOUT * self.busy_ns;
        let at_work_ns = match () {
            _ if never_sleeps || sleeps_only_in_waits => self.busy_ns,
            _ if wanted_ns < (idle_ns - self.launch_ns) / 2.0 => wanted_ns,
            _ => wanted_ns - idle_ns,
        };
        1.0 - (at_work_ns / self.busy_ns.max(1.0)).clamp(0.0, 1.0) * queued_ns / wanted_ns.max(1.0)
    }
}

pub fn find(case: &Case<'_>, _: &[Loss]) -> Vec<Finding> {
    let timelines = case.path.timelines;
    let mut bound = BTreeMap::<(u32, &[u32]), Vec<Contender<'_>>>::new();
    for (thread, &busy_ns) in case.times.threads.iter().zip(&case.team.busy_ns) {
        let outline = timelines.outlines[thread.id.process as usize].thread(thread.id.thread);
        let Some(scheduling) = outline.and_then(|it| it.scheduling.as_ref()) else { continue };
        let wanted_ns = scheduling.cpu_ns.saturating_add(scheduling.runnable_ns) as f64;
        if wanted_ns >= WANTS_CORE * case.team.runtime_ns && !scheduling.cpus().is_empty() {
            let launch_ns = outline.map_or(0.0, |it| it.launch_ns as f64);
            let host = timelines.run.processes[thread.id.process as usize].host;
            bound.entry((host, scheduling.cpus())).or_default().push(Contender {
                thread,
                scheduling,
                busy_ns,
                launch_ns,
            });
        }
    }
    // A set of CPUs is crowded if more threads are bound to it, or to a part of it, than it has.
    let within = |host: u32, cpus: &[u32]| {
        let sets = bound.range((host, &[][..])..(host + 1, &[][..]));
        let inner = sets.filter(|set| set.0.1.iter().all(|cpu| cpus.contains(cpu)));
        Vec::from_iter(inner.flat_map(|set| set.1))
    };
    let crowds = bound.keys().map(|&(host, cpus)| (cpus, within(host, cpus)));
    let crowds = Vec::from_iter(crowds.filter(|(cpus, crowd)| at_once(crowd) > cpus.len()));
    finding(case, &crowds).into_iter().collect()
}

/// How many of these threads were alive at once.
fn at_once(crowd: &[&Contender<'_>]) -> usize {
    let alive = |ns: u64| crowd.iter().filter(|it| it.thread.life.contains(&ns)).count();
    crowd.iter().map(|it| alive(it.thread.life.start.midpoint(it.thread.life.end))).max().unwrap_or(0)
}

fn finding(case: &Case<'_>, crowds: &[(&[u32], Vec<&Contender<'_>>)]) -> Option<Finding> {
    let key = |thread: &ThreadTimes| (thread.id.process, thread.id.thread);
    let crowded = BTreeMap::from_iter(crowds.iter().flat_map(|it| &it.1).map(|&it| (key(it.thread), it)));
    // On the path, its work would be quicker, and it would leave its waits at once.
    let saving = |it: &Contender<'_>| {
        let part =
            |sort: Sort| if sort.is_work() { 1.0 - it.own_part() } else { f64::from(sort == Sort::Overhead) };
        let saved_ns: f64 =
            it.thread.shares.iter().map(|(&at, share)| share.path_ns as f64 * part(case.sort(at))).sum();
        if it.scheduling.runnable_ns > it.scheduling.cpu_ns / 10 { saved_ns } else { 0.0 }
    };
    let (worst, _, saving_ns) = largest(crowded.iter().map(|(&key, it)| (key, saving(it))))?;
    let own_work = |&at: &usize| {
        let part = crowded.get(&key(&case.times.threads[at])).map_or(1.0, |it| it.own_part());
        case.team.busy_ns[at] * part
    };
    let busiest_ns =
        case.team.workers.iter().map(|it| it.threads.iter().map(own_work).sum()).fold(0.0, f64::max);

    let (cpus, crowd) = crowds
        .iter()
        .filter(|it| it.1.iter().any(|it| key(it.thread) == worst))
        .min_by_key(|it| it.0.len())?;
    let (worst, culprit) = (crowded[&worst], case.thread(crowded[&worst].thread.id));
    let who = |it: &Contender<'_>| {
        case.who(case.thread(it.thread.id)).unwrap_or(format!("thread {}", it.thread.id.thread))
    };
    let mut names = Vec::from_iter(crowd.iter().take(MOST_NAMED).map(|it| who(it)));
    let last =
        if crowd.len() > MOST_NAMED { format!("{} more", crowd.len() - MOST_NAMED) } else { names.pop()? };
    let cores = if let [cpu] = cpus { format!("CPU {cpu}") } else { format!("{} CPUs", cpus.len()) };
    let host =
        Escaped(&case.path.timelines.run.processes[worst.thread.id.process as usize].header().host).cut(60);
    let work = worst.thread.shares.iter().filter(|it| case.sort(*it.0).is_work());
    let (activity, ..) = largest(work.map(|(&activity, share)| (activity, share.total_ns as f64)))?;
    let line = |it: &&Contender<'_>| {
        let [ran, queued] = [it.scheduling.cpu_ns, it.scheduling.runnable_ns].map(|ns| duration(ns as f64));
        format!("{} ran for {ran}, and was ready without a CPU for {queued}", who(it))
    };
    Some(Finding {
        kind: KIND,
        region: case.region(activity),
        culprit,
        saving_ns: saving_ns.min(case.team.runtime_ns - busiest_ns) as u64,
        text: format!("{} and {last} share {cores} of {host}.", capitalized(&names.join(", "))),
        fix: "each had a core of its own".into(),
        evidence: crowd.iter().take(MOST_NAMED).map(line).collect(),
        more: View::Timeline,
    })
}
