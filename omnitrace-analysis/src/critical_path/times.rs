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
