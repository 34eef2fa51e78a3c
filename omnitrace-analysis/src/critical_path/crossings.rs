//! The places where the path can change hands, kept so that the latest comes first.

use serde::{Deserialize, Serialize};

use super::stacks::Stacks;
use crate::Error;
use crate::collectives::Arrival;
use crate::sorter::Sorter;
use crate::stream::{Actor, Awaited, Cause, Event, ThreadId, Wait, Work};

/// Stands for some waits that are alike.
pub type HoldupId = u32;

/// A wait that someone has ended.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Crossing {
    pub cause: Cause,
    /// How long before that it began.
    pub waited_ns: u64,
    pub holdup: HoldupId,
}

impl Crossing {
    pub fn begin_ns(&self) -> u64 {
        self.cause.ns - self.waited_ns
    }
}

pub struct Crossings {
    /// By who waited.
    pub waits: Stacks<ThreadId, Crossing>,
    /// The waits for locks once more, by the times of their causes.
    pub lockouts: Sorter<Crossing>,
    /// By its end, with the other rank's that it has waited for.
    pub work: Sorter<(Event, Option<Arrival>)>,
    /// The least time from a launch to its work.
    pub latency_ns: u64,
}

impl Crossings {
    pub fn new() -> Self {
        Self { waits: Stacks::new(), lockouts: Sorter::new(), work: Sorter::new(), latency_ns: u64::MAX }
    }

    /// Each thread's come in order.
    pub fn add_wait(&mut self, process: u32, wait: Wait, crossing: Crossing) -> Result<(), Error> {
        if wait.awaited == Awaited::Lock && matches!(crossing.cause.by, Actor::Thread(_)) {
            self.lockouts.push((!crossing.cause.ns, 0), &crossing);
        }
        self.waits.push(ThreadId { process, thread: wait.thread }, crossing).map_err(Error::Scratch)
    }

    pub fn add_work(&mut self, event: &Event, Work { id, launch, .. }: Work, arrival: Option<Arrival>) {
        let latency_ns = launch.map_or(u64::MAX, |launch| event.ns.saturating_sub(launch.ns));
        self.latency_ns = self.latency_ns.min(latency_ns);
        self.work.push((!event.end_ns(), !id), &(event.clone(), arrival));
    }
}
