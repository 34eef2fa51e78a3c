//! The one [`Control`] of the process, through its forks and to its exit.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use omnitrace_recorder::os::{self, ForkMutex, NewChild, Unfinished};
use omnitrace_recorder::{current, local, names};

use super::control::{self, Control};
use crate::source::SOURCES;

/// Empty until its first use, also in a child.
static CONTROL: ForkMutex<Option<Control>> = ForkMutex::new(None);
/// What [`CONTROL`] last said, for those who must not wait for its lock.
static IS_RECORDING: AtomicBool = AtomicBool::new(false);

#[allow(unsafe_code)]
pub fn with_control<R>(work: impl FnOnce(&mut Control) -> R) -> R {
    static EXIT_HOOKED: AtomicBool = AtomicBool::new(false);
    // SAFETY: the hook only passes its argument down.
    unsafe { os::in_each_child(forked) };
    let mut control = CONTROL.lock();
    let control = control.get_or_insert_with(Control::new);
    let result = work(control);
    control.bequeath();
    IS_RECORDING.store(control.is_recording(), Relaxed);
    if control.is_recording() && !EXIT_HOOKED.swap(true, Relaxed) {
        os::at_exit(process_exits);
    }
    result
}

/// The same for work that may finish a recording, which waits for disks. The host must be able to go on without them.
pub fn finishing<R: Send + 'static>(
    work: impl FnOnce(&mut Control) -> R + Send + 'static,
) -> Result<R, String> {
    static HAS_STOOD_STILL: AtomicU32 = AtomicU32::new(0);
    let finished = if !IS_RECORDING.load(Relaxed) {
        Ok(with_control(work))
    } else if HAS_STOOD_STILL.load(Relaxed) == std::process::id() && !CONTROL.is_free() {
        Err(Unfinished::StoodStill)
    } else {
        // Holding its thread's state keeps an instrumented allocator from recording there.
        os::unless_stuck(|| local::muted(|| with_control(work)))
    };
    finished.map_err(|why| {
        let what = match why {
            Unfinished::Panicked => "has met an internal error".into(),
            Unfinished::StoodStill => {
                HAS_STOOD_STILL.store(std::process::id(), Relaxed);
                format!("has stood still for {} s", os::STANDSTILL.as_secs())
            }
        };
        format!("writing the results {what}, and is given up; `omnitrace report` writes what is missing")
    })
}

/// The child gets free locks, and none of its parent's recording.
fn forked(child: NewChild) -> bool {
    // A signal handler may fork while we run on its thread and hold a lock. Such a child records nothing.
    local::with(|thread| {
        thread.forget_parent();
        CONTROL.reset(child, None);
        IS_RECORDING.store(false, Relaxed);
        os::Worker::forget_parent(child);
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
        let finish = || finishing(Control::finish_or_say).unwrap_or_else(os::say);
        local::with(|_| os::protect_host(|| os::with_file_io(|| os::with_room(finish))));
    }
}
