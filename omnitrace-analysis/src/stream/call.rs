//! A wrapped call, as those who find the causes of waits are told of it.

use super::event::{Actor, Awaited, Cause, Event, Kind, Need, ThreadId, Wait};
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

/// Whether needs are among the wanted events.
pub fn keeps_needs(keep: fn(&Kind) -> bool) -> bool {
    keep(&Kind::Need(Need { who: Actor::Work(0), of: Cause { ns: 0, by: Actor::Work(0) } }))
}

/// Says that a wait could not have ended before a moment, or work not have begun.
pub fn need((number, event): &Numbered, of: Cause) -> Option<Numbered> {
    let &Event { process, name, .. } = event;
    let (ns, who) = match event.kind {
        Kind::Wait(Wait { thread, .. }) => (event.end_ns(), Actor::Thread(ThreadId { process, thread })),
        Kind::Work(work) => (event.ns, Actor::Work(work.id)),
        _ => return None,
    };
    let kind = Kind::Need(Need { who, of: Cause { ns: of.ns.min(ns), ..of } });
    Some((*number, Event { ns, duration_ns: 0, process, name, fields: Vec::new(), kind }))
}

/// What was there before the wait began has held nobody up.
pub fn ended_by((number, mut event): Numbered, cause: Option<Cause>) -> Numbered {
    if let Kind::Wait(wait) = &mut event.kind {
        wait.cause = cause.filter(|cause| cause.ns > event.ns);
    }
    (number, event)
}
