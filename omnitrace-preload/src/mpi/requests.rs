//! The operations that are in progress, by the handles of their requests.
//!
//! The library gives a handle to a new operation as soon as the old one is complete, which may be before the thread
//! that waited for the old one has come back to us. So entries are numbered, and a wait takes the newest one that was
//! there when it began.

use std::collections::VecDeque;
use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::ffi::c_int;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use omnitrace_journal::format::fact::{ANY_PEER, Collective, Fact, Message, NO_REQUEST, Request, UNAWAITED};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::abi::{Handle, Status};
use super::call::Notes;
use super::communicators::Members;
use super::signature::Mode;

/// How many entries wait for their threads after their handles have gone to others. One whose completion we never see
/// falls out at the end.
const DISPLACED_LIMIT: usize = 1024;

/// The last number that was given out. It changes only under the lock of the state.
static LAST_NUMBER: AtomicU64 = AtomicU64::new(0);

/// A moment, in the numbers of entries.
#[derive(Clone, Copy)]
pub struct Moment(u64);

impl Moment {
    #[inline]
    pub fn now() -> Self {
        Self(LAST_NUMBER.load(Relaxed))
    }
}

/// A receive as it was posted.
#[derive(Clone)]
pub struct Receive {
    /// Its `peer` and `tag` may be wildcards.
    pub asked: Message,
    /// For a receive from anyone.
    pub members: Option<Members>,
    /// Otherwise the message is taken to be what was asked for.
    pub has_status: bool,
}

impl Receive {
    #[inline]
    pub fn message(&self, status: &Status) -> Option<Message> {
        let Status { source, tag, bytes, is_cancelled, .. } = *status;
        let peer = |members: &Members| members.peer(source);
        match self.has_status {
            true if is_cancelled => None,
            true => Some(Message {
                peer: self.members.as_ref().map_or(Some(self.asked.peer), peer)?,
                tag,
                bytes,
                ..self.asked
            }),
            false => Some(self.asked).filter(|it| it.peer != ANY_PEER && it.tag >= 0),
        }
    }
}

/// What a request does, each time that it is started.
pub enum Operation {
    Send(Message, Mode),
    /// It counts as sent when its last partition is ready.
    PartitionedSend {
        message: Message,
        partitions: c_int,
        ready: c_int,
    },
    Receive(Receive),
    /// A receive, with the number of the send that shares its request.
    SendReceive(Receive, Request),
    Collective(Collective),
}

pub struct Entry {
    operation: Operation,
    /// [`NO_REQUEST`] while a persistent one is inactive.
    request: Request,
    is_persistent: bool,
    number: u64,
}

impl Entry {
    /// A persistent one is inactive at first.
    #[inline(always)]
    pub fn new(operation: Operation, is_persistent: bool, notes: &mut Notes) -> Self {
        let mut entry = Self { operation, request: NO_REQUEST, is_persistent, number: 0 };
        if !is_persistent {
            entry.start(notes);
        }
        entry
    }

    #[inline(always)]
    pub fn start(&mut self, notes: &mut Notes) {
        let is_buffered = matches!(self.operation, Operation::Send(_, Mode::Buffered));
        let request = if is_buffered { UNAWAITED } else { new_request() };
        self.request = request;
        match &mut self.operation {
            &mut Operation::Send(message, mode) => {
                notes.fact(Fact::Sent { message, synchronous: mode == Mode::Synchronous, request });
            }
            Operation::PartitionedSend { ready, .. } => *ready = 0,
            Operation::Receive(receive) | Operation::SendReceive(receive, _) => {
                let Message { communicator, peer, tag, .. } = receive.asked;
                notes.fact(Fact::ReceivePosted { communicator, peer, tag, request });
            }
            Operation::Collective(collective) => {
                notes.fact(Fact::Collective { collective: *collective, request });
                collective.sequence += 1;
            }
        }
    }

    pub fn mark_ready(&mut self, count: c_int, notes: &mut Notes) {
        if let Operation::PartitionedSend { message, partitions, ready } = &mut self.operation {
            *ready = ready.saturating_add(count);
            if ready == partitions {
                notes.fact(Fact::Sent { message: *message, synchronous: false, request: self.request });
            }
        }
    }

