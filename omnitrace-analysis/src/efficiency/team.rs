//! Who shares a run's work. Helpers do not, and threads that follow one another count as one.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use crate::activity::Sort;
use crate::critical_path::{ActivityId, CriticalPath, ThreadTimes, Times};
use crate::stream::ThreadId;

/// What has less than this part of a run is no sign that a thread takes part.
const TRACE: f64 = 0.01;
/// A thread that only waits for the others takes part if it works for this part of the run.
const SOME_WORK: f64 = 0.05;

/// One of the hands among which the work could be spread.
pub struct Worker {
    pub process: u32,
    /// Indices into [`Times::threads`]. Their lives do not overlap, but for a main thread that only directs the others.
    pub threads: Vec<usize>,
    /// Its time at work, net of waiting.
    pub busy_ns: f64,
    /// Every activity that it has entered, and that is work.
    pub work_ns: BTreeMap<ActivityId, f64>,
}

/// The workers of a run, by process.
pub struct Team {
    pub workers: Vec<Worker>,
    /// The part of the run that can be judged: without the job's start and end, and what the timeline lacks.
    pub runtime_ns: f64,
    /// By the index of a thread.
    pub busy_ns: Vec<f64>,
}

impl Team {
    pub fn of(path: &CriticalPath<'_>, times: &Times) -> Self {
        let runtime_ns = times.on_path_ns(|sort| !matches!(sort, Sort::Launch | Sort::NotKept)) as f64;
        let busy = |thread: &ThreadTimes| {
            let waited_ns = path.waits.threads.get(&thread.id).map_or(0, |it| it.waited_ns);
            let awake_ns = thread.life.end.saturating_sub(thread.life.start).saturating_sub(waited_ns);
            work(thread, times).map(|it| it.1).sum::<f64>().min(awake_ns as f64)
        };
        let mut team =
            Self { workers: Vec::new(), runtime_ns, busy_ns: times.threads.iter().map(busy).collect() };
        let mut links = BTreeMap::<(u32, u32), Vec<u32>>::new();
        for (&(waiter, by), _) in path.waits.between.iter().filter(|it| *it.1 as f64 >= TRACE * runtime_ns) {
            links.entry((waiter.process, waiter.thread)).or_default().push(by);
            links.entry((waiter.process, by)).or_default().push(waiter.thread);
        }
        let all = Vec::from_iter(0..times.threads.len());
        for threads in all.chunk_by(|&a, &b| times.threads[a].id.process == times.threads[b].id.process) {
            let members = team.members(threads, &links, path, times);
            let process = times.threads[threads[0]].id.process;
            for threads in team.shifts(threads[0], members, path, times) {
                let mut work_ns = BTreeMap::new();
                for (activity, ns) in threads.iter().flat_map(|&at| work(&times.threads[at], times)) {
                    *work_ns.entry(activity).or_default() += ns;
                }
                let busy_ns = threads.iter().map(|&at| team.busy_ns[at]).sum();
                team.workers.push(Worker { process, threads, busy_ns, work_ns });
            }
        }
        team
    }

    /// Those of a process's other threads that do what is on the path, or that keep step with such a thread.
    fn members(
        &self,
        threads: &[usize],
        links: &BTreeMap<(u32, u32), Vec<u32>>,
        path: &CriticalPath<'_>,
        times: &Times,
    ) -> Vec<usize> {
        // Without any wait there is no telling a thread that works from one that waits for the others.
        if !path.waits.any() {
            return Vec::new();
        }
        let id = |at: usize| times.threads[at].id;
        let is_critical = |&at: &usize| {
            let is_in_team = path.waits.threads.get(&id(at)).is_some_and(|it| it.is_pooled);
            let is_long = |activity: ActivityId| times.path_ns[activity] as f64 >= TRACE * self.runtime_ns;
            // Any thread may have a moment between the same two calls as the workers have.
            let does = |(activity, ns): (ActivityId, f64)| {
                times.activities[activity].sort != Sort::Unmarked || ns >= self.busy_ns[at] / 4.0
            };
            is_in_team || work(&times.threads[at], times).any(|it| is_long(it.0) && does(it))
        };
        let others = || threads[1..].iter().copied().filter(|&at| !path.sleepers.contains(&id(at)));
        let mut members = BTreeSet::from_iter(others().filter(is_critical));
        let at_work = others().filter(|&at| self.busy_ns[at] >= SOME_WORK * self.runtime_ns);
        let at_work = BTreeMap::from_iter(at_work.map(|at| (id(at).thread, at)));
        let mut pending = Vec::from_iter(members.iter().copied().chain([threads[0]]));
        while let Some(ThreadId { process, thread }) = pending.pop().map(id) {
            let linked = links.get(&(process, thread)).into_iter().flatten().filter_map(|it| at_work.get(it));
            pending.extend(linked.filter(|&&at| members.insert(at)));
        }
        members.into_iter().collect()
    }

