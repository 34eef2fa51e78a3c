//! Calls that all members of a communicator, a window or a file make.

use std::ffi::c_int;

use omnitrace_journal::format::fact::{Collective, Fact, NO_REQUEST, Pattern};

use super::abi::Abi;
use super::call::{BYTES, Call};
use super::communicators::Communicator;
use super::messages::track;
use super::requests::Operation;
use super::signature::{Flow, Role};
use super::{state, traffic};

/// Notes that the process has entered an operation on the call's communicator, window or file.
#[inline(always)]
pub fn enter(call: &mut Call, abi: &Abi, pattern: Pattern, bytes: u64) -> Option<Collective> {
    let mut state = state::lock();
    let communicator = state.communicators.get_mut(&call.object(abi))?;
    let root = if call.has(Role::root) { call.int(Role::root) } else { -1 };
    let is_persistent = call.has(Role::persistent);
    let collective =
        if is_persistent { communicator.enter_loosely() } else { communicator.enter(pattern, root, bytes) };
    if !call.has(Role::request) {
        call.notes.fact(Fact::Collective { collective, request: NO_REQUEST });
    }
    if is_persistent {
        // The members may start their persistent operations in any order, so each counts its own starts.
        let first =
            Communicator::made_by(&collective, communicator.members.clone()).enter(pattern, root, bytes);
        track(call, abi, &mut state, Operation::Collective(first));
    } else if call.has(Role::request) {
        track(call, abi, &mut state, Operation::Collective(collective));
    }
    Some(collective)
}

pub fn exchange(call: &mut Call, flow: Flow) -> c_int {
    call.run_and(|call, library| {
        let traffic = traffic::of(call, library, flow);
        call.notes.argument(&BYTES, traffic.as_ref().map(|it| it.share));
        let pattern = traffic::pattern(call, flow, traffic.as_ref());
        enter(call, library.abi.as_ref()?, pattern, traffic.map_or(0, |it| it.given)).map(drop)
    })
}
