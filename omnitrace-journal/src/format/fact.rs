//! Facts: what a wrapper saw of a call, from which the analysis works out who waited for whom.
//!
//! A fact is an attachment of its own type, on the end of the call's region or on a mark. Those from 32 up, which are
//! about threads, may also be on its begin. Its first word has its kind in the lowest byte. A reader skips kinds that it
//! does not know, and words after those that it knows.
//!
//! ```text
//! kind                  byte 1       bits 32 to 63   further words
//! 1  Blocks             for what     -               object
//! 2  Sent               synchronous  request         communicator, peer | tag << 32, bytes
//! 3  ReceivePosted      -            request         communicator, peer | tag << 32
//! 4  Received           -            request         communicator, peer | tag << 32, bytes
//! 5  Probed             -            -               communicator, peer | tag << 32, bytes
//! 6  Collective         pattern      request         communicator, members | root << 32, sequence, bytes
//! 7  Completed          -            request
//! 8  Polled             -            -
//! 9  Missed             -            -
//! 10 Spun               -            -               nanoseconds
//! 32 Waits              for what     -               object
//! 33 LetGo              -            tid             nanoseconds ago
//! 34 Relocked           -            tid             nanoseconds ago, mutex
//! 35 Forked             -            tid             nanoseconds ago
//! 36 Started            -            tid
//! 37 Late               -            -               nanoseconds
//! ```
//!
//! Kind 64 is a [`DeviceCollective`](super::device_collective::DeviceCollective), and 65 a
//! [`DeviceOrder`](super::device_order::DeviceOrder).

use smallvec::{SmallVec, smallvec};

use super::attachment::{self, Value};

/// Tells a process's unfinished operations apart. A number is free again once its operation is complete.
pub type Request = u32;

/// The request of an operation that begins and ends in one call.
pub const NO_REQUEST: Request = 0;

/// The request of a send that waits for nobody, as a buffered one. No [`Fact::Completed`] follows.
pub const UNAWAITED: Request = u32::MAX;

/// The peer of a receive that takes a message from anyone.
pub const ANY_PEER: u32 = u32::MAX;

/// The tag of a receive that takes a message with any.
pub const ANY_TAG: i32 = -1;

/// One thing that happened in a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Fact {
    /// The call may have waited for others. `object` is the same for all who wait on one thing, or 0.
    Blocks { on: Blocker, object: u64 },
    /// A send began. A `synchronous` one cannot complete before its receive is posted.
    Sent { message: Message, synchronous: bool, request: Request },
    /// A receive was posted. Messages that are alike go to receives in the order of their posting.
    /// It may ask for [`ANY_PEER`] and [`ANY_TAG`].
    ReceivePosted { communicator: u64, peer: u32, tag: i32, request: Request },
    /// A receive is complete, with the sender, the tag and the size that the message really had.
    Received { message: Message, request: Request },
    /// A message was found, and left for a later receive.
    Probed(Message),
    /// The process entered a collective operation.
    Collective { collective: Collective, request: Request },
    /// A send or a collective operation is complete, or a receive was cancelled.
    Completed { request: Request },
    /// A test or a probe that does not block has found nothing.
    Polled,
    /// Before this call, the process sent, posted or completed something while recording was paused.
    Missed,
    /// For this long before the call began, the thread did nothing but poll. Few of those polls are recorded.
    Spun { ns: u64 },
    /// The region is a wait for other threads. `object` is the same for all who wait on one thing. The last one counts.
    Waits { on: Primitive, object: u64 },
    /// The last unlock, signal, post or arrival during the wait.
    LetGo(Release),
    /// The last contended unlock of a condition variable's mutex during the wait.
    Relocked { release: Release, mutex: u64 },
    /// The region is a worker's part of a parallel region, which another thread began.
    Forked(Release),
    /// The thread has started, with this id from the kernel. An earlier thread may have had the same.
    Started { tid: u32 },
    /// The begin or the end was this long before its record's stamp, since nobody could know of it sooner.
    Late { ns: u64 },
}

