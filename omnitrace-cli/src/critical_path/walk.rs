//! Walks back from the end of a run. Wherever the walker finds a wait, it crosses to what was waited for.

use omnitrace_journal::replay::Names;
use rustc_hash::FxHashMap;

use super::waits::{Arrival, Awaited, Waits, Work};

/// Work that starts this soon after the work before it in its queue has waited for that.
const BACK_TO_BACK_NS: u64 = 20_000;

/// Who had the path for a time.
#[derive(Clone, Copy)]
pub enum Owner<'a> {
    /// Whichever region was open on this thread.
    Thread(u32),
    Named(&'a str),
}

pub struct Leg<'a> {
    pub owner: Owner<'a>,
    pub from_ns: u64,
    pub to_ns: u64,
}

#[derive(Clone, Copy)]
enum Place {
    Thread(u32),
    Work(usize),
}

struct Walker {
    /// Its arrivals are by thread and time, and its work by its end.
    waits: Waits,
    /// The work before each in its queue.
    before: Vec<Option<usize>>,
    /// The least time from a launch to its work.
    latency_ns: u64,
}

/// The legs from the end back to the start. They leave no gap.
pub fn walk(mut waits: Waits, start_ns: u64, end_ns: u64, names: &Names) -> Vec<Leg<'_>> {
    waits.arrivals.sort_by_key(|it| (it.thread, it.ns));
    waits.sources.values_mut().for_each(|sources| sources.sort_unstable());
    waits.work.sort_by_key(|work| work.end_ns);
    let mut newest = FxHashMap::default();
    let before = waits.work.iter().enumerate().map(|(at, work)| newest.insert(work.queue, at)).collect();
    let latest = waits
        .last_ns
        .iter()
        .max_by_key(|(thread, ns)| (**thread == 0, **ns))
        .map_or(0, |(thread, _)| *thread);
    let mut walker = Walker { waits, before, latency_ns: 0 };
    let latencies = walker.waits.work.iter().filter_map(|work| Some(work.begin_ns - walker.launch(work)?.0));
    walker.latency_ns = latencies.min().unwrap_or(0);

    let (mut legs, mut place, mut now) = (Vec::new(), Place::Thread(latest), end_ns);
    while now > start_ns {
        // Where this place took over, the time in between, and where the path was until then.
        let (owner, took_over, between, (next, handed_over)) = match place {
            Place::Thread(thread) => {
                let (ns, cause) = walker.last_wait(thread, now).unwrap_or((start_ns, (place, start_ns)));
                (Owner::Thread(thread), ns, Owner::Thread(thread), cause)
            }
            Place::Work(at) => {
                let work = &walker.waits.work[at];
                let cause = walker.cause(at).unwrap_or((Place::Thread(latest), work.begin_ns));
                (
                    Owner::Named(&names.get(work.name).text),
                    work.begin_ns,
                    Owner::Named("(waiting for the device)"),
                    cause,
                )
            }
        };
        for (owner, ns) in [(owner, took_over), (between, handed_over)] {
            let from_ns = ns.clamp(start_ns, now);
            legs.extend((from_ns < now).then_some(Leg { owner, from_ns, to_ns: now }));
            now = from_ns;
        }
        place = next;
    }
    legs
}

impl Walker {
    fn source(&self, id: u64, before_ns: u64) -> Option<(u64, u32)> {
        let sources = self.waits.sources.get(&id)?;
        sources[..sources.partition_point(|source| source.0 < before_ns)].last().copied()
    }

    fn launch(&self, work: &Work) -> Option<(u64, u32)> {
        self.source(work.launch, work.begin_ns)
    }

    /// The work that ends last before this time.
    fn work_before(&self, ns: u64) -> Option<usize> {
        self.waits.work.partition_point(|work| work.end_ns < ns).checked_sub(1)
    }

    /// The thread's last real wait up to `now`: when it was over, and what ended it when. That is always earlier.
    fn last_wait(&self, thread: u32, now: u64) -> Option<(u64, (Place, u64))> {
        let arrivals = &self.waits.arrivals
            [..self.waits.arrivals.partition_point(|it| (it.thread, it.ns) <= (thread, now))];
        arrivals.iter().rev().take_while(|it| it.thread == thread).find_map(
            |&Arrival { ns, since_ns, awaited, .. }| {
                let (place, ready_ns) = match awaited {
                    Awaited::Device => {
                        self.work_before(ns).map(|at| (Place::Work(at), self.waits.work[at].end_ns))?
                    }
                    Awaited::Flow(id) | Awaited::FlowAfterRegion(id) => {
                        self.source(id, ns).map(|it| (Place::Thread(it.1), it.0))?
                    }
                };
                // A region that went on long after the flow had begun was at work.
                let was_work =
                    matches!(awaited, Awaited::FlowAfterRegion(_)) && 10 * (ns - ready_ns) > ns - since_ns;
                (ready_ns > since_ns && !was_work).then_some((ns, (place, ready_ns)))
            },
        )
    }

    /// What a piece of work waited for last: earlier work, or its launch.
    fn cause(&self, at: usize) -> Option<(Place, u64)> {
        let (all, launch) = (&self.waits.work, self.launch(&self.waits.work[at]));
        let in_queue = self.before[at].filter(|&it| all[it].end_ns + BACK_TO_BACK_NS >= all[at].begin_ns);
        let earlier = in_queue
            .or_else(|| self.work_before(all[at].begin_ns))
            .map(|it| (Place::Work(it), all[it].end_ns));
        let earlier = earlier.filter(|work| launch.is_none_or(|launch| work.1 >= launch.0 + self.latency_ns));
        earlier.or(launch.map(|(ns, thread)| (Place::Thread(thread), ns)))
    }
}
