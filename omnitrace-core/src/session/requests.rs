//! Meets the requests of any copy of this crate.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use omnitrace_recorder::gate::{CLOSED, UNDECIDED, gate};
use omnitrace_recorder::thread::Thread;
use omnitrace_recorder::{current, local, os};

use super::control::Control;
use super::process::{finishing, with_control};
use super::reports;
use super::waking::{attach, loaded, wake};
use crate::finished::Finished;
use crate::link;
use crate::source::interface::Occasion;
use crate::source::{SOURCES, registered_gauges};
use crate::wire::{INTERRUPTED, Reply, Request};

/// The caller holds the thread's state and protects the host.
pub fn handle(thread: &mut Thread, request: Request) -> Reply {
    match request {
        Request::Pause(_) | Request::PauseThread(_) | Request::ThreadStarts => meet(thread, request),
        _ => os::with_room(|| meet(thread, request)),
    }
}

#[allow(unsafe_code)]
#[inline(never)]
fn meet(thread: &mut Thread, request: Request) -> Reply {
    match request {
        Request::Start(overrides) => return starting(|control| control.start_session(&overrides)),
        Request::Finish(session) => {
            let journal = |finished: Finished| Reply::Finished(finished.journal.into_os_string().into_vec());
            return finish_here(session).map_or_else(Reply::Failed, |it| it.map_or(Reply::Dormant, journal));
        }
        Request::Journal if !wake(thread) => return Reply::Dormant,
        Request::Journal => {
            let journal = with_control(|control| control.journal().map(Path::to_owned));
            return journal.map_or(Reply::Dormant, |it| Reply::Running(it.into_os_string().into_vec()));
        }
        Request::Init => starting(Control::init),
        Request::Finalize => finishing(Control::finalize).unwrap_or_else(os::say),
        Request::Reconsider => with_control(|control| {
            if !control.has_recorded() && gate() == CLOSED {
                current::published().reopen();
            }
        }),
        Request::AddComponent(offer) => with_control(|control| control.add_component(offer)),
        // SAFETY: only `gauge::register` makes this request.
        Request::AddGauge(gauge) => unsafe { registered_gauges::add(gauge) },
        Request::Loaded { cuda_starts } => {
            loaded(if cuda_starts { Occasion::DriverStarts } else { Occasion::Ordinary })
        }
        Request::CodeLoaded => loaded(Occasion::CodeLoaded),
        Request::RocmStarts => loaded(Occasion::RocmStarts),
        // This may be a thread of the recording that is starting, whose end would wait for it while it waits for the lock.
        Request::ThreadStarts if gate() == UNDECIDED && !os::Worker::are_all_named() => {}
        Request::Rank(..) | Request::ThreadStarts if !wake(thread) => {}
        Request::ThreadStarts => SOURCES.iter().for_each(|source| source.thread_starts()),
        Request::Rank(rank, size) => with_control(|control| control.set_rank(rank, size)),
        Request::Pause(_) | Request::PauseThread(_) if !wake(thread) => return Reply::Dormant,
        Request::Pause(paused) => _ = current::published().update(|current| current.paused = paused),
        Request::PauseThread(paused) => thread.pause(paused),
    }
    Reply::Done
}

fn starting<R>(start: impl FnOnce(&mut Control) -> R) -> R {
    link::stay_loaded();
    let result = with_control(start);
    attach(Occasion::Ordinary);
    result
}

fn finish_here(session: u32) -> Result<Option<Finished>, String> {
    if os::is_unknown_child() { Ok(None) } else { finishing(move |control| control.finish_session(session))? }
}

/// Finishes a session. Another copy's report cannot be handed over, so then the journal is read again.
pub fn finish(session: u32) -> Result<Option<Finished>, String> {
    if link::is_recorder() {
        let finish = || os::with_file_io(|| os::with_room(|| finish_here(session)));
        let finished = local::with(|_| os::protect_host(finish));
        return finished.flatten().unwrap_or_else(|| Err(INTERRUPTED.into()));
    }
    match link::request(&Request::Finish(session)) {
        Reply::Finished(journal) => {
            os::with_room(|| reports::reread(OsString::from_vec(journal).into())).map(Some)
        }
        Reply::Failed(failure) => Err(failure),
        _ => Ok(None),
    }
}
