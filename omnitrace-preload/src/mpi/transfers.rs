//! Calls that reach a window or a file. No call at the other end matches them.

use std::ffi::c_int;

use omnitrace_journal::format::fact::{Blocker, Fact, Pattern};

use super::call::{BYTES, Call, TARGET};
use super::library::Library;
use super::signature::Role;
use super::{collectives, state};

/// Notes the job's rank of the process that the call addresses, if any. Returns the id of the window or file.
fn note_target(call: &mut Call, library: &Library) -> Option<u64> {
    let (abi, state) = (library.abi.as_ref()?, state::lock());
    let object = state.communicators.get(&call.object(abi))?;
    let target = object.members.peer(call.int(Role::dest)).filter(|_| call.has(Role::dest));
    call.notes.argument(&TARGET, target.map(u64::from));
    Some(object.id)
}

pub fn access_window(call: &mut Call) -> c_int {
    call.run_and(|call, library| {
        call.note_bytes(library);
        note_target(call, library).map(drop)
    })
}

pub fn synchronize(call: &mut Call) -> c_int {
    call.run_and(|call, library| {
        let object = note_target(call, library)?;
        let on = if call.has(Role::file) { Blocker::Collective } else { Blocker::Message };
        call.notes.fact(Fact::Blocks { on, object });
        Some(())
    })
}

/// A read that meets the end of the file has fewer bytes than its buffer.
pub fn access_file(call: &mut Call, is_collective: bool) -> c_int {
    call.run_with_status(|call, library| {
        let room = call.bytes(library, Role::count, Role::datatype);
        let status = library.abi.as_ref().and_then(|abi| call.status(abi));
        let bytes = room.map(|room| status.map_or(room, |status| status.bytes.min(room)));
        call.notes.argument(&BYTES, bytes);
        let abi = library.abi.as_ref().filter(|_| is_collective)?;
        collectives::enter(call, abi, Pattern::Loose, bytes.unwrap_or(0)).map(drop)
    })
}
