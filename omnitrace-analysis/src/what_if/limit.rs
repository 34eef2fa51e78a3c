//! What the new critical path is made of, and what of that keeps the run from gaining more.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use omnitrace_report::{Escaped, duration};

use super::change::{self, Changes, Speeds};
use super::functions::SampledTimes;
use super::trail::{Walked, Walker};
use crate::Error;
use crate::activity::Sort;
use crate::critical_path::{CriticalPath, Times};
use crate::stream::ThreadId;
use crate::timelines::Timelines;

/// A run that gains this part of what comes off its path is held back by nothing else.
const NEARLY_ALL: f64 = 0.95;
/// So small a part of a run is nothing.
const NEGLIGIBLE: f64 = 0.001;
/// Who has this part of a time on the path is named with it.
const MOST: f64 = 2.0 / 3.0;

/// Who has a part of the path. It is the default where no single one has most of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Whose {
    /// None in a run without ranks.
    pub rank: Option<u32>,
    /// None for a device, and in a process with one thread at work.
    pub thread: Option<u32>,
    /// Such as `thread 2 (worker) of rank 1`, or empty.
    pub text: String,
}

/// The time of one name on the path.
#[derive(Clone, Debug, PartialEq)]
pub struct PathPart {
    /// That of a region, a function or a kernel; or in parentheses what else the time is.
    pub name: String,
    /// Where it is.
    pub whose: Whose,
    /// How long it would be.
    pub ns: u64,
    /// Whether the changes have made it shorter.
    pub is_changed: bool,
    /// Whether it is certainly work: neither a call that waits, nor time outside any region and function.
    pub(super) is_work: bool,
}

/// A process, and a thread of it or else its devices.
type Worker = (u32, Option<u32>);
/// The time of each name, and whether it has been changed, by worker.
type Parts = BTreeMap<(String, bool), BTreeMap<Worker, f64>>;

fn is_held_back([gain_ns, off_path_ns]: [u64; 2]) -> bool {
    (gain_ns as f64) < NEARLY_ALL * off_path_ns as f64
}

/// The new path and, if the run gains less than comes off the recorded one, the part that has grown most.
pub fn paths(
    recorded: CriticalPath<'_>,
    walked: Walked,
    changes: Changes<'_>,
    speeds: &Speeds,
    sampled_times: &SampledTimes,
    gains: [u64; 2],
) -> Result<(Vec<PathPart>, Option<PathPart>), Error> {
    let timelines = recorded.timelines;
    let before = is_held_back(gains).then(|| recorded.times()).transpose()?;
    let times = recorded.along(walked.legs).times()?;

    let (mut parts, mut grown) = (Parts::new(), Parts::new());
    let (mut named_ns, before) = (vec![0; times.activities.len()], before.as_ref().map(by_worker));
    for ((name, worker), (activity, ns)) in by_worker(&times) {
        let left = worker.1.map_or(1.0, |_| sampled_times.left(worker.0, name, speeds));
        named_ns[activity] += ns;
        // A few stray samples do not make it one of the changes.
        let (key, new_ns) = ((name.to_owned(), left < NEARLY_ALL), ns as f64 * left);
        if let Some(before) = &before {
            let more_ns = new_ns - before.get(&(name, worker)).map_or(0.0, |it| it.1 as f64 * left);
            grown.entry(key.clone()).or_default().insert(worker, more_ns.max(0.0));
        }
        parts.entry(key).or_default().insert(worker, new_ns);
    }
    for ((activity, ns), named_ns) in times.activities.iter().zip(&times.path_ns).zip(named_ns) {
        if *ns > named_ns && activity.sort != Sort::NotKept {
            parts
                .entry((activity.name.to_string(), false))
                .or_default()
                .insert((u32::MAX, None), (ns - named_ns) as f64);
        }
    }
    for ((walker, mask), ns) in walked.changed_ns {
        let worker = match walker {
            Walker::Thread(id) => (id.process, Some(id.thread)),
            Walker::Work(process, _) | Walker::Device(process) | Walker::Unstarted(process) => {
                (process, None)
            }
        };
        let name = Vec::from_iter(change::each(mask).map(|at| &*changes[at].name)).join(" and ");
        *parts.entry((name, true)).or_default().entry(worker).or_default() += ns as f64 * speeds.left(mask);
    }
    let unclear = times.activities.iter().filter(|it| matches!(it.sort, Sort::Overhead | Sort::Unmarked));
    let unclear = BTreeSet::from_iter(unclear.map(|it| &*it.name));
    Ok((ranked(parts, &unclear, timelines), ranked(grown, &unclear, timelines).into_iter().next()))
}

