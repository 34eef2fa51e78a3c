//! What the stream is made of. Times are nanoseconds of the run's clock.

use omnitrace_journal::format::attachment::Value as Attached;
use serde::{Deserialize, Serialize};

use super::names::{NameId, Names};

/// Something that happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// When it began.
    pub ns: u64,
    /// How long it lasted; 0 for an instant.
    pub duration_ns: u64,
    /// The place of its process in the run.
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

    pub(crate) fn field(&self, key: &str, names: &Names) -> Option<&Value> {
        self.fields.iter().find(|it| &*names[it.0].text == key).map(|it| &it.1)
    }

    pub(crate) fn text(&self, key: &str, names: &Names) -> Option<String> {
        if let Value::Text(text) = self.field(key, names)? { Some(text.clone()) } else { None }
    }

    /// Changes all its times. It must have no cause in another process.
    pub(super) fn retime(&mut self, time: impl Fn(u64) -> u64) {
        (self.ns, self.duration_ns) = (time(self.ns), time(self.end_ns()) - time(self.ns));
        let causes = match &mut self.kind {
            Kind::Wait(wait) => [wait.cause.as_mut(), None],
            Kind::Work(work) => [work.launch.as_mut(), work.after.as_mut()],
            Kind::Need(need) => [Some(&mut need.of), None],
            _ => return,
        };
        causes.into_iter().flatten().for_each(|cause| cause.ns = time(cause.ns));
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
    /// A rank hands an operation of a collective library to its device.
    Collective(Collective),
    /// A training step ends. It is there beside its mark.
    Step,
    /// A counter takes this value.
    Counter(f64),
    /// A time in which a thread may have been unable to go on.
    Wait(Wait),
    /// The thread has no later event, unless it records again in its last destructors.
    ThreadEnd { thread: u32 },
    /// A time of which the process's timeline was not kept.
    Gap,
    /// Someone goes on, and could not have before an earlier moment. Those between MPI's calls are not among the events.
    Need(Need),
}

/// What someone has needed, whether or not it had to be waited for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Need {
    /// A thread at the end of a call or a flow, or work at its begin.
    pub who: Actor,
    /// What had to come first.
    pub of: Cause,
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

impl Value {
    /// None for an attachment that is no field.
    pub(super) fn of(attached: Attached<'_>) -> Option<Self> {
        Some(match attached {
            Attached::Int(value) => Self::Integer(value.into()),
            Attached::Uint(value) | Attached::Pointer(value) => Self::Integer(value.into()),
            Attached::Float(value) | Attached::Metric(value) => Self::Float(value),
            Attached::Bool(value) => Self::Bool(value),
            Attached::Text(bytes) | Attached::Title(bytes) => {
                Self::Text(String::from_utf8_lossy(bytes).into())
            }
            _ => return None,
        })
    }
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
    /// Whether it is another rank that is waited for.
    pub fn is_in_mpi(self) -> bool {
        matches!(self, Self::Message | Self::Receiver | Self::Collective)
    }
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
    /// The work that it may have waited for: that which its queue or an event puts before it or, if that does not explain
    /// its begin, the last to end before then.
    pub after: Option<Cause>,
    /// The collective operation that it carries out, or the first of several.
    pub part: Option<Part>,
}

/// One rank's part in a collective operation on devices. The parts of one operation differ only in their ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    /// The same in all its members.
    pub communicator: u64,
    /// What the operation is called.
    pub operation: NameId,
    /// How many of that name came before it on the communicator. A send or a receive is matched with nothing, and has none.
    pub sequence: Option<u64>,
    /// Its number in the communicator.
    pub rank: u32,
}

/// What a rank has said of its [`Part`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Collective {
    /// Which it is.
    pub part: Part,
    /// How many ranks the communicator has.
    pub members: u32,
    /// Whether none can finish before all have begun.
    pub needs_all: bool,
    /// The size of its larger buffer, and the least that must cross each rank's link.
    pub bytes: [u64; 2],
    /// How it stands to a kernel.
    pub kernel: Carrier,
}

/// The kernel of a [`Collective`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Carrier {
    /// A [`Work`] has its part. That work carries so many bytes in all, with those of the operations that share it.
    Own([u64; 2]),
    /// It shares the kernel of an earlier one.
    Shared,
    /// It was launched, and has not been reported: it has not ended, or was only captured into a graph.
    Unreported,
    /// No launch was seen.
    Unknown,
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
