//! Where the threads of a run spent their time, and which part of that is on the path.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::charge::Charged;
use super::crossings::HoldupId;
use super::lane::Column;
use crate::activity::{Activity, Sort};
use crate::stream::{NameId, ThreadId};
use crate::timelines::Timelines;

/// An index into [`Times::activities`].
pub(crate) type ActivityId = usize;

/// A thread's time in one activity.
#[derive(Clone, Copy, Default)]
pub(crate) struct Share {
    pub total_ns: u64,
    pub path_ns: u64,
}

pub(crate) struct ThreadTimes {
    pub id: ThreadId,
    pub life: Range<u64>,
    /// Every activity that it has entered.
    pub shares: BTreeMap<ActivityId, Share>,
    /// The part of its time on the path for which the next there was waiting.
    pub held: BTreeMap<(ActivityId, HoldupId), u64>,
}

/// The length of the path in each activity and process.
#[derive(Default)]
pub struct Times {
    pub(crate) activities: Vec<Activity>,
    /// By activity.
    pub(crate) path_ns: Vec<u64>,
    /// By process and number.
    pub(crate) threads: Vec<ThreadTimes>,
    /// The activity and the time on the path of the work of each name on the devices of each process.
    pub(crate) on_devices: BTreeMap<(u32, NameId), (ActivityId, u64)>,
    /// What samples have found of the path's time off the CPU, by activity and by the system's call.
    pub(crate) blocked: BTreeMap<ActivityId, BTreeMap<Option<Box<str>>, u64>>,
    by_process: BTreeMap<u32, u64>,
    ids: FxHashMap<Activity, ActivityId>,
}

impl Times {
    fn intern(&mut self, activity: &Activity) -> ActivityId {
        self.ids.get(activity).copied().unwrap_or_else(|| {
            self.ids.insert(activity.clone(), self.activities.len());
            self.activities.push(activity.clone());
            self.path_ns.push(0);
            self.activities.len() - 1
        })
    }

    /// Adds time on the path.
    pub(super) fn add(&mut self, process: u32, activity: &Activity, ns: u64) -> ActivityId {
        let id = self.intern(activity);
        self.path_ns[id] += ns;
        *self.by_process.entry(process).or_default() += ns;
        id
    }

    pub(super) fn add_process(&mut self, charged: Charged) {
        for thread in charged.threads {
            let (mut shares, mut held) = (BTreeMap::<_, Share>::new(), BTreeMap::new());
            for (column, place, ns) in thread.times {
                let activity = &charged.activities[&place];
                let Column::Path(holdup) = column else {
                    shares.entry(self.intern(activity)).or_default().total_ns += ns;
                    continue;
                };
                let id = self.add(thread.id.process, activity, ns);
                shares.entry(id).or_default().path_ns += ns;
                if let Some(holdup) = holdup {
                    *held.entry((id, holdup)).or_default() += ns;
                }
            }
            self.threads.push(ThreadTimes { id: thread.id, life: thread.life, shares, held });
        }
        for (activity, call, ns) in charged.blocked {
            if let Some(&id) = self.ids.get(&activity) {
                *self.blocked.entry(id).or_default().entry(call).or_default() += ns;
            }
        }
    }

    /// Takes the time of calls that were only counted from their callers, whose own it is in the timeline.
    pub(super) fn add_counted_calls(&mut self, timelines: &Timelines<'_>) {
        let blind_ns = timelines.blind.end - timelines.blind.start;
        let kept = 1.0 - blind_ns as f64 / timelines.elapsed_ns().max(1) as f64;
        for at in 0..self.threads.len() {
            let ThreadId { process, thread } = self.threads[at].id;
            for calls in timelines.outlines[process as usize].counted.get(&thread).into_iter().flatten() {
                let region = |name: &str| Activity { name: name.into(), sort: Sort::Region };
                let shares = &self.threads[at].shares;
                let mut callers = calls.callers.iter().filter_map(|it| self.ids.get(&region(it)).copied());
                let sources = match callers.find(|it| shares.contains_key(it)) {
                    Some(caller) => vec![caller],
                    None => shares
                        .keys()
                        .copied()
                        .filter(|&it| self.activities[it].sort == Sort::Unmarked)
                        .collect(),
                };
                let all_ns: u64 = sources.iter().map(|it| shares[it].total_ns).sum();
                let part = (kept * calls.ns as f64 / all_ns.max(1) as f64).min(1.0);
                let to = self.intern(&region(&calls.name));
                sources.into_iter().for_each(|from| self.move_part(at, [from, to], part));
            }
        }
    }

    /// Gives a part of a thread's time in one activity to another.
    fn move_part(&mut self, thread: usize, [from, to]: [ActivityId; 2], part: f64) {
        let ThreadTimes { shares, held, .. } = &mut self.threads[thread];
        let take = |ns: &mut u64| {
            let taken_ns = ((*ns as f64 * part) as u64).min(*ns);
            *ns -= taken_ns;
            taken_ns
        };
        let source = shares.entry(from).or_default();
        let (total_ns, path_ns) = (take(&mut source.total_ns), take(&mut source.path_ns));
        let target = shares.entry(to).or_default();
        target.total_ns += total_ns;
        target.path_ns += path_ns;
        self.path_ns[from] -= path_ns;
        self.path_ns[to] += path_ns;
        let holdups = held.iter_mut().filter(|it| it.0.0 == from).map(|(key, ns)| (key.1, take(ns)));
        Vec::from_iter(holdups)
            .into_iter()
            .for_each(|(holdup, ns)| *held.entry((to, holdup)).or_default() += ns);
    }

    /// Each name's nanoseconds on the path, the longest first.
    pub fn regions(&self) -> Vec<(&str, u64)> {
        let mut by_name = FxHashMap::<&str, u64>::default();
        for (activity, &ns) in self.activities.iter().zip(&self.path_ns).filter(|it| *it.1 > 0) {
            *by_name.entry(&activity.name).or_default() += ns;
        }
        let mut regions = Vec::from_iter(by_name);
        regions.sort_by_key(|&(name, ns)| (Reverse(ns), name));
        regions
    }

    /// The same for each rank, also for those that are not on the path.
    pub fn ranks(&self, timelines: &Timelines<'_>) -> Vec<(u32, u64)> {
        let mut by_rank = BTreeMap::<u32, u64>::new();
        for (process, rank) in timelines.members.iter().filter_map(|&it| Some((it, timelines.rank(it)?))) {
            *by_rank.entry(rank).or_default() += self.by_process.get(&process).unwrap_or(&0);
        }
        let mut ranks = Vec::from_iter(by_rank);
        ranks.sort_by_key(|&(_, ns)| Reverse(ns));
        ranks
    }

    /// The length of the path in activities of one sort.
    pub(crate) fn on_path_ns(&self, is_meant: impl Fn(Sort) -> bool) -> u64 {
        self.activities.iter().zip(&self.path_ns).filter(|it| is_meant(it.0.sort)).map(|it| it.1).sum()
    }
}
