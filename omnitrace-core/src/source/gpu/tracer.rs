//! The state of one vendor's tracer.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use omnitrace_recorder::os;

pub struct Tracer {
    tried: AtomicBool,
    /// One more than [`os::forks`] while it has records to flush. In a forked child a flush would hang.
    flushes: AtomicU32,
}

impl Tracer {
    pub const fn new() -> Self {
        Self { tried: AtomicBool::new(false), flushes: AtomicU32::new(0) }
    }

    /// Runs `attach` once, and says what came of it.
    pub fn attach(&self, what: &str, attach: impl FnOnce() -> Result<(), String>) {
        if !self.tried.swap(true, Relaxed)
            && let Err(reason) = attach()
        {
            os::say_for_job(format_args!("{what} is not traced: {reason}"));
        }
    }

    pub fn is_tried(&self) -> bool {
        self.tried.load(Relaxed)
    }

    /// The hook is newer than the runtime's own, so it runs while the runtime is whole.
    pub fn flush_until_exit(&self, last_flush: extern "C" fn()) {
        self.flushes.store(os::forks() + 1, Relaxed);
        os::at_exit(last_flush);
    }

    pub fn has_records(&self, last_time: bool) -> bool {
        os::forks() + 1 == if last_time { self.flushes.swap(0, Relaxed) } else { self.flushes.load(Relaxed) }
    }
}
