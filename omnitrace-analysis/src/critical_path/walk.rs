//! Walks back from the end of a run. Wherever the walker finds a wait, it crosses to what was waited for.
//!
//! A cause never comes after what it causes. So each crossing is read once, and only as far as the path needs it.

use std::iter::Peekable;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::crossings::{Crossing, Crossings, HoldupId};
use super::legs::{Leg, Legs, Owner};
use super::sleepers::ended_on_cue;
use super::waits::Waits;
use crate::Error;
use crate::collectives::Arrival;
use crate::sorter::Merge;
use crate::stream::{Actor, Awaited, Cause, Event, Kind, ThreadId};
use crate::timelines::Timelines;

/// The legs of the path. They leave no gap in the run's time.
pub fn walk(
    timelines: &Timelines<'_>,
    waits: &Waits,
    sleepers: &FxHashSet<ThreadId>,
    crossings: Crossings,
) -> Result<Legs, Error> {
    let (mut work, lockouts) = (crossings.work.finish()?.read()?, crossings.lockouts.finish()?.read()?);
    let (legs, left, lockouts) = (Legs::new(), timelines.time.clone(), lockouts.peekable());
    let mut walker = Walker { timelines, legs, left, lockouts, next_waits: None, locked_out: None };
    let (mut id, mut unread) = (last_thread(timelines, waits), FxHashMap::default());
    while let Some(crossing) =
        unread.entry(id).or_insert_with(|| crossings.waits.read(id)).pop().map_err(Error::Scratch)?
    {
        let Crossing { cause, waited_ns, holdup } = crossing;
        if cause.ns > walker.left.end {
            continue;
        }
        walker.along(id, cause.ns)?;
        (walker.next_waits, walker.locked_out) = (Some((holdup, crossing.begin_ns())), None);
        let is_on_cue = |other| {
            waits.holdup(holdup).awaited == Awaited::Join
                && ended_on_cue([id, other], waited_ns, timelines, waits)
        };
        match cause.by {
            // Such a thread answers for the wait, and for nothing before it.
            Actor::Thread(other) if sleepers.contains(&other) || is_on_cue(other) => {
                walker.back_to(crossing.begin_ns(), Owner::Thread(other))?
            }
            Actor::Thread(other) => id = other,
            Actor::Work(last) => id = walker.through_device(id, last, &mut work, crossings.latency_ns)?,
        }
    }
    walker.along(id, 0)?;
    Ok(walker.legs)
}

/// The main thread of the process that was at work last or, if that has no events, its thread that ends last.
fn last_thread(timelines: &Timelines<'_>, waits: &Waits) -> ThreadId {
    let main = |process| waits.threads.get(&ThreadId { process, thread: 0 });
    let members = timelines.members.iter().copied();
    let at_work_until = |&process: &u32| {
        let outline = &timelines.outlines[process as usize];
        // A job that was killed has ranks whose last wait never ended.
        main(process).filter(|_| outline.ends_waiting).map_or(outline.time.end, |it| it.last_wait_ns)
    };
    let process = if waits.without_causes_ns(Awaited::is_in_mpi) > 0 {
        // The rank that waited least is the best guess at whom the others waited for.
        members.min_by_key(|&process| main(process).map_or(u64::MAX, |it| it.waited_ns))
    } else {
        members.max_by_key(at_work_until)
    };
    let process = process.unwrap_or(0);
    let threads = waits.threads.iter().filter(|(id, _)| id.process == process);
    let last = threads.max_by_key(|(id, it)| (id.thread == 0, it.end_ns, id.thread));
    last.map_or(ThreadId { process, thread: 0 }, |(&id, _)| id)
}

struct Walker<'a> {
    timelines: &'a Timelines<'a>,
    legs: Legs,
    /// The time that has no leg yet.
    left: Range<u64>,
    lockouts: Peekable<Merge<Crossing>>,
    /// The wait at which the path last changed hands, and its begin.
    next_waits: Option<(HoldupId, u64)>,
    /// The same for the waits of any threads for a lock that the path's thread has released.
    locked_out: Option<(HoldupId, u64)>,
}

impl Walker<'_> {
    /// Stays on a thread. One that takes a lock again and again keeps the path, while others wait all the same.
    fn along(&mut self, id: ThreadId, ns: u64) -> Result<(), Error> {
        let is_later = |it: &Result<(_, Crossing), _>| it.as_ref().map_or(true, |it| it.1.cause.ns > ns);
        while let Some(entry) = self.lockouts.next_if(is_later) {
            let (_, lockout) = entry?;
            if lockout.cause.by == Actor::Thread(id) && lockout.cause.ns <= self.left.end {
                self.back_to(lockout.cause.ns, Owner::Thread(id))?;
                let since_ns = self.locked_out.map_or(u64::MAX, |it| it.1).min(lockout.begin_ns());
                self.locked_out = Some((lockout.holdup, since_ns));
            }
        }
        self.back_to(ns, Owner::Thread(id))
    }

    /// Follows the work that a thread has waited for back to a launch, and gives the thread that made it.
    fn through_device(
        &mut self,
        waiter: ThreadId,
        mut wanted: u64,
        work: &mut Merge<(Event, Option<Arrival>)>,
        latency_ns: u64,
    ) -> Result<ThreadId, Error> {
        for entry in work {
            let (_, (Event { ns, process, name, kind, .. }, arrival)) = entry?;
            let Kind::Work(work) = kind else { continue };
            if work.id != wanted {
                continue;
            }
            // A collective operation has really begun with the kernel of its last rank.
            let own = Arrival { ns, process, launch: work.launch, after: work.after };
            self.back_to(arrival.unwrap_or(own).ns, Owner::Work(process, name))?;
            let Arrival { process, launch, after, .. } = arrival.unwrap_or(own);
            // What the work waited for last is earlier work, or else its launch.
            let ready_ns = launch.map_or(0, |launch| launch.ns.saturating_add(latency_ns));
            let cause = after.filter(|earlier| earlier.ns >= ready_ns).or(launch);
            let Some(Cause { ns, by }) = cause else { break };
            self.back_to(ns, Owner::Device(process))?;
            match by {
                Actor::Thread(launcher) => return Ok(launcher),
                Actor::Work(earlier) => wanted = earlier,
            }
        }
        Ok(waiter)
    }

    fn back_to(&mut self, ns: u64, owner: Owner) -> Result<(), Error> {
        let (process, blind) = (owner.process(), &self.timelines.blind);
        let (life, ns) = (&self.timelines.outlines[process as usize].time, ns.max(self.left.start));
        while ns < self.left.end {
            let to_ns = self.left.end;
            let holdup = [self.locked_out, self.next_waits].into_iter().flatten().find(|it| it.1 < to_ns);
            let edges = [blind.start, blind.end, life.start, life.end, holdup.map_or(0, |it| it.1)];
            let from_ns = edges.into_iter().filter(|&edge| edge < to_ns).fold(ns, u64::max);
            let owner = match owner {
                _ if blind.contains(&from_ns) => Owner::NotKept(process),
                _ if from_ns < life.start => Owner::Unstarted(process),
                _ if from_ns >= life.end => Owner::Ended(process),
                owner => owner,
            };
            let leg = Leg { from_ns, to_ns, holdup: holdup.map(|it| it.0) };
            self.legs.push(owner, leg).map_err(Error::Scratch)?;
            self.left.end = from_ns;
        }
        Ok(())
    }
}
