//! The start and the end of MPI, or of a session.

use std::ffi::c_int;

use omnitrace_core::foreign::{self, Order};
use omnitrace_journal::format::fact::{Fact, NO_REQUEST};

use super::call::Call;
use super::communicators::{Communicator, Members};
use super::library::Library;
use super::signature::Role;
use super::state;

pub fn init(call: &mut Call) -> c_int {
    call.run_and(learn_job)
}

fn learn_job(call: &mut Call, library: &Library) -> Option<()> {
    let abi = library.abi.as_ref()?;
    let session = call.handle_at(abi, Role::made);
    // Each session has a level of its own.
    let has_sessions = session.is_some() || !state::lock().sessions.is_empty();
    state::set_concurrent(has_sessions || library.is_concurrent());
    let job = session.map_or_else(|| library.group(abi.world), |it| library.group_of_session(it))?;
    let (rank, size) = (job.rank()?, job.size()?);
    foreign::order(Order::Rank(rank, size));
    // Its ranks are not those of the job that has started it, with which it may share a run.
    if session.is_none() && library.is_spawned(abi) {
        return None;
    }
    let mut state = state::lock();
    state.rank = rank;
    state.sessions.extend(session);
    if session.is_none() {
        let [mut world, alone] = [Vec::from_iter(0..size), vec![rank]]
            .map(|ranks| Members::new(ranks, None))
            .map(|it| Communicator::new(it.id, it));
        // In a job of one process they have the same members.
        world.id = !world.id;
        call.notes.fact(Fact::Collective { collective: world.enter_loosely(), request: NO_REQUEST });
        state.communicators.extend([(abi.world, world), (abi.alone, alone)]);
    }
    Some(())
}

pub fn finalize(call: &mut Call) -> c_int {
    foreign::protect_host(|| {
        let (abi, mut state) = (Library::get()?.abi.as_ref()?, state::lock());
        if call.has(Role::freed) {
            state.sessions.retain(|&it| Some(it) != call.handle_at(abi, Role::freed));
        } else {
            let collective = state.communicators.remove(&abi.world)?.enter_loosely();
            call.notes.fact(Fact::Collective { collective, request: NO_REQUEST });
        }
        Some(())
    });
    call.run()
}