/// What a thread waits on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Primitive {
    /// A mutex, a read-write lock or a critical section.
    Lock = 1,
    /// A condition variable, or a futex that is not known for a lock.
    Condition = 2,
    /// A semaphore.
    Semaphore = 3,
    /// A barrier.
    Barrier = 4,
    /// The tasks that it has made.
    Tasks = 5,
}

/// The moment at which a thread of the same process let others go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Release {
    /// The kernel's id of that thread.
    pub tid: u32,
    /// How long before the begin or the end that has the fact.
    pub ago_ns: u64,
}

/// What a call waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blocker {
    /// A message, its receiver, or requests.
    Message = 1,
    /// The other members of a collective operation.
    Collective = 2,
}

/// One end's view of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Message {
    /// The same in all members of a communicator, and different for each communicator that a process is in.
    pub communicator: u64,
    /// The other end's rank in the whole job.
    pub peer: u32,
    /// The program's tag.
    pub tag: i32,
    /// The size of its data.
    pub bytes: u64,
}

/// One member's view of a collective operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Collective {
    /// As in a [`Message`]. A file and a window each have one of their own.
    pub communicator: u64,
    /// How many processes take part.
    pub members: u32,
    /// How many operations came before this one on the communicator.
    pub sequence: u64,
    /// Who needs whom.
    pub pattern: Pattern,
    /// The root's rank in the whole job, if the pattern has one.
    pub root: u32,
    /// What this member gave or, if it gave nothing, took.
    pub bytes: u64,
}

/// Who cannot leave a collective operation before whom has entered it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// Everybody needs everybody.
    All = 1,
    /// Everybody needs the root.
    FromRoot = 2,
    /// The root needs everybody.
    ToRoot = 3,
    /// A member may wait for others, but need not.
    Loose = 4,
}

impl Fact {
    /// The value of its attachment.
    #[inline(always)]
    pub fn words(&self) -> SmallVec<[u64; 5]> {
        let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
        let head = |kind: u32, detail: u8, request: Request| pair(kind | u32::from(detail) << 8, request);
        let with =
            |head, it: Message| smallvec![head, it.communicator, pair(it.peer, it.tag as u32), it.bytes];
        match *self {
            Self::Blocks { on, object } => smallvec![head(1, on as u8, 0), object],
            Self::Sent { message, synchronous, request } => {
                with(head(2, synchronous.into(), request), message)
            }
            Self::ReceivePosted { communicator, peer, tag, request } => {
                smallvec![head(3, 0, request), communicator, pair(peer, tag as u32)]
            }
            Self::Received { message, request } => with(head(4, 0, request), message),
            Self::Probed(message) => with(head(5, 0, 0), message),
            Self::Collective { collective: it, request } => {
                let head = head(6, it.pattern as u8, request);
                smallvec![head, it.communicator, pair(it.members, it.root), it.sequence, it.bytes]
            }
            Self::Completed { request } => smallvec![head(7, 0, request)],
            Self::Polled => smallvec![head(8, 0, 0)],
            Self::Missed => smallvec![head(9, 0, 0)],
            Self::Spun { ns } => smallvec![head(10, 0, 0), ns],
            Self::Waits { on, object } => smallvec![head(32, on as u8, 0), object],
            Self::LetGo(it) => smallvec![head(33, 0, it.tid), it.ago_ns],
            Self::Relocked { release: it, mutex } => smallvec![head(34, 0, it.tid), it.ago_ns, mutex],
            Self::Forked(it) => smallvec![head(35, 0, it.tid), it.ago_ns],
            Self::Started { tid } => smallvec![head(36, 0, tid)],
            Self::Late { ns } => smallvec![head(LATE, 0, 0), ns],
        }
    }

    /// Whether it is one of the kinds from 32 up.
    pub fn is_about_threads(&self) -> bool {
        use Fact::*;
        matches!(self, Waits { .. } | LetGo(_) | Relocked { .. } | Forked(_) | Started { .. } | Late { .. })
    }

    /// The fact that an attachment is, if any.
    #[inline]
    pub fn in_attachment(value: Value<'_>) -> Option<Self> {
        if let Value::Fact(words) = value { Self::from_words(words) } else { None }
    }