/// The time on the path of each name on each worker, with its activity.
fn by_worker(times: &Times) -> BTreeMap<(&str, Worker), (usize, u64)> {
    let on_threads = times.threads.iter().flat_map(|thread| {
        let ThreadId { process, thread: number } = thread.id;
        thread.shares.iter().map(move |(&activity, share)| ((process, Some(number)), activity, share.path_ns))
    });
    let on_devices =
        times.on_devices.iter().map(|(&(process, _), &(activity, ns))| ((process, None), activity, ns));
    let mut sums = BTreeMap::new();
    for (worker, activity, ns) in on_threads.chain(on_devices).filter(|it| it.2 > 0) {
        sums.entry((&*times.activities[activity].name, worker)).or_insert((activity, 0)).1 += ns;
    }
    sums
}

fn ranked(parts: Parts, unclear: &BTreeSet<&str>, timelines: &Timelines<'_>) -> Vec<PathPart> {
    let parts = parts.into_iter().map(|((name, is_changed), workers)| {
        let ns: f64 = workers.values().sum();
        let whose = workers.into_iter().find(|it| it.1 >= MOST * ns).and_then(|it| whose(it.0, timelines));
        let is_work = !unclear.contains(&*name);
        PathPart { name, whose: whose.unwrap_or_default(), ns: ns.round() as u64, is_changed, is_work }
    });
    let mut parts = Vec::from_iter(parts.filter(|it| it.ns > 0));
    parts.sort_by_key(|it| Reverse(it.ns));
    parts
}

fn whose((process, thread): Worker, timelines: &Timelines<'_>) -> Option<Whose> {
    let outline = timelines.outlines.get(process as usize)?;
    let rank = timelines.rank(process);
    let has_others =
        outline.threads.iter().any(|(&number, it)| number != 0 && (rank.is_none() || it.marked_ns > 0));
    let name = |number| outline.thread(number).map_or("", |it| &it.name);
    let within = match thread {
        None => Some("the GPU".into()),
        Some(0) => has_others.then(|| "the main thread".into()),
        Some(number) if ["", name(0)].contains(&name(number)) => Some(format!("thread {number}")),
        Some(number) => Some(format!("thread {number} ({})", Escaped(name(number)).cut(40))),
    };
    let thread = thread.filter(|_| within.is_some());
    let text = Vec::from_iter(within.into_iter().chain(rank.map(|rank| format!("rank {rank}")))).join(" of ");
    Some(Whose { rank, thread, text })
}

pub fn sentence(
    elapsed_ns: u64,
    gains: [u64; 2],
    changes: Changes<'_>,
    successor: Option<&PathPart>,
) -> String {
    let [gain, off_path] = gains.map(|ns| duration(ns as f64));
    let them = match &*changes {
        [only] => format!("`{}`", Escaped(&only.name).cut(100)),
        _ => "these regions".into(),
    };
    if changes.iter().all(|it| it.percent == 0.0) {
        return "Nothing is shorter, so this is the run as it was recorded.".into();
    }
    if gains[1] == 0 {
        return format!("The run does not wait for {them}: nothing comes off the critical path.");
    }
    if gains[1] as f64 <= NEGLIGIBLE * elapsed_ns as f64 {
        return format!("The run hardly waits for {them}: only {off_path} comes off the critical path.");
    }
    if !is_held_back(gains) {
        return format!(
            "Only the time of {them} on the critical path limits the gain: no other path takes over."
        );
    }
    let then = successor.map_or("another path is the longest".into(), |it| {
        let name = Escaped(&it.name).cut(100);
        let name = if it.name.starts_with('(') { format!("the time {name}") } else { format!("`{name}`") };
        let place = if it.whose.text.is_empty() { String::new() } else { format!(" on {}", it.whose.text) };
        format!("it waits for {name}{place} instead")
    });
    format!("{off_path} comes off the critical path, but the run gains only {gain}: {then}.")
}
