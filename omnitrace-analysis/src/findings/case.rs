//! What the finders go by, and the words that they share.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use omnitrace_report::{Escaped, duration};

use super::finding::{Culprit, View};
use crate::activity::{Activity, Sort};
use crate::critical_path::{ActivityId, CriticalPath, Holdup, Times};
use crate::efficiency::{Team, Worker};
use crate::stream::{Awaited, ThreadId};
use crate::sum::Sum;

/// A smaller part of a run is within what two runs of one program differ by.
const NOTABLE: f64 = 0.05;
const NOTABLE_NS: f64 = 1e6;

/// A run under examination.
pub struct Case<'a> {
    pub path: &'a CriticalPath<'a>,
    pub times: &'a Times,
    pub team: &'a Team,
}

/// Time on the path for which the next there was waiting.
pub struct Held<'a> {
    pub by: ThreadId,
    pub activity: ActivityId,
    pub holdup: &'a Holdup,
    pub ns: f64,
}

/// The key with the largest sum, that sum, and the sum of all.
pub fn largest<K: Ord>(parts: impl IntoIterator<Item = (K, f64)>) -> Option<(K, f64, f64)> {
    let mut sums = BTreeMap::<K, f64>::new();
    parts.into_iter().for_each(|(key, ns)| *sums.entry(key).or_default() += ns);
    let all = sums.values().sum();
    sums.into_iter().rev().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(key, ns)| (key, ns, all))
}

/// An activity's name within a sentence.
pub fn named(activity: &Activity) -> String {
    let name = &*activity.name;
    match activity.sort {
        Sort::Unmarked if name == "(no region)" => "unmarked code".into(),
        Sort::Unmarked => format!("the code {}", Escaped(&name[1..name.len() - 1]).cut(160)),
        _ => format!("`{}`", Escaped(name).cut(100)),
    }
}

pub fn capitalized(text: &str) -> String {
    text.chars().take(1).flat_map(char::to_uppercase).chain(text.chars().skip(1)).collect()
}

impl<'a> Case<'a> {
    /// Whether a fix that saves this much is worth telling.
    pub fn is_notable(&self, ns: f64) -> bool {
        ns >= NOTABLE_NS.max(NOTABLE * self.team.runtime_ns)
    }

    pub fn sort(&self, activity: ActivityId) -> Sort {
        self.times.activities[activity].sort
    }

    pub fn region(&self, activity: ActivityId) -> String {
        self.times.activities[activity].name.to_string()
    }

    /// An activity's name within a sentence.
    pub fn name(&self, activity: ActivityId) -> String {
        named(&self.times.activities[activity])
    }

    /// The view that tells more of an activity.
    pub fn view(&self, activity: ActivityId) -> View {
        self.view_of(self.sort(activity))
    }

    pub fn view_of(&self, sort: Sort) -> View {
        match sort {
            Sort::Region => View::Regions,
            Sort::Function => View::Samples,
            _ => View::Timeline,
        }
    }

