//! A wrapped call, as those who find the causes of waits are told of it.

use super::event::{Awaited, Cause, Event, Kind, ThreadId, Wait};
use super::names::NameId;

/// An event, and its place among those of its process that begin at the same time.
pub type Numbered = (u64, Event);

/// A region that has ended with facts, or a mark that has some.
#[derive(Clone, Copy)]
pub struct Call {
    pub thread: ThreadId,
    pub name: NameId,
    pub begin_ns: u64,
    pub end_ns: u64,
    /// Rises with the ends of a thread's calls, and is used by no event yet.
    pub number: u64,
    /// How many begins and ends the replay had given before the call's begin, and before its end.
    pub steps: [u64; 2],
}

impl Call {
    /// A wait that spans the call, and has no cause yet.
    pub fn wait(&self, awaited: Awaited, object: u64) -> Numbered {
        let Self { thread: ThreadId { process, thread }, name, begin_ns: ns, end_ns, number, .. } = *self;
        let kind = Kind::Wait(Wait { thread, awaited, object, cause: None });
        (
            number,
            Event { ns, duration_ns: end_ns.saturating_sub(ns), process, name, fields: Vec::new(), kind },
        )
    }
}

/// What was there before the wait began has held nobody up.
pub fn ended_by((number, mut event): Numbered, cause: Option<Cause>) -> Numbered {
    if let Kind::Wait(wait) = &mut event.kind {
        wait.cause = cause.filter(|cause| cause.ns > event.ns);
    }
    (number, event)
}
