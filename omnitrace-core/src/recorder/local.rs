//! Access to the calling thread's state.
//!
//! A signal handler or an instrumented allocator can call us while we are already running on its thread.
//! Such a call gets no access, and is counted.

#![allow(unsafe_code)]

use std::cell::{Cell, UnsafeCell};
use std::mem::ManuallyDrop;
use std::sync::atomic::{Ordering::SeqCst, compiler_fence};

use super::thread::Thread;

struct Local {
    busy: Cell<bool>,
    /// Without a destructor, so that it costs no check and stays usable until the thread is gone.
    thread: UnsafeCell<ManuallyDrop<Thread>>,
}

thread_local! {
    static LOCAL: Local = const {
        Local { busy: Cell::new(false), thread: UnsafeCell::new(ManuallyDrop::new(Thread::new())) }
    };
}

/// Runs `work` on this thread's state, unless that is in use further up the stack.
#[inline(always)]
pub fn with<R>(work: impl FnOnce(&mut Thread) -> R) -> Option<R> {
    // SAFETY: the value has no destructor, so it outlives this call. Taking its address first keeps `work`
    // out of the standard library's accessor, which is not always inlined.
    let local = unsafe { &*LOCAL.with(std::ptr::from_ref) };
    if local.busy.get() {
        return None;
    }
    local.busy.set(true);
    compiler_fence(SeqCst);
    // SAFETY: `busy` was clear, so no other reference exists, and the fences order that for signal handlers.
    let result = work(unsafe { &mut *local.thread.get() });
    compiler_fence(SeqCst);
    local.busy.set(false);
    Some(result)
}
