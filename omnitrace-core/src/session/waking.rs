//! How a recording starts without being told to, and how the sources attach to it.

use omnitrace_recorder::gate::{UNDECIDED, gate};
use omnitrace_recorder::os::{self, Worker};
use omnitrace_recorder::thread::Thread;
use omnitrace_recorder::{current, local};
use omnitrace_settings::{Environment, Wish};

use super::process::with_control;
use crate::source::SOURCES;
use crate::source::interface::Occasion;
use crate::{environment, link};

/// Settles an undecided gate. Returns whether the thread has a recording.
#[inline]
pub fn wake(thread: &mut Thread) -> bool {
    #[cold]
    fn decide_and_attach() {
        let work = || os::with_file_io(|| decide().then(|| attach(Occasion::Ordinary)));
        os::protect_host(|| os::with_room(work));
    }
    if gate() == UNDECIDED {
        decide_and_attach();
    }
    local::follow_gate(thread)
}

/// Returns false if another thread has.
fn decide() -> bool {
    let wish = Environment::current().wish();
    if wish == Wish::Record {
        link::stay_loaded();
    }
    with_control(|control| (gate() == UNDECIDED).then(|| control.decide(wish)).is_some())
}

/// The program or a library has been loaded. One that makes no call of ours starts recording here, if a source
/// has something to see.
pub fn loaded(occasion: Occasion) {
    if gate() == UNDECIDED {
        let settings = environment::settings();
        if SOURCES.iter().any(|source| source.wants_recording(&settings, occasion)) {
            decide();
        }
    }
    attach(occasion);
}

/// The caller holds no lock: this loads libraries.
pub fn attach(occasion: Occasion) {
    let policy = current::published().current.as_ref().map(|current| current.policy.clone());
    if let Some(policy) = policy {
        SOURCES.iter().for_each(|source| source.attach(&policy.settings, occasion));
    }
}

/// A source has asked for a thread of the host to attach on.
#[cold]
pub fn lend_thread() {
    let take = || {
        let mut wanted = false;
        current::published().update(|current| wanted = std::mem::take(&mut current.wants_host_thread));
        wanted.then(|| attach(Occasion::Ordinary))
    };
    if !Worker::is_calling() {
        os::protect_host(|| os::with_room(|| os::with_file_io(take)));
    }
}
