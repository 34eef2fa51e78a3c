//! Divides the time that a run loses among its causes, so that no second is promised twice.
//!
//! If all workers were always busy, the path's work would be as long as the mean worker's. The difference is all that
//! can be won without doing less work. An activity's part in it is its time on the path beyond its mean over the
//! workers, which Scalasca calls its critical-path imbalance. Late messages, locks and uneven shares all show as that,
//! and are told apart by what the next on the path was waiting in.

use std::collections::{BTreeMap, BTreeSet};

use super::case::{Case, Held};
use crate::activity::Sort;
use crate::critical_path::ActivityId;
use crate::efficiency::Worker;
use crate::stream::Awaited;

/// An activity runs on one worker at a time if all its time is at most this many times that of one worker, or of the path.
const ALONE: f64 = 1.03;
/// It is serial if the others are idle for this much of it. Otherwise they have work of their own, and less of it.
const IDLE_MEANWHILE: f64 = 0.85;

/// Why an activity is on the path for longer than need be.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    /// It comes before a send that others wait for, and they could work meanwhile.
    LateSend,
    /// The same for a receive.
    LateReceive,
    /// Some of those who share it have more of it.
    Uneven,
    /// One worker does it, and has more to do than those who do other things.
    SlowStage,
    /// One worker does it while the others idle.
    Serial,
    /// Each rank does it on one thread.
    SerialInRanks,
    Locked,
}

#[derive(Clone, Copy)]
pub struct Loss {
    pub reason: Reason,
    pub activity: ActivityId,
    pub ns: f64,
}

/// The workers among which an activity could be spread, each with its time in it.
pub fn crew<'a>(case: &Case<'a>, activity: ActivityId) -> Vec<(&'a Worker, f64)> {
    let time = |worker: &'a Worker| (worker, worker.work_ns.get(&activity).copied());
    let all = Vec::from_iter(case.team.workers.iter().map(time));
    let entered = Vec::from_iter(all.iter().filter_map(|&(worker, ns)| Some((worker, ns?))));
    // A worker that never enters a region has another job. Names of unmarked code cannot tell that, but idleness can.
    let processes = BTreeSet::from_iter(entered.iter().map(|it| it.0.process));
    if case.sort(activity) == Sort::Region
        || processes.len() == entered.len() && case.workers_are() == "threads"
    {
        return entered;
    }
    let idle_ns = case.team.mean_busy_ns() / 20.0;
    let mut all = Vec::from_iter(all.into_iter().map(|(worker, ns)| (worker, ns.unwrap_or(0.0))));
    let mut idle = (0..all.len()).filter(|&at| all[at].0.busy_ns < idle_ns);
    if let (Some(director), None, 3..) = (idle.next(), idle.next(), all.len()) {
        all.remove(director);
    }
    all
}

fn by_activity(held: Vec<Held<'_>>) -> BTreeMap<ActivityId, f64> {
    let mut sums = BTreeMap::new();
    held.iter().for_each(|it| *sums.entry(it.activity).or_default() += it.ns);
    sums
}

/// Gives the claims what they ask for, or shares out what is left. Returns the part that they got.
fn grant(claims: Vec<Loss>, left_ns: &mut f64, losses: &mut Vec<Loss>) -> f64 {
    let asked_ns: f64 = claims.iter().map(|it| it.ns).sum();
    let part = if asked_ns > 0.0 { (*left_ns / asked_ns).clamp(0.0, 1.0) } else { 1.0 };
    *left_ns -= asked_ns * part;
    losses.extend(claims.into_iter().map(|it| Loss { ns: it.ns * part, ..it }));
    part
}

