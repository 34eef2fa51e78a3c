//! Calls that start, complete or free requests that exist already.

use std::ffi::c_int;

use omnitrace_core::foreign;
use smallvec::SmallVec;

use super::abi::{Abi, Handle, StatusRoom};
use super::call::Call;
use super::library::{Library, SUCCESS};
use super::requests::Moment;
use super::signature::Role;
use super::state;

/// So many requests need no allocation.
const FEW: usize = 32;

/// The call's requests, as they are now.
#[inline(always)]
fn handles(call: &Call, abi: &Abi) -> impl Iterator<Item = Handle> {
    let (array, given) = (call.word(Role::requests), abi.handle(call.word(Role::handle)));
    let count = match call.has(Role::length) {
        true if array != 0 => call.int(Role::length).max(0) as usize,
        true => 0,
        false => 1,
    };
    // SAFETY: the library reads as many.
    (0..count).map(move |index| if array == 0 { given } else { unsafe { abi.handle_in(array, index) } })
}

pub fn start(call: &mut Call) -> c_int {
    let Some(abi) = Library::get().and_then(|it| it.abi.as_ref()) else { return call.run() };
    let before = SmallVec::<[Handle; FEW]>::from_iter(handles(call, abi));
    call.run_and(|call, _| {
        let after = SmallVec::<[Handle; FEW]>::from_iter(handles(call, abi));
        let requests = &mut state::lock().requests;
        for (&old, &new) in before.iter().zip(&after) {
            if let Some(entry) = requests.get(old) {
                entry.start(&mut call.notes);
            }
            // Open MPI replaces a request whose last message it has not let go of yet.
            if let Some(entry) = (old != new).then(|| requests.remove(old)).flatten() {
                requests.insert(new, entry);
            }
        }
        Some(())
    })
}

pub fn free(call: &mut Call) -> c_int {
    foreign::protect_host(|| {
        let handle = call.handle_at(Library::get()?.abi.as_ref()?, Role::requests)?;
        state::lock().requests.remove(handle).map(|entry| entry.abandon(&mut call.notes))
    });
    call.run()
}

/// Whether a call that has returned says that anything is complete.
#[inline(always)]
fn has_completed(call: &Call) -> bool {
    call.answer(Role::flag) != Some(0)
        && call.answer(Role::outcount).is_none_or(|count| count > 0)
        && call.answer(Role::index).is_none_or(|index| index >= 0)
}

/// For a call that only says whether something has happened, or not even that.
pub fn poll(call: &mut Call) -> c_int {
    let code = call.run();
    call.notes.has_found = code != SUCCESS || call.has(Role::flag) && has_completed(call);
    code
}

/// All forms of `MPI_Wait` and `MPI_Test`. One that completes nothing takes no lock.
pub fn complete(call: &mut Call) -> c_int {
    let Some((library, abi)) = Library::get().and_then(|it| Some((it, it.abi.as_ref()?))) else {
        let code = call.run();
        call.notes.has_found = code != SUCCESS || has_completed(call);
        return code;
    };
    let (mut before, mut room) = (SmallVec::<[Handle; FEW]>::new(), SmallVec::<[StatusRoom; FEW]>::new());
    before.extend(handles(call, abi));
    let answers = if call.has(Role::statuses) { Role::statuses } else { Role::status };
    if call.ignores(abi, answers) {
        room.reserve(if call.has(Role::statuses) { before.len() } else { 1 });
        call.replace(answers, room.as_mut_ptr().expose_provenance());
    }
    let began = Moment::now();
    let code = call.run();
    if code == SUCCESS && !has_completed(call) {
        return code;
    }
    foreign::protect_host(|| {
        call.notes.has_found = code != SUCCESS;
        let has_errors = code != SUCCESS && library.error_class(code) == Some(abi.error_in_status);
        if !has_errors && !library.has_delivered(code) {
            return;
        }
        let (statuses, indices) = (call.word(answers), call.word(Role::indices) | call.word(Role::index));
        let count = match indices {
            0 => before.len(),
            _ => call.answer(Role::outcount).map_or(1, |count| count.max(0) as usize),
        };
        let mut state = None;
        for place in 0..count {
            // SAFETY: the library has written as many indices.
            let written = || unsafe { *(indices as *const c_int).add(place) as usize };
            let index = if indices == 0 { place } else { written() };
            let Some(&handle) = before.get(index).filter(|&&it| it != abi.no_request) else { continue };
            // SAFETY: it has written the status of a receive, and after an error all of them.
            let status = || unsafe { abi.status_in(statuses, place) };
            let mut has_delivered = true;
            if has_errors {
                state = None;
                if library.error_class(status().error) == Some(abi.error_pending) {
                    continue;
                }
                has_delivered = library.has_delivered(status().error);
            }
            call.notes.has_found |= abi.is_finished(handle)
                || state.get_or_insert_with(state::lock).requests.complete(
                    handle,
                    began,
                    || has_delivered.then(status),
                    &mut call.notes,
                );
        }
    });
    code
}
