//! Walks back from the end of a run. Wherever the walker finds a wait, it crosses to what was waited for.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::sorter::{Sorted, Sorter};
use crate::stream::{Actor, Cause, Event, Kind, NameId, Stream, ThreadId, Wait, Work};

/// Who had the path for a time.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Owner {
    /// Whichever region was open on this thread.
    Thread(ThreadId),
    Work(NameId),
    /// Nobody: the next work had what it needed, and had not begun.
    Device,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Leg {
    pub owner: Owner,
    pub from_ns: u64,
    pub to_ns: u64,
}

/// The places where the path can change hands.
pub struct Crossings {
    /// The waits that have a cause, and all work; what ends last comes first.
    events: Sorted<Event>,
    /// The main thread or, if that has no events, the one that ends last.
    last_thread: ThreadId,
    /// The least time from a launch to its work.
    latency_ns: u64,
    /// Whether there is any wait of a kind that can be followed, however short.
    pub has_waits: bool,
}

impl Crossings {
    pub fn of(stream: &Stream) -> Result<Self, Error> {
        let (mut events, mut latency_ns, mut has_waits) = (Sorter::new(), u64::MAX, false);
        let mut last_thread = None::<ThreadId>;
        for event in stream.events()? {
            let event = event?;
            match event.kind {
                Kind::ThreadEnd { thread } if thread == 0 || last_thread.is_none_or(|it| it.thread != 0) => {
                    last_thread = Some(ThreadId { process: event.process, thread })
                }
                Kind::Wait(Wait { awaited, cause, .. }) => {
                    has_waits |= awaited.has_recorded_cause();
                    cause.inspect(|_| events.push((!event.end_ns(), u64::MAX), &event));
                }
                Kind::Work(Work { id, launch, .. }) => {
                    latency_ns =
                        launch.map_or(latency_ns, |it| latency_ns.min(event.ns.saturating_sub(it.ns)));
                    events.push((!event.end_ns(), !id), &event);
                }
                _ => {}
            }
        }
        let last_thread = last_thread.unwrap_or(ThreadId { process: 0, thread: 0 });
        Ok(Self { events: events.finish()?, last_thread, latency_ns, has_waits })
    }

    /// The legs of the path, in order. They leave no gap in the time.
    pub fn walk(&self, time: Range<u64>) -> Result<Sorted<Leg>, Error> {
        let mut path = Path { legs: Sorter::new(), left: time };
        let mut holder = Actor::Thread(self.last_thread);
        // A cause always ends before what it causes, so one pass meets them all.
        for entry in self.events.read()? {
            let (_, event) = entry?;
            let (cause, between) = match (holder, event.kind) {
                (Actor::Thread(id), Kind::Wait(Wait { thread, cause: Some(cause), .. }))
                    if id == ThreadId { process: event.process, thread }
                        && event.end_ns() <= path.left.end =>
                {
                    path.back_to(event.end_ns(), Owner::Thread(id));
                    (cause, Owner::Thread(id))
                }
                (Actor::Work(id), Kind::Work(work)) if id == work.id => {
                    path.back_to(event.ns, Owner::Work(event.name));
                    let unknown = Cause { ns: event.ns, by: Actor::Thread(self.last_thread) };
                    (self.cause(&work).unwrap_or(unknown), Owner::Device)
                }
                _ => continue,
            };
            path.back_to(cause.ns, between);
            holder = cause.by;
        }
        path.back_to(0, if let Actor::Thread(id) = holder { Owner::Thread(id) } else { Owner::Device });
        path.legs.finish()
    }

    /// What a piece of work waited for last: earlier work, or its launch.
    fn cause(&self, work: &Work) -> Option<Cause> {
        let ready_ns = work.launch.map_or(0, |launch| launch.ns.saturating_add(self.latency_ns));
        work.after.filter(|earlier| earlier.ns >= ready_ns).or(work.launch)
    }
}

struct Path {
    legs: Sorter<Leg>,
    /// The time that has no leg yet.
    left: Range<u64>,
}

impl Path {
    fn back_to(&mut self, ns: u64, owner: Owner) {
        let from_ns = ns.max(self.left.start);
        if from_ns < self.left.end {
            self.legs.push((from_ns, 0), &Leg { owner, from_ns, to_ns: self.left.end });
            self.left.end = from_ns;
        }
    }
}