    /// Puts a process's threads into as few groups as were alive at once.
    fn shifts(
        &self,
        main: usize,
        mut others: Vec<usize>,
        path: &CriticalPath<'_>,
        times: &Times,
    ) -> Vec<Vec<usize>> {
        others.sort_by_key(|&at| times.threads[at].life.start);
        let (mut shifts, mut ends) = (Vec::<Vec<usize>>::new(), BinaryHeap::<Reverse<(u64, usize)>>::new());
        for at in others {
            let life = &times.threads[at].life;
            // A worker of OpenMP's is there to be used after its last event too.
            let is_pooled = path.waits.threads.get(&times.threads[at].id).is_some_and(|it| it.is_pooled);
            let is_free = ends.peek().is_some_and(|first| first.0.0 <= life.start);
            let shift = is_free.then(|| ends.pop()).flatten().map_or(shifts.len(), |first| first.0.1);
            shifts.resize_with(shifts.len().max(shift + 1), Vec::new);
            shifts[shift].push(at);
            ends.push(Reverse((if is_pooled { u64::MAX } else { life.end }, shift)));
        }
        if shifts.is_empty() || self.takes_part(main, &shifts, path, times) {
            shifts.insert(0, Vec::new());
        }
        shifts[0].push(main);
        shifts
    }

    /// Whether a main thread works beside the others, and not only between their turns.
    fn takes_part(&self, main: usize, shifts: &[Vec<usize>], path: &CriticalPath<'_>, times: &Times) -> bool {
        let waiter = |at: usize| path.waits.threads.get(&times.threads[at].id);
        let leads_pool = shifts.iter().flatten().any(|&at| waiter(at).is_some_and(|it| it.is_pooled));
        let competes = waiter(main).is_some_and(|it| it.locked_out_ns as f64 >= SOME_WORK * self.runtime_ns);
        let busy = |shift: &Vec<usize>| shift.iter().map(|&at| self.busy_ns[at]).sum::<f64>();
        let busiest_ns = shifts.iter().map(busy).fold(0.0, f64::max);
        let is_shared = |activity| {
            let share = |&at: &usize| times.threads[at].shares.get(&activity).map_or(0, |it| it.total_ns);
            shifts.iter().flatten().map(share).sum::<u64>() as f64 >= SOME_WORK * self.runtime_ns
        };
        let shares =
            work(&times.threads[main], times).any(|it| it.1 >= TRACE * self.runtime_ns && is_shared(it.0));
        leads_pool
            || competes
            || shares
            || self.busy_ns[main] + busiest_ns > (1.0 + SOME_WORK) * self.runtime_ns
    }

    /// The workers of each process.
    pub fn by_process(&self) -> impl Iterator<Item = &[Worker]> {
        self.workers.chunk_by(|a, b| a.process == b.process)
    }

    pub fn mean_busy_ns(&self) -> f64 {
        self.workers.iter().map(|it| it.busy_ns).sum::<f64>() / self.workers.len().max(1) as f64
    }

    pub fn most_busy_ns(&self) -> f64 {
        self.workers.iter().map(|it| it.busy_ns).fold(0.0, f64::max)
    }
}

/// A thread's time in each activity that is work.
fn work(thread: &ThreadTimes, times: &Times) -> impl Iterator<Item = (ActivityId, f64)> {
    let shares = thread.shares.iter().filter(|it| times.activities[*it.0].sort.is_work());
    shares.map(|(&activity, share)| (activity, share.total_ns as f64))
}
