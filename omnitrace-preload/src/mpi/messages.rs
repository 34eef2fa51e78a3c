//! Calls that send, receive or look for a message.

use std::ffi::c_int;

use omnitrace_core::foreign;
use omnitrace_journal::format::fact::{ANY_PEER, ANY_TAG, Fact, Message, NO_REQUEST, UNAWAITED};

use super::abi::Abi;
use super::call::{BYTES, Call};
use super::communicators::{Communicator, mix};
use super::library::Library;
use super::requests::{Entry, Operation, Receive, new_request};
use super::signature::{Mode, Role};
use super::state::{self, State};

/// Keeps an operation under the request that the call has given it.
#[inline(always)]
pub fn track(call: &mut Call, abi: &Abi, state: &mut State, operation: Operation) -> Option<()> {
    let is_persistent = call.has(Role::persistent);
    let handle = call.handle_at(abi, if is_persistent { Role::persistent } else { Role::request })?;
    if is_persistent || !abi.is_finished(handle) {
        state.requests.add(handle, operation, is_persistent, &mut call.notes);
    } else if let Operation::Send(message, mode) = operation {
        call.notes.fact(Fact::Sent { message, synchronous: mode == Mode::Synchronous, request: UNAWAITED });
    } else {
        Entry::new(operation, false, &mut call.notes).complete(|| None, &mut call.notes);
    }
    Some(())
}

#[inline(always)]
fn blocks(call: &Call) -> bool {
    !call.has(Role::request) && !call.has(Role::persistent)
}

#[inline(always)]
fn outgoing(call: &Call, communicator: &Communicator, bytes: u64) -> Option<Message> {
    communicator.message(call.int(Role::dest), call.int(Role::tag), bytes)
}

#[inline(always)]
fn posted(call: &Call, abi: &Abi, communicator: &Communicator, bytes: u64) -> Option<Receive> {
    let (source, members) = (call.int(Role::source), &communicator.members);
    let peer = members.peer(source);
    let tag = call.int(Role::recvtag).max(ANY_TAG);
    let asked = Message { communicator: communicator.id, peer: peer.unwrap_or(ANY_PEER), tag, bytes };
    let members = peer.is_none().then(|| members.clone());
    (source != abi.no_process).then_some(Receive { asked, members, has_status: true })
}

/// The message that the call's status describes.
#[inline(always)]
fn incoming(call: &Call, abi: &Abi, communicator: &Communicator) -> Option<Message> {
    let status = call.status(abi)?;
    communicator.message(status.source, status.tag, status.bytes)
}

pub fn send(call: &mut Call, mode: Mode) -> c_int {
    call.run_and(|call, library| {
        let (bytes, abi, mut state) = (call.note_bytes(library), library.abi.as_ref()?, state::lock());
        let message = outgoing(call, state.communicators.get(&call.object(abi))?, bytes.unwrap_or(0))?;
        if !blocks(call) {
            return track(call, abi, &mut state, Operation::Send(message, mode));
        }
        let request = if mode == Mode::Buffered { UNAWAITED } else { NO_REQUEST };
        call.notes.fact(Fact::Sent { message, synchronous: mode == Mode::Synchronous, request });
        Some(())
    })
}

pub fn receive(call: &mut Call) -> c_int {
    call.run_with_status(|call, library| {
        let (bytes, abi, mut state) = (call.note_bytes(library), library.abi.as_ref()?, state::lock());
        let communicator = state.communicators.get(&call.object(abi))?;
        if !blocks(call) {
            let receive = posted(call, abi, communicator, bytes.unwrap_or(0))?;
            return track(call, abi, &mut state, Operation::Receive(receive));
        }
        call.notes.fact(Fact::Received { message: incoming(call, abi, communicator)?, request: NO_REQUEST });
        Some(())
    })
}

