//! The chain of work that set a run's length.
//!
//! The path is `walk`ed back from the end, along the `waits` of the stream and their causes. A second replay of the
//! journals `charge`s each of its legs to what its thread was doing. Waits and legs are kept in temporary files once
//! they are many, so memory follows the threads and the names, and not the length of the run.

mod charge;
mod crossings;
mod lane;
mod legs;
mod sleepers;
mod stacks;
mod stretches;
mod times;
mod waits;
mod walk;

use std::collections::BTreeSet;

pub(crate) use legs::{Leg, Legs, Owner};
use rustc_hash::{FxHashMap, FxHashSet};
pub(crate) use stretches::Stretches;
pub use times::Times;
pub(crate) use times::{ActivityId, ThreadTimes};
pub(crate) use waits::{Holdup, Waits};

use self::charge::charge;
use self::lane::Pieces;
use self::legs::Cursor;
use crate::activity::{Activity, Place, Sort};
use crate::stream::{Kind, ThreadId};
use crate::timelines::Timelines;
use crate::{Error, parallel};

/// Whether the path needs events of this kind in its stream.
pub fn needs(kind: &Kind) -> bool {
    matches!(kind, Kind::Wait(_) | Kind::Work(_) | Kind::Collective(_) | Kind::Step | Kind::ThreadEnd { .. })
}

/// The critical path of a run.
pub struct CriticalPath<'a> {
    pub(crate) timelines: &'a Timelines<'a>,
    pub(crate) waits: Waits,
    /// The helper threads that only slept.
    pub(crate) sleepers: FxHashSet<ThreadId>,
    pub(crate) legs: Legs,
}

impl<'a> CriticalPath<'a> {
    /// Finds the path that fills the run's time.
    pub fn find(timelines: &'a Timelines<'a>) -> Result<Self, Error> {
        let (waits, crossings) = Waits::of(timelines)?;
        let sleepers = sleepers::sleepers(timelines, &waits);
        let legs = walk::walk(timelines, &waits, &sleepers, crossings)?;
        Ok(Self { timelines, waits, sleepers, legs })
    }

    /// Another path through the same run.
    pub(crate) fn along(self, legs: Legs) -> Self {
        Self { legs, ..self }
    }

    /// What the path is made of.
    pub fn times(&self) -> Result<Times, Error> {
        self.times_with(&[])
    }

    /// The same, with all the time of the processes on the path and of these.
    pub(crate) fn times_with(&self, others: &[u32]) -> Result<Times, Error> {
        let (mut times, mut processes) = (Times::default(), self.processes());
        processes.extend(others);
        let processes = Vec::from_iter(processes);
        let charged = |at| charge(self.timelines, &self.waits, &self.legs, processes[at], None, true);
        parallel::each(processes.len(), charged, |_, charged| times.add_process(charged))?;
        times.add_counted_calls(self.timelines);
        for (owner, activity) in self.threadless() {
            let mut ns = 0;
            self.each_leg(owner, |leg| ns += leg.to_ns - leg.from_ns)?;
            let id = times.add(owner.process(), &activity, ns);
            if let Owner::Work(process, name) = owner {
                times.on_devices.insert((process, name), (id, ns));
            }
        }
        Ok(times)
    }

    /// Gives the path piece by piece, in order: a name, a begin and an end. Samples name none of them.
    pub fn pieces(&self, mut piece: impl FnMut(&str, u64, u64)) -> Result<(), Error> {
        let (mut pieces, mut names) = (Pieces::new(), FxHashMap::default());
        for process in self.processes() {
            let charged = charge(self.timelines, &self.waits, &self.legs, process, Some(&mut pieces), true)?;
            names.extend(charged.activities.into_iter().map(|(place, it)| ((process, place), it.name)));
        }
        // The legs of no thread are pieces as they are, under the number of no process.
        for (number, (owner, activity)) in self.threadless().enumerate() {
            let place = Place::Region(number as u32);
            names.insert((u32::MAX, place), activity.name);
            self.each_leg(owner, |leg| pieces.push((leg.from_ns, 0), &(u32::MAX, place, leg.to_ns)))?;
        }
        for entry in pieces.finish()?.read()? {
            let ((from_ns, _), (process, place, to_ns)) = entry?;
            piece(&names[&(process, place)], from_ns, to_ns);
        }
        Ok(())
    }

    /// The processes whose threads have legs.
    fn processes(&self) -> BTreeSet<u32> {
        self.legs.keys().filter(|owner| matches!(owner, Owner::Thread(_))).map(Owner::process).collect()
    }

    /// The owners that are no threads.
    fn threadless(&self) -> impl Iterator<Item = (Owner, Activity)> {
        self.legs.keys().filter_map(|owner| {
            let (name, sort) = match owner {
                Owner::Thread(_) => return None,
                Owner::Work(_, name) => (&*self.timelines.stream.names[name].text, Sort::Device),
                Owner::Device(_) => ("(waiting for the device)", Sort::Overhead),
                Owner::Unstarted(_) => ("(before the process started)", Sort::Launch),
                Owner::Ended(_) => ("(after the process ended)", Sort::Launch),
                Owner::NotKept(_) => ("(timeline not kept)", Sort::NotKept),
            };
            Some((owner, Activity { name: name.into(), sort }))
        })
    }

    pub(crate) fn each_leg(&self, owner: Owner, leg: impl FnMut(Leg)) -> Result<(), Error> {
        let mut legs = Cursor::new(&self.legs, owner);
        legs.within(0..u64::MAX, leg);
        legs.failure.map_or(Ok(()), |error| Err(Error::Scratch(error)))
    }
}
