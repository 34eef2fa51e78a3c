//! Calls that make and free communicators, windows and files.

use std::ffi::{CStr, c_char, c_int};

use omnitrace_core::foreign;
use omnitrace_journal::format::fact::{Fact, NO_REQUEST, Pattern};

use super::abi::{Abi, Handle};
use super::call::Call;
use super::communicators::{Communicator, Members, mix};
use super::library::{Library, SUCCESS};
use super::signature::Role;
use super::{collectives, state};

/// None if any is from another job.
fn members(library: &Library, abi: &Abi, communicator: Handle) -> Option<Members> {
    let (has_world, session) = {
        let state = state::lock();
        (state.communicators.contains_key(&abi.world), state.sessions.last().copied())
    };
    let job = if has_world { library.group(abi.world) } else { library.group_of_session(session?) }?;
    let remote = match library.is_inter(communicator)? {
        true => Some(library.remote_group(communicator)?.ranks_in(&job)?),
        false => None,
    };
    Some(Members::new(library.group(communicator)?.ranks_in(&job)?, remote))
}

fn made(call: &Call, abi: &Abi) -> Option<Handle> {
    let handle = call.handle_at(abi, Role::made).or_else(|| call.handle_at(abi, Role::opened))?;
    (handle != abi.no_communicator).then_some(handle)
}

/// It asks MPI nothing, which `MPI_Comm_idup` would not allow yet.
pub fn duplicate(call: &mut Call) -> c_int {
    call.run_and(|call, library| {
        let abi = library.abi.as_ref()?;
        let operation = collectives::enter(call, abi, Pattern::Loose, 0)?;
        let communicators = &mut state::lock().communicators;
        let members = communicators.get(&call.object(abi))?.members.clone();
        communicators.insert(made(call, abi)?, Communicator::made_by(&operation, members)).map(drop)
    })
}

pub fn subdivide(call: &mut Call) -> c_int {
    call.run_and(|call, library| {
        let abi = library.abi.as_ref()?;
        let (operation, handle) = (collectives::enter(call, abi, Pattern::Loose, 0)?, made(call, abi)?);
        let communicator = Communicator::made_by(&operation, members(library, abi, handle)?);
        state::lock().communicators.insert(handle, communicator).map(drop)
    })
}

/// Threads that make communicators of one group at the same time tell them apart by a tag.
pub fn assemble(call: &mut Call) -> c_int {
    call.run_and(|call, library| {
        let abi = library.abi.as_ref()?;
        let handle = made(call, abi)?;
        let members = members(library, abi, handle)?;
        let text = match call.word(Role::stringtag) {
            0 => c"",
            // SAFETY: the library has read it as a C string.
            text => unsafe { CStr::from_ptr(text as *const c_char) },
        };
        let mut state = state::lock();
        let parent = state.communicators.get(&call.object(abi)).map_or(0, |it| it.id);
        let text = text.to_bytes().iter().copied().map(u64::from);
        let description = mix([members.id, parent, call.int(Role::tag) as u64].into_iter().chain(text));
        let mut communicator = Communicator::new(mix([description, state.count_use(description)]), members);
        call.notes.fact(Fact::Collective { collective: communicator.enter_loosely(), request: NO_REQUEST });
        state.communicators.insert(handle, communicator).map(drop)
    })
}

/// It forgets the handle first, since another thread may be given it before the call returns.
pub fn free(call: &mut Call, is_collective: bool) -> c_int {
    let forget = || {
        let abi = Library::get()?.abi.as_ref()?;
        let handle = call.handle_at(abi, Role::freed).or_else(|| call.handle_at(abi, Role::closed))?;
        state::lock().communicators.remove_entry(&handle)
    };
    let forgotten = foreign::protect_host(forget).flatten();
    let code = call.run();
    foreign::protect_host(|| match forgotten {
        Some((handle, it)) if code != SUCCESS => _ = state::lock().communicators.insert(handle, it),
        Some((_, mut it)) if is_collective => {
            call.notes.fact(Fact::Collective { collective: it.enter_loosely(), request: NO_REQUEST });
        }
        _ => {}
    });
    code
}
