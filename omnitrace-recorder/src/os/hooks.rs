//! Calls from the C library as a process or a thread ends.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::kernel::clock_ns;

/// When the first of our exit hooks began.
static EXIT_NS: AtomicU64 = AtomicU64::new(u64::MAX);

/// Runs `hook` when the process exits, or when this copy's library is unloaded.
pub fn at_exit(hook: extern "C" fn()) {
    extern "C" fn note_exit() {
        EXIT_NS.store(time_before_exit_ns(), Relaxed);
    }
    // The newer runs first.
    for hook in [hook, note_exit] {
        // SAFETY: the hook is a plain function.
        unsafe { libc::atexit(hook) };
    }
}

/// The monotonic time, which stands still once our work at the exit has begun.
pub fn time_before_exit_ns() -> u64 {
    EXIT_NS.load(Relaxed).min(clock_ns(libc::CLOCK_MONOTONIC))
}

/// Runs `hook` when this thread ends, after the destructors of its thread-locals. The hook is the same on
/// every call.
pub fn at_thread_end(hook: extern "C" fn(*mut c_void)) {
    const NO_KEY: u32 = u32::MAX;
    static KEY: AtomicU32 = AtomicU32::new(NO_KEY);
    // SAFETY: the hook is a plain function, and only a key that was created is used.
    unsafe {
        let mut key = KEY.load(Acquire);
        if key == NO_KEY {
            if libc::pthread_key_create(&mut key, Some(hook)) != 0 {
                return;
            }
            if let Err(first) = KEY.compare_exchange(NO_KEY, key, AcqRel, Acquire) {
                libc::pthread_key_delete(std::mem::replace(&mut key, first));
            }
        }
        libc::pthread_setspecific(key, ptr::dangling());
    }
}
