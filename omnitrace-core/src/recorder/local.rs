//! Access to the calling thread's state.
//!
//! A signal handler or an instrumented allocator can call us while we are already running on its thread.
//! Such a call gets no access, and is counted.

#![allow(unsafe_code)]

use std::cell::{Cell, UnsafeCell};
use std::mem::ManuallyDrop;
use std::sync::atomic::{Ordering::SeqCst, compiler_fence};

use super::current::{NEVER, gate};
use super::thread::Thread;

const BUSY: u32 = NEVER + 1;

/// A thread's state. Only that thread can have a reference to it.
pub struct Local {
    /// [`BUSY`], or else [`Thread::quick`]. So one compare with the gate admits a call to the quick forms.
    entry: Cell<u32>,
    /// Without a destructor, so that it costs no check and stays usable until the thread is gone.
    thread: UnsafeCell<ManuallyDrop<Thread>>,
}

thread_local! {
    static LOCAL: Local = const {
        Local { entry: Cell::new(NEVER), thread: UnsafeCell::new(ManuallyDrop::new(Thread::new())) }
    };
}

impl Local {
    /// The calling thread's.
    #[inline(always)]
    pub fn here() -> &'static Self {
        // SAFETY: the value has no destructor, and the reference cannot leave the thread.
        unsafe { &*LOCAL.with(std::ptr::from_ref) }
    }

    /// Runs `work`, which uses the quick forms only, if they apply.
    #[inline(always)]
    pub(crate) fn quickly<R>(&self, work: impl FnOnce(&mut Thread) -> Option<R>) -> Option<R> {
        let gate = gate();
        if self.entry.get() != gate {
            return None;
        }
        // SAFETY: the gate is never `BUSY`.
        unsafe {
            self.enter(
                #[inline(always)]
                |thread| (work(thread), gate),
            )
        }
    }

    /// `work` also gives the new value of `entry`, which must not be [`BUSY`] now.
    #[inline(always)]
    unsafe fn enter<R>(&self, work: impl FnOnce(&mut Thread) -> (R, u32)) -> R {
        self.entry.set(BUSY);
        compiler_fence(SeqCst);
        // SAFETY: no other reference exists, and the fences order that for signal handlers.
        let (result, entry) = work(unsafe { &mut *self.thread.get() });
        compiler_fence(SeqCst);
        self.entry.set(entry);
        result
    }
}

/// Runs `work` on this thread's state, unless that is in use further up the stack.
#[inline(always)]
pub fn with<R>(work: impl FnOnce(&mut Thread) -> R) -> Option<R> {
    let local = Local::here();
    // SAFETY: it is not busy.
    (local.entry.get() != BUSY).then(|| unsafe { local.enter(|thread| (work(thread), thread.quick())) })
}
