//! The one [`Control`] of the process, through its forks and to its exit.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omnitrace_recorder::os::{self, ForkMutex, NewChild};
use omnitrace_recorder::{current, local, names};

use super::control::{self, Control};
use crate::source::SOURCES;

/// Empty until its first use, also in a child.
static CONTROL: ForkMutex<Option<Control>> = ForkMutex::new(None);

#[allow(unsafe_code)]
pub fn with_control<R>(work: impl FnOnce(&mut Control) -> R) -> R {
    static EXIT_HOOKED: AtomicBool = AtomicBool::new(false);
    // SAFETY: the hook only passes its argument down.
    unsafe { os::in_each_child(forked) };
    let mut control = CONTROL.lock();
    let control = control.get_or_insert_with(Control::new);
    let result = work(control);
    control.bequeath();
    if control.has_recorded() && !EXIT_HOOKED.swap(true, Relaxed) {
        os::at_exit(process_exits);
    }
    result
}

/// The child gets free locks, and none of its parent's recording.
fn forked(child: NewChild) -> bool {
    // A signal handler may fork while we run on its thread and hold a lock. Such a child records nothing.
    local::with(|thread| {
        thread.forget_parent();
        CONTROL.reset(child, None);
        names::forget_parent(child);
        current::forget_parent(child);
        SOURCES.iter().for_each(|source| source.forked(child));
        if control::has_inherited_plan() {
            current::published().reopen();
        }
    })
    .is_some()
}

extern "C" fn process_exits() {
    // If a signal handler exits while we run on its thread, the journal is left to `omnitrace report`.
    if !os::is_unknown_child() {
        local::with(|_| os::protect_host(|| os::with_file_io(|| with_control(Control::finish_or_say))));
    }
}
