//! What the stream is made of. Times are nanoseconds of the run's clock.

use serde::{Deserialize, Serialize};

use super::names::NameId;

/// Something that happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// When it began.
    pub ns: u64,
    /// How long it lasted; 0 for an instant.
    pub duration_ns: u64,
    /// Its process, counted in the order in which they were added to the stream.
    pub process: u32,
    /// What it is called. A wait has the name of the region or the mark that shows it.
    pub name: NameId,
    /// Its arguments and what its components measured.
    pub fields: Vec<(NameId, Value)>,
    /// What it is.
    pub kind: Kind,
}

impl Event {
    /// When it was over.
    pub fn end_ns(&self) -> u64 {
        self.ns.saturating_add(self.duration_ns)
    }
}

/// What an event is. A `thread` is a number in the event's process, where the main one is 0.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Kind {
    /// A region with `depth` others around it, which come before it. The program has ended a `complete` one.
    Region { thread: u32, depth: u32, complete: bool },
    /// An instant inside `depth` regions. The text of a `titled` one is its first field, and its name gives only the
    /// category: such texts can be as many as the marks.
    Mark { thread: u32, depth: u32, titled: bool },
    /// A span, or the life of a future.
    Span { complete: bool },
    /// What a device did.
    Work(Work),
    /// A counter takes this value.
    Counter(f64),
    /// A time in which a thread may have been unable to go on.
    Wait(Wait),
    /// A message, from the begin of its send until the end of the call that completed its receive. The event has the
    /// sender's process, and the name of the call that sent.
    Message(Message),
    /// The thread has no later event, unless it records again in its last destructors.
    ThreadEnd { thread: u32 },
    /// A time of which the process's timeline was not kept.
    Gap,
}

/// The value of a field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Value {
    Integer(i128),
    Float(f64),
    Bool(bool),
    Text(String),
}

/// A time in which a thread may have been unable to go on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wait {
    /// Who waited.
    pub thread: u32,
    /// For what.
    pub awaited: Awaited,
    /// The lock, the barrier or the communicator; 0 if there is none.
    pub object: u64,
    /// What let it go on, at a moment within the wait. There is none if that was there beforehand, or was not recorded.
    pub cause: Option<Cause>,
}

/// What a thread waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Awaited {
    /// To be created.
    Start,
    /// The end of another thread.
    Join,
    /// One of the program's own flows.
    Flow,
    /// Work on a device.
    Device,
    /// A mutex, or another kind of lock.
    Lock,
    /// The other threads at a barrier.
    Barrier,
    /// The tasks that it has made.
    Tasks,
    /// A condition variable, a channel or the end of a park.
    Condition,
    /// A semaphore.
    Semaphore,
    /// The next parallel region.
    Fork,
    /// A message. So does a call that has no cause, and may have waited for a receiver or a request.
    Message,
    /// The receiver of a message.
    Receiver,
    /// The other ranks of a collective operation.
    Collective,
}

impl Awaited {
    /// Whether a journal holds what it takes to find the cause of such a wait.
    pub fn has_recorded_cause(self) -> bool {
        matches!(self, Self::Start | Self::Join | Self::Flow | Self::Device)
    }
}

/// A send, and the receive that took it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// Who began the send.
    pub sender: ThreadId,
    /// Who completed the receive.
    pub receiver: ThreadId,
    /// The program's tag.
    pub tag: i32,
    /// The size of its data.
    pub bytes: u64,
}

/// A piece of work on a device.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Work {
    /// Above 0, and unique in the stream.
    pub id: u64,
    /// The name of its queue.
    pub queue: NameId,
    /// The call that launched it.
    pub launch: Option<Cause>,
    /// The work that it may have waited for: that right before it in its queue, or else the last to end before it began.
    pub after: Option<Cause>,
}

/// The moment at which someone let another go on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cause {
    /// When.
    pub ns: u64,
    /// Who.
    pub by: Actor,
}

/// Someone who can be waited for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Actor {
    /// A thread.
    Thread(ThreadId),
    /// The [`Work`] with this id.
    Work(u64),
}

/// One thread of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ThreadId {
    /// As in [`Event::process`].
    pub process: u32,
    /// Its number there.
    pub thread: u32,
}
