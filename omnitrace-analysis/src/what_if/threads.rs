//! Moves the threads through their work and their waits.

use rustc_hash::FxHashMap;

use super::change::{Mask, Speeds};
use super::moment::Moment;
use super::shares::{Samples, Shares};
use super::steps::WaitKind;
use super::trail::{Trail, Walker};
use crate::stream::ThreadId;
use crate::timelines::Timelines;

#[derive(Default)]
struct Thread {
    now: Moment,
    /// The changes that apply to its work, and those that apply to it now.
    pace: Mask,
    mask: Mask,
    /// How many waits it is in, and how many of those are certainly no work.
    waits: u32,
    blocked: u32,
    /// Since when it has been ready to go on, for its own part.
    ready: Moment,
    /// When all that its wait needs of others has come.
    taken: Option<Moment>,
    /// When the flow begins that it waits for.
    flow_ns: u64,
    /// The barrier at which it is, while none has left that.
    barrier: Option<u64>,
    /// Those since `now`.
    samples: Samples,
}

/// Those who are at a barrier. When the first leaves it all have come, and whoever comes next is in the next round.
#[derive(Default)]
struct Round {
    members: Vec<u32>,
    arrived: Option<Moment>,
}

pub struct Threads<'a> {
    timelines: &'a Timelines<'a>,
    speeds: &'a Speeds,
    shares: &'a mut Shares,
    pub trail: Trail,
    all: FxHashMap<ThreadId, Thread>,
    /// By process and barrier.
    rounds: FxHashMap<(u32, u64), Round>,
}

fn is_blocked(manner: WaitKind) -> bool {
    !matches!(manner, WaitKind::Flow(_) | WaitKind::Launch)
}

impl<'a> Threads<'a> {
    pub fn new(
        timelines: &'a Timelines<'a>,
        speeds: &'a Speeds,
        shares: &'a mut Shares,
        trail: Trail,
    ) -> Self {
        Self { timelines, speeds, shares, trail, all: FxHashMap::default(), rounds: FxHashMap::default() }
    }

    /// The main thread starts with its process. Another has gained as much at its first step as the main one has by then.
    #[cold]
    fn start(&mut self, id: ThreadId, ns: u64) {
        let mut now = Moment::start(self.timelines.time.start);
        if id.thread == 0 {
            self.trail.turn(&mut now, Walker::Unstarted(id.process), 0);
            now.advance(self.timelines.outlines[id.process as usize].time.start.min(ns), 0.0);
        } else {
            now = self.now(ThreadId { thread: 0, ..id }, ns);
        }
        self.trail.turn(&mut now, Walker::Thread(id), 0);
        self.all.insert(id, Thread { now, ..Thread::default() });
    }

    /// Brings a thread up to a time.
    #[inline]
    fn at(&mut self, id: ThreadId, ns: u64) -> (&mut Thread, &mut Trail) {
        if !self.all.contains_key(&id) {
            self.start(id, ns);
        }
        let thread = self.all.entry(id).or_default();
        if ns > thread.now.ns {
            let mut left = self.speeds.left(thread.mask);
            if thread.blocked == 0 {
                left *= 1.0 - self.shares.saved(id, ns - thread.now.ns, std::mem::take(&mut thread.samples));
            }
            thread.now.advance(ns, 1.0 - left);
        }
        (thread, &mut self.trail)
    }

    pub fn now(&mut self, id: ThreadId, ns: u64) -> Moment {
        self.at(id, ns).0.now
    }

    pub fn pace(&mut self, id: ThreadId, ns: u64, mask: Mask) {
        let (thread, trail) = self.at(id, ns);
        thread.pace = mask;
        if thread.blocked == 0 {
            thread.apply(mask, id, trail);
        }
    }

    pub fn sample(&mut self, id: ThreadId, ns: u64, weight_ns: u64, mask: Mask) {
        if !self.all.contains_key(&id) {
            self.start(id, ns);
        }
        if let Some(thread) = self.all.get_mut(&id).filter(|it| it.blocked == 0) {
            thread.samples.add(weight_ns as f64, 1.0 - self.speeds.left(mask));
        }
    }

