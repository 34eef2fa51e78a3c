//! Who looks at a call, by its action in the table.

use std::ffi::c_int;

use omnitrace_core::foreign;
use omnitrace_journal::format::fact::Blocker;

use super::call::Call;
use super::signature::{Action, Mode, Role};
use super::{collectives, completion, construction, lifetime, messages, transfers};

/// For a call that gets no region. The process needs its rank in any case, and a callback may free the program's
/// objects.
#[inline(never)]
pub fn hand_on(call: &mut Call, action: Action, is_inside: bool) -> c_int {
    match action {
        _ if foreign::is_our_work() => call.run(),
        Action::Init if !is_inside => lifetime::init(call),
        Action::Free | Action::Close => construction::free(call, false),
        Action::FreeRequest => completion::free(call),
        _ => call.run(),
    }
}

/// Makes the call, and notes what it has done.
#[inline(always)]
pub fn observe(call: &mut Call, action: Action) -> c_int {
    match action {
        Action::Plain | Action::Query => call.run(),
        Action::Blocks => transfers::synchronize(call),
        Action::Init => lifetime::init(call),
        Action::Finalize => lifetime::finalize(call),
        Action::Send(mode) => messages::send(call, mode),
        Action::Receive => messages::receive(call),
        Action::SendReceive => messages::send_and_receive(call),
        Action::Probe => messages::probe(call),
        Action::ReceiveProbed => messages::receive_probed(call),
        Action::InitPartitioned => messages::init_partitioned(call),
        Action::MarkReady => messages::mark_ready(call),
        Action::Start => completion::start(call),
        Action::Complete | Action::Test => completion::complete(call),
        Action::FreeRequest => completion::free(call),
        Action::Poll => completion::poll(call),
        Action::Collective(flow) => collectives::exchange(call, flow),
        Action::Duplicate => construction::duplicate(call),
        Action::Subdivide => construction::subdivide(call),
        Action::Assemble => construction::assemble(call),
        Action::Free => construction::free(call, false),
        Action::Close => construction::free(call, true),
        Action::Access => transfers::access_window(call),
        Action::FileAccess => transfers::access_file(call, false),
        Action::CollectiveFileAccess => transfers::access_file(call, true),
    }
}

/// What a call may have waited for, if no other fact says so.
pub fn blocker(call: &Call, action: Action) -> Option<Blocker> {
    use Action::*;
    match action {
        _ if call.has(Role::request) || call.has(Role::persistent) => None,
        Plain | InitPartitioned | MarkReady | Start | Test | FreeRequest | Poll | Access | FileAccess => None,
        Send(Mode::Buffered) | Free | Query => None,
        Blocks | Send(_) | Receive | SendReceive | Probe | ReceiveProbed | Complete => Some(Blocker::Message),
        Init | Finalize | Collective(_) | Duplicate | Subdivide | Assemble | Close | CollectiveFileAccess => {
            Some(Blocker::Collective)
        }
    }
}