    /// `status` is asked only of a receive, and gives none if that has failed.
    #[inline(always)]
    pub fn complete(&mut self, status: impl FnOnce() -> Option<Status>, notes: &mut Notes) {
        let request = std::mem::replace(&mut self.request, NO_REQUEST);
        match &self.operation {
            // It has not waited for its receiver.
            Operation::Send(_, Mode::Buffered) => {}
            Operation::Receive(receive) | Operation::SendReceive(receive, _) => {
                match status().and_then(|status| receive.message(&status)) {
                    Some(message) => notes.fact(Fact::Received { message, request }),
                    // It has taken a message, and we cannot tell which.
                    None if !receive.has_status => {}
                    None => notes.fact(Fact::Completed { request }),
                }
            }
            _ => notes.fact(Fact::Completed { request }),
        }
        if let Operation::SendReceive(_, request) = self.operation {
            notes.fact(Fact::Completed { request });
        }
    }

    /// The program has freed the request. A receive stays open, since nobody learns which message it takes.
    pub fn abandon(mut self, notes: &mut Notes) {
        if self.request != NO_REQUEST && matches!(self.operation, Operation::Send(..)) {
            self.complete(|| None, notes);
        }
    }
}

/// Under the lock of the state.
#[inline]
fn new_number() -> u64 {
    let number = LAST_NUMBER.load(Relaxed) + 1;
    LAST_NUMBER.store(number, Relaxed);
    number
}

/// Under the lock of the state.
#[inline]
pub fn new_request() -> Request {
    loop {
        match new_number() as Request {
            NO_REQUEST | UNAWAITED => {}
            request => return request,
        }
    }
}

/// It also holds the messages that a matched probe has found.
pub struct Requests {
    entries: FxHashMap<Handle, Entry>,
    displaced: VecDeque<(Handle, Entry)>,
}

impl Requests {
    pub const fn new() -> Self {
        Self { entries: FxHashMap::with_hasher(FxBuildHasher), displaced: VecDeque::new() }
    }

    #[inline(never)]
    pub fn insert(&mut self, handle: Handle, entry: Entry) {
        if let Some(older) = self.entries.insert(handle, Entry { number: new_number(), ..entry }) {
            self.displaced.truncate(DISPLACED_LIMIT - 1);
            self.displaced.push_front((handle, older));
        }
    }

    /// The same for a new operation. It is built in its place, since copying one that was just written stalls the CPU.
    #[inline(always)]
    pub fn add(&mut self, handle: Handle, operation: Operation, is_persistent: bool, notes: &mut Notes) {
        let Vacant(place) = self.entries.entry(handle) else {
            return self.insert(handle, Entry::new(operation, is_persistent, notes));
        };
        let entry =
            place.insert(Entry { operation, request: NO_REQUEST, is_persistent, number: new_number() });
        if !is_persistent {
            entry.start(notes);
        }
    }

    /// For a request that the calling thread still holds.
    #[inline]
    pub fn get(&mut self, handle: Handle) -> Option<&mut Entry> {
        self.entries.get_mut(&handle)
    }

    /// For a request that the calling thread still holds.
    pub fn remove(&mut self, handle: Handle) -> Option<Entry> {
        self.entries.remove(&handle)
    }

    /// Notes the end of the operation that had this handle when a call `began`. Returns false if that is inactive.
    #[inline]
    pub fn complete(
        &mut self,
        handle: Handle,
        began: Moment,
        status: impl FnOnce() -> Option<Status>,
        notes: &mut Notes,
    ) -> bool {
        if let Occupied(mut place) = self.entries.entry(handle)
            && place.get().number <= began.0
        {
            let entry = place.get_mut();
            let is_active = entry.request != NO_REQUEST;
            if is_active {
                entry.complete(status, notes);
                (!entry.is_persistent).then(|| place.remove());
            }
            return is_active;
        }
        let place = self.displaced.iter().position(|(it, entry)| *it == handle && entry.number <= began.0);
        if let Some((_, mut entry)) = place.and_then(|place| self.displaced.remove(place)) {
            entry.complete(status, notes);
        }
        true
    }
}
