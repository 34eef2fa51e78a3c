//! What the ranks' calls are kept as. The first numbers of a row are those that it is sorted by.

use crate::stream::event::ThreadId;

macro_rules! row {
    ($(#[$about:meta])* $name:ident, $columns:ident: $($(#[$note:meta])* $field:ident),+ $(,)?) => {
        $(#[$about])*
        #[derive(Clone, Copy)]
        pub struct $name {
            $($(#[$note])* pub $field: u64),+
        }

        pub const $columns: usize = [$(stringify!($field)),+].len();

        impl $name {
            #[inline]
            pub fn row(self) -> [u64; $columns] {
                [$(self.$field),+]
            }

            #[inline]
            pub fn of([$($field),+]: [u64; $columns]) -> Self {
                Self { $($field),+ }
            }
        }
    };
}

row! {
    /// One side of a message, in the box of its receiver.
    Send, SEND:
    /// Stands for the communicator, the sender and the tag. Within a channel, messages never overtake one another.
    channel,
    posted_ns,
    /// See [`order`].
    order,
    /// See [`number_of`].
    posted_by,
    bytes,
    /// The call that completed it. Both times are 0 if there is none.
    wait_ns,
    wait_end_ns,
    waiter,
    /// 1 if it cannot complete before its receive is posted.
    synchronous,
}

row! {
    /// The other side.
    Receive, RECEIVE:
    channel,
    posted_ns,
    order,
    posted_by,
    bytes,
    wait_ns,
    wait_end_ns,
    waiter,
    /// The step at which that call ended.
    end_step,
    /// Of [`PROBE`] and [`ALONE`].
    flags,
    communicator,
    /// The sender's rank, and above it the tag.
    envelope,
}

/// It leaves the message to a later receive.
pub const PROBE: u64 = 1;
/// Its call waited for nothing else.
pub const ALONE: u64 = 2;

row! {
    /// One member's part in a collective operation.
    Member, MEMBER:
    communicator,
    sequence,
    posted_ns,
    posted_by,
    wait_ns,
    wait_end_ns,
    waiter,
    members,
    /// A `Pattern`, or 0 in the root of one that has a root.
    pattern,
}

row! {
    /// A moment at which a wait may have ended, in the box of the process that waited.
    Release, RELEASE:
    wait_ns,
    waiter,
    /// On the corrected clock.
    ns,
    /// See [`AWAITED`](super::waits::AWAITED).
    awaited,
    by,
}

row! {
    /// A call that may have waited.
    Blocked, BLOCKED:
    ns,
    waiter,
    end_ns,
    name,
    awaited,
    object,
    /// 0 if it has no cause, or none yet.
    cause_ns,
    by,
}

row! {
    /// Where a message's arrow starts or ends.
    Tip, TIP:
    step,
    id,
    is_end,
}

/// A process's begins and ends are its steps, which are counted in the order of the replay.
const STEP_SHIFT: u32 = 24;

/// The place of an operation among those of its process that were posted at one time.
#[inline]
pub fn order(begin_step: u64, fact: usize) -> u64 {
    begin_step << STEP_SHIFT | fact as u64
}

/// The step at which the call began that posted an operation.
pub fn step_of(order: u64) -> u64 {
    order >> STEP_SHIFT
}

#[inline]
pub fn number_of(thread: ThreadId) -> u64 {
    u64::from(thread.process) << 32 | u64::from(thread.thread)
}

#[inline]
pub fn thread_of(number: u64) -> ThreadId {
    ThreadId { process: (number >> 32) as u32, thread: number as u32 }
}