pub fn of(case: &Case<'_>) -> Vec<Loss> {
    let (team, mut losses) = (case.team, Vec::new());
    if team.workers.len() < 2 {
        return losses;
    }
    let lengths = lengths(case);
    // Whatever is gained before a wait for a rank that has no journal only makes that wait longer.
    let lacks_rank = case.path.timelines.absent_rank().is_some();
    let unexplained = |sort| lacks_rank && sort == Sort::Overhead;
    let work_ns = lengths.values().sum::<f64>() - case.times.on_path_ns(unexplained) as f64;
    let mut left_ns = work_ns - team.mean_busy_ns();

    // However early the messages go, the busiest worker has its work to do.
    let mut late = Vec::new();
    for (reason, awaited) in [(Reason::LateSend, Awaited::Message), (Reason::LateReceive, Awaited::Receiver)]
    {
        let held = by_activity(case.held(|it| it == awaited));
        late.extend(held.into_iter().map(|(activity, ns)| Loss { reason, activity, ns }));
    }
    late.sort_by(|a, b| b.ns.total_cmp(&a.ns));
    let mut in_turns_ns = work_ns - team.most_busy_ns();
    for claim in late {
        // Where little of the wait can be won that way, the sender simply has more to do.
        if in_turns_ns >= claim.ns / 3.0 {
            let ns = claim.ns.min(in_turns_ns);
            (in_turns_ns, left_ns) = (in_turns_ns - ns, left_ns - ns);
            losses.push(Loss { ns, ..claim });
        }
    }

    let locked = by_activity(case.held(|it| it == Awaited::Lock));
    let (mut shared, mut alone) = (Vec::new(), Vec::new());
    for (&activity, &length_ns) in &lengths {
        let late_ns: f64 = losses.iter().filter(|it| it.activity == activity).map(|it| it.ns).sum();
        let taken_ns = late_ns + locked.get(&activity).unwrap_or(&0.0);
        let (crew, workers) = (crew(case, activity), team.workers.len() as f64);
        let total_ns: f64 = crew.iter().map(|it| it.1).sum();
        let claim = |reason, ns: f64| Loss { reason, activity, ns: ns.max(0.0) };
        if total_ns <= ALONE * crew.iter().map(|it| it.1).fold(length_ns, f64::max) {
            alone.push(claim(Reason::Serial, length_ns - total_ns / workers - taken_ns));
            continue;
        }
        let mean_ns = total_ns / crew.len() as f64;
        shared.push(claim(Reason::Uneven, length_ns - mean_ns - taken_ns));
        if case.workers_are() == "threads"
            && crew.chunk_by(|a, b| a.0.process == b.0.process).all(|it| it.len() == 1)
        {
            alone.push(claim(Reason::SerialInRanks, mean_ns.min(length_ns) - total_ns / workers));
        }
    }

    // Work outside a busy lock is hidden behind it, and would come to light. So locks get what the others leave.
    let locked_ns: f64 = locked.values().sum();
    let others_ns: f64 = shared.iter().chain(&alone).map(|it| it.ns).sum();
    let mut for_locks_ns = (left_ns - others_ns).max(left_ns * locked_ns / (locked_ns + others_ns).max(1.0));
    let locked = locked.into_iter().map(|(activity, ns)| Loss { reason: Reason::Locked, activity, ns });
    left_ns -= locked_ns * grant(locked.collect(), &mut for_locks_ns, &mut losses);

    grant(shared, &mut left_ns, &mut losses);
    if grant(alone, &mut left_ns, &mut losses) < IDLE_MEANWHILE {
        losses
            .iter_mut()
            .filter(|it| it.reason == Reason::Serial)
            .for_each(|it| it.reason = Reason::SlowStage);
    }
    losses.retain(|it| it.ns > 0.0);
    losses
}

/// The time that each piece of work has on the path.
///
/// Where barriers have no causes, the path cannot have crossed to who came last. But it has no less of an activity than
/// the worker with the most.
fn lengths(case: &Case<'_>) -> BTreeMap<ActivityId, f64> {
    let is_blind = case.is_notable(case.path.waits.without_causes_ns(|it| it == Awaited::Barrier) as f64);
    let on_path = case.times.path_ns.iter().enumerate().filter(|it| *it.1 > 0 && case.sort(it.0).is_work());
    let mut lengths = BTreeMap::from_iter(on_path.map(|(activity, &ns)| (activity, ns as f64)));
    if is_blind {
        let busiest = case.team.workers.iter().max_by(|a, b| a.busy_ns.total_cmp(&b.busy_ns));
        for (activity, ns) in &mut lengths {
            *ns = ns.max(busiest.and_then(|it| it.work_ns.get(activity)).copied().unwrap_or(0.0));
        }
    }
    lengths
}