    /// A thread that is in no wait now would wait right here, if it had to.
    pub fn take(&mut self, id: ThreadId, ns: u64, given: Moment) {
        let (thread, trail) = self.at(id, ns);
        if thread.waits > 0 {
            given.join(&mut thread.taken);
        } else {
            thread.now = thread.now.and(given);
            trail.turn(&mut thread.now, Walker::Thread(id), thread.mask);
        }
    }

    /// The device has made room for a launch, if that has begun to wait by then.
    pub fn take_room(&mut self, id: ThreadId, made: Moment) {
        if let Some(thread) = self.all.get_mut(&id).filter(|it| it.ready.ns < made.ns) {
            made.join(&mut thread.taken);
        }
    }

    pub fn begin_wait(&mut self, id: ThreadId, ns: u64, manner: WaitKind, mask: Mask) {
        let (thread, trail) = self.at(id, ns);
        (thread.waits, thread.ready) = (thread.waits + 1, thread.now);
        if is_blocked(manner) {
            thread.blocked += 1;
            thread.apply(mask, id, trail);
        }
        match manner {
            WaitKind::Flow(flow_ns) => thread.flow_ns = flow_ns,
            WaitKind::Barrier(barrier) => {
                thread.barrier = Some(barrier);
                let (arrival, round) = (thread.ready, self.rounds.entry((id.process, barrier)).or_default());
                round.members.push(id.thread);
                arrival.join(&mut round.arrived);
            }
            _ => {}
        }
    }

    /// A region that is over before the flow begins was work, and the wait comes after it.
    pub fn rest(&mut self, id: ThreadId, ns: u64) {
        let (thread, _) = self.at(id, ns);
        if thread.waits > 0 && ns <= thread.flow_ns {
            thread.ready = thread.now;
        }
    }

    pub fn interrupt(&mut self, id: ThreadId, ns: u64) {
        if let Some(barrier) = self.at(id, ns).0.barrier.take()
            && let Some(round) = self.rounds.get_mut(&(id.process, barrier))
        {
            round.members.retain(|&it| it != id.thread);
        }
    }

    pub fn end_wait(&mut self, id: ThreadId, ns: u64, manner: WaitKind) {
        let barrier = self.at(id, ns).0.barrier.filter(|&it| manner == WaitKind::Barrier(it));
        if let Some(Round { members, arrived: Some(arrived) }) =
            barrier.and_then(|it| self.rounds.remove(&(id.process, it)))
        {
            for thread in members {
                let member = self.all.entry(ThreadId { thread, ..id }).or_default();
                member.barrier = None;
                arrived.join(&mut member.taken);
            }
        }
        let speeds = self.speeds;
        let (thread, trail) = self.at(id, ns);
        if let Some(taken) = thread.taken.take() {
            let mut now = if manner == WaitKind::Sleep && taken.ns > thread.ready.ns {
                taken
            } else {
                thread.ready.and(taken)
            };
            trail.turn(&mut now, Walker::Thread(id), thread.mask);
            now.advance(ns, 1.0 - speeds.left(thread.mask));
            thread.now = now.and(thread.ready);
            if thread.now.turn.turn != now.turn.turn {
                trail.turn(&mut thread.now, Walker::Thread(id), thread.mask);
            }
        }
        (thread.waits, thread.ready) = (thread.waits.saturating_sub(1), thread.now);
        thread.blocked = thread.blocked.saturating_sub(is_blocked(manner).into());
        if thread.blocked == 0 {
            thread.apply(thread.pace, id, trail);
        }
    }
}

impl Thread {
    fn apply(&mut self, mask: Mask, id: ThreadId, trail: &mut Trail) {
        if std::mem::replace(&mut self.mask, mask) != mask {
            trail.turn(&mut self.now, Walker::Thread(id), mask);
        }
    }
}