pub fn send_and_receive(call: &mut Call) -> c_int {
    call.run_with_status(|call, library| {
        let (bytes, abi) = (call.note_bytes(library).unwrap_or(0), library.abi.as_ref()?);
        let has_two_buffers = !blocks(call) && call.has(Role::recvcount);
        let room = if has_two_buffers { call.bytes(library, Role::recvcount, Role::recvtype) } else { None };
        let mut state = state::lock();
        let communicator = state.communicators.get(&call.object(abi))?;
        let (sent, synchronous) = (outgoing(call, communicator, bytes), false);
        if blocks(call) {
            let request = NO_REQUEST;
            sent.inspect(|&message| call.notes.fact(Fact::Sent { message, synchronous, request }));
            call.notes.fact(Fact::Received { message: incoming(call, abi, communicator)?, request });
            return Some(());
        }
        // MPICH leaves the status of such a request as it finds it.
        let receive = posted(call, abi, communicator, room.unwrap_or(bytes))
            .map(|it| Receive { has_status: !abi.is_mpich, ..it });
        let operation = match (sent, receive) {
            (Some(message), Some(receive)) => {
                let request = new_request();
                call.notes.fact(Fact::Sent { message, synchronous, request });
                Operation::SendReceive(receive, request)
            }
            (Some(message), None) => Operation::Send(message, Mode::Standard),
            (None, receive) => Operation::Receive(receive?),
        };
        track(call, abi, &mut state, operation)
    })
}

/// A matched probe also takes the message out of the way of other receives, as posting one does.
pub fn probe(call: &mut Call) -> c_int {
    call.run_with_status(|call, library| {
        call.notes.has_found = call.answer(Role::flag) != Some(0);
        let (abi, mut state) = (library.abi.as_ref().filter(|_| call.notes.has_found)?, state::lock());
        let asked = incoming(call, abi, state.communicators.get(&call.object(abi))?)?;
        call.notes.fact(Fact::Probed(asked));
        let (handle, receive) =
            (call.handle_at(abi, Role::message)?, Receive { asked, members: None, has_status: false });
        state.requests.insert(handle, Entry::new(Operation::Receive(receive), false, &mut call.notes));
        Some(())
    })
}

pub fn receive_probed(call: &mut Call) -> c_int {
    let take = || {
        let handle = call.handle_at(Library::get()?.abi.as_ref()?, Role::message)?;
        state::lock().requests.remove(handle)
    };
    let entry = foreign::protect_host(take).flatten();
    call.run_with_status(|call, library| {
        call.note_bytes(library);
        let (abi, mut entry) = (library.abi.as_ref()?, entry?);
        match call.handle_at(abi, Role::request) {
            Some(handle) => state::lock().requests.insert(handle, entry),
            None => {
                let status = call.status(abi);
                entry.complete(|| status, &mut call.notes)
            }
        }
        Some(())
    })
}

/// Partitioned operations match only each other, and in the order of these calls. So each pair has an id of its own.
pub fn init_partitioned(call: &mut Call) -> c_int {
    call.run_and(|call, library| {
        let (partitions, tag, sends) =
            (call.int(Role::partitions), call.int(Role::tag), call.has(Role::dest));
        let elements = (call.word(Role::count) as i64).checked_mul(partitions.into())?;
        let bytes = library.bytes(elements, call.word(Role::datatype));
        call.notes.argument(&BYTES, bytes);
        let (abi, mut state) = (library.abi.as_ref()?, state::lock());
        let communicator = state.communicators.get(&call.object(abi))?;
        let message = communicator.message(call.int(Role::dest) | call.int(Role::source), tag, bytes?)?;
        // A process that sends to itself counts its sends and its receives apart.
        let (own, peer) = (state.rank.into(), message.peer.into());
        let ends = if sends { [own, peer] } else { [peer, own] };
        let channel = mix([message.communicator, tag as u64, ends[0], ends[1]]);
        let message =
            Message { communicator: mix([channel, state.count_use(channel ^ u64::from(sends))]), ..message };
        let operation = match sends {
            true => Operation::PartitionedSend { message, partitions, ready: 0 },
            false => Operation::Receive(Receive { asked: message, members: None, has_status: false }),
        };
        track(call, abi, &mut state, operation)
    })
}

/// The note comes first, since another thread may see the send complete before this call returns.
pub fn mark_ready(call: &mut Call) -> c_int {
    foreign::protect_host(|| {
        let handle = Library::get()?.abi.as_ref()?.handle(call.word(Role::handle));
        let in_range = call.int(Role::high).wrapping_sub(call.int(Role::low)).wrapping_add(1);
        let count = if call.has(Role::length) { call.int(Role::length) } else { in_range };
        state::lock().requests.get(handle)?.mark_ready(count, &mut call.notes);
        Some(())
    });
    call.run()
}