    pub fn held(&self, is_meant: impl Fn(Awaited) -> bool) -> Vec<Held<'a>> {
        let (threads, waits) = (self.times.threads.iter(), &self.path.waits);
        let all = threads.flat_map(|thread| {
            thread.held.iter().map(|(&(activity, holdup), &ns)| Held {
                by: thread.id,
                activity,
                holdup: waits.holdup(holdup),
                ns: ns as f64,
            })
        });
        all.filter(|it| is_meant(it.holdup.awaited) && self.sort(it.activity).is_work()).collect()
    }

    /// The thread that does most of a worker's share of an activity, if one does.
    pub fn doer(&self, worker: &Worker, activity: ActivityId) -> Option<ThreadId> {
        let time =
            |at: usize| self.times.threads[at].shares.get(&activity).map_or(0.0, |it| it.total_ns as f64);
        let (at, ns, all) = largest(worker.threads.iter().map(|&at| (at, time(at))))?;
        (ns > all / 2.0).then(|| self.times.threads[at].id)
    }

    fn workers_of(&self, process: u32) -> &'a [Worker] {
        self.team.by_process().find(|workers| workers[0].process == process).unwrap_or_default()
    }

    pub fn rank(&self, process: u32) -> Culprit {
        Culprit { rank: self.path.timelines.rank(process), ..Culprit::default() }
    }

    /// The thread is left out where it is its rank's only worker.
    pub fn thread(&self, id: ThreadId) -> Culprit {
        let rank = self.rank(id.process);
        if self.workers_of(id.process).len() < 2 {
            return rank;
        }
        let outline = self.path.timelines.outlines[id.process as usize].thread(id.thread);
        Culprit { thread: Some(id.thread), tid: outline.map(|it| it.tid).filter(|&tid| tid != 0), ..rank }
    }

    /// What people call a culprit, such as `thread 2 (worker) of rank 1`.
    pub fn who(&self, culprit: Culprit) -> Option<String> {
        let timelines = self.path.timelines;
        let thread = culprit.thread.map(|number| {
            let process = timelines.members.iter().find(|&&it| timelines.rank(it) == culprit.rank);
            let threads = process.map(|&it| &timelines.outlines[it as usize]);
            let name = |number| threads.and_then(|it| it.thread(number)).map_or("", |it| &it.name);
            match name(number) {
                _ if number == 0 => "the main thread".into(),
                own if own.is_empty() || own == name(0) => format!("thread {number}"),
                own => format!("thread {number} ({})", Escaped(own).cut(40)),
            }
        });
        match (thread, culprit.rank) {
            (Some(thread), Some(rank)) => Some(format!("{thread} of rank {rank}")),
            (Some(thread), None) if timelines.members.len() > 1 => Some(format!("{thread} of each rank")),
            (thread, rank) => thread.or(rank.map(|rank| format!("rank {rank}"))),
        }
    }

    /// What the workers are.
    pub fn workers_are(&self) -> &'static str {
        if self.team.by_process().all(|workers| workers.len() == 1) { "ranks" } else { "threads" }
    }

    /// A line on how long others waited for a culprit, and in which calls.
    pub fn waiting_for(&self, culprit: Culprit, is_meant: impl Fn(Awaited) -> bool) -> Option<String> {
        let (timelines, waits) = (self.path.timelines, &self.path.waits);
        let mut calls = BTreeMap::<&str, Sum>::new();
        for (&(by, holdup), &waited) in &waits.caused {
            let Holdup { awaited, call, .. } = *waits.holdup(holdup);
            let call = match (awaited, &*timelines.stream.names[call].text) {
                (_, "MPI_Init" | "MPI_Init_thread") => continue,
                (Awaited::Join, _) => "pthread_join",
                (Awaited::Fork, _) => "OpenMP's idle pool",
                (_, call) => call,
            };
            if is_meant(awaited)
                && culprit.rank.is_none_or(|rank| timelines.rank(by.process) == Some(rank))
                && culprit.thread.is_none_or(|thread| thread == by.thread)
            {
                calls.entry(call).or_default().merge(waited);
            }
        }
        let mut calls = Vec::from_iter(calls);
        calls.sort_by_key(|call| Reverse(call.1.ns));
        let longest_ns = calls.first()?.1.ns;
        let parts = calls.iter().take(3).filter(|call| call.1.ns >= longest_ns / 10).map(|(call, waited)| {
            let times = if waited.count == 1 { "once".into() } else { format!("{} times", waited.count) };
            format!("{} in {} ({times})", duration(waited.ns as f64), Escaped(call).cut(60))
        });
        let whom = self.who(culprit).map_or("one another".into(), |who| who.replace(" of each rank", ""));
        let who = if culprit == Culprit::default() { self.workers_are() } else { "others" };
        Some(format!("the {who} waited for {whom}, in sum: {}", Vec::from_iter(parts).join(", ")))
    }

    /// A line on an activity's part in the critical path.
    pub fn on_path(&self, activity: ActivityId) -> String {
        let ns = self.times.path_ns[activity] as f64;
        format!("{} has {} of the critical path", self.name(activity), duration(ns))
    }
}