    /// Reads the value of an attachment.
    #[inline]
    pub fn from_words(words: &[u64]) -> Option<Self> {
        let (&head, rest) = words.split_first()?;
        let (detail, request) = ((head >> 8) as u8, (head >> 32) as Request);
        let message = || {
            let &[communicator, ends, bytes] = rest.first_chunk()?;
            Some(Message { communicator, peer: ends as u32, tag: (ends >> 32) as i32, bytes })
        };
        let release = || Some(Release { tid: request, ago_ns: *rest.first()? });
        Some(match head as u8 {
            1 => {
                let on =
                    [Blocker::Message, Blocker::Collective].into_iter().find(|&it| it as u8 == detail)?;
                Self::Blocks { on, object: *rest.first()? }
            }
            2 => Self::Sent { message: message()?, synchronous: detail != 0, request },
            3 => {
                let &[communicator, ends] = rest.first_chunk()?;
                Self::ReceivePosted { communicator, peer: ends as u32, tag: (ends >> 32) as i32, request }
            }
            4 => Self::Received { message: message()?, request },
            5 => Self::Probed(message()?),
            6 => {
                let &[communicator, ranks, sequence, bytes] = rest.first_chunk()?;
                let patterns = [Pattern::All, Pattern::FromRoot, Pattern::ToRoot, Pattern::Loose];
                let pattern = patterns.into_iter().find(|&it| it as u8 == detail)?;
                let (members, root) = (ranks as u32, (ranks >> 32) as u32);
                let collective = Collective { communicator, members, sequence, pattern, root, bytes };
                Self::Collective { collective, request }
            }
            7 => Self::Completed { request },
            8 => Self::Polled,
            9 => Self::Missed,
            10 => Self::Spun { ns: *rest.first()? },
            32 => {
                use Primitive::*;
                let on = [Lock, Condition, Semaphore, Barrier, Tasks]
                    .into_iter()
                    .find(|&it| it as u8 == detail)?;
                Self::Waits { on, object: *rest.first()? }
            }
            33 => Self::LetGo(release()?),
            34 => Self::Relocked { release: release()?, mutex: *rest.get(1)? },
            35 => Self::Forked(release()?),
            36 => Self::Started { tid: request },
            37 => Self::Late { ns: *rest.first()? },
            _ => return None,
        })
    }
}

const LATE: u32 = 37;

/// What the [`Fact::Late`] among these attachments says, or 0.
#[inline]
pub(crate) fn lateness_ns(attachments: &[u64]) -> u64 {
    let late = |(_, value)| match value {
        Value::Fact(&[head, ns, ..]) if head == LATE.into() => Some(ns),
        _ => None,
    };
    attachment::decode(attachments).find_map(late).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_fact_comes_back_and_a_cut_one_is_refused() {
        let message = Message { communicator: u64::MAX, peer: 7, tag: -2, bytes: 1 << 40 };
        let pattern = Pattern::ToRoot;
        let collective = Collective { communicator: 3, members: 4, sequence: 5, pattern, root: 2, bytes: 8 };
        for fact in [
            Fact::Blocks { on: Blocker::Collective, object: 9 },
            Fact::Sent { message, synchronous: true, request: u32::MAX },
            Fact::ReceivePosted { communicator: 3, peer: ANY_PEER, tag: ANY_TAG, request: 1 },
            Fact::Polled,
            Fact::Missed,
            Fact::Spun { ns: 5 },
            Fact::Received { message, request: 1 },
            Fact::Probed(message),
            Fact::Collective { collective, request: NO_REQUEST },
            Fact::Completed { request: 2 },
            Fact::Waits { on: Primitive::Tasks, object: 4 },
            Fact::LetGo(Release { tid: 1, ago_ns: 2 }),
            Fact::Relocked { release: Release { tid: 3, ago_ns: 4 }, mutex: 5 },
            Fact::Forked(Release { tid: 6, ago_ns: 7 }),
            Fact::Started { tid: 8 },
            Fact::Late { ns: 9 },
        ] {
            let mut words = fact.words();
            assert_eq!(Fact::from_words(&words[..words.len() - 1]), None);
            words.push(99);
            assert_eq!(Fact::from_words(&words), Some(fact));
        }
    }
}
