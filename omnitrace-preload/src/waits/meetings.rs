//! Tells causal profiling where threads meet, so that a thread pauses before it lets another go, and not after it was let go.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omnitrace_core::foreign::{self, Meeting};

use super::callers;

static IS_ON: AtomicBool = AtomicBool::new(false);

pub fn turn_on(is_on: bool) {
    IS_ON.store(is_on, Relaxed);
}

#[inline(always)]
pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

#[inline(never)]
fn tell(meeting: Meeting, objects: [usize; 2]) {
    if callers::tid() != 0 && !foreign::is_our_work() {
        foreign::meet(meeting, objects);
    }
}

/// The calling thread is about to let go of those who wait on this object.
#[inline(always)]
pub fn release(object: usize) {
    is_on().then(|| tell(Meeting::RELEASES, [object, 0]));
}

/// Runs a call that may wait on one or two objects. `was_let_go` tells that from a timeout by its result.
#[inline(always)]
pub fn wait<R: Copy>(objects: [usize; 2], call: impl FnOnce() -> R, was_let_go: impl FnOnce(R) -> bool) -> R {
    is_on().then(|| tell(Meeting::WAITS, objects));
    let result = call();
    is_on().then(|| tell(if was_let_go(result) { Meeting::IS_LET_GO } else { Meeting::GIVES_UP }, objects));
    result
}
