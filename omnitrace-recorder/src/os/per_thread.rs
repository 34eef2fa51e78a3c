//! State that each thread keeps for itself, and that another thread walks.
//!
//! `thread_local` numbers the threads under one lock, which it takes at a thread's first use and again at its end. A
//! child that was forked meanwhile would wait for that lock for ever, so forks and those moments take turns.

use std::sync::{Mutex, TryLockError};

use crossbeam_utils::CachePadded;
use thread_local::ThreadLocal;

use super::locks::lock;
use super::turns::PER_THREAD;

/// Each thread's `T`. A thread may get one that an ended thread has left.
pub struct PerThread<T: Send>(ThreadLocal<CachePadded<Mutex<T>>>);

impl<T: Send + Default> PerThread<T> {
    pub const fn new() -> Self {
        Self(ThreadLocal::new())
    }

    /// Runs `work` on the calling thread's, unless the thread is ending.
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        BEFORE_ITS_END.try_with(|_| ()).ok()?;
        Some(work(&mut lock(self.0.get_or_default())))
    }

    /// Visits each that is not in use. In a forked child, one of the parent's threads may keep its own for ever.
    pub fn for_each(&self, mut visit: impl FnMut(&mut T)) {
        for value in &self.0 {
            // A child must not find it held by this thread, which the child lacks.
            PER_THREAD.begin();
            match value.try_lock() {
                Ok(mut value) => visit(&mut value),
                Err(TryLockError::Poisoned(value)) => visit(&mut value.into_inner()),
                Err(TryLockError::WouldBlock) => {}
            }
            PER_THREAD.end();
        }
    }
}

struct OnDrop(fn());

impl Drop for OnDrop {
    fn drop(&mut self) {
        self.0();
    }
}

// Destructors run from the newest to the oldest, so these two enclose the one that gives the thread's number back.
thread_local! {
    static AFTER_ITS_END: OnDrop = const { OnDrop(|| PER_THREAD.end()) };
    static BEFORE_ITS_END: OnDrop = {
        static NUMBERED: ThreadLocal<()> = ThreadLocal::new();
        AFTER_ITS_END.with(|_| ());
        PER_THREAD.begin();
        NUMBERED.get_or_default();
        PER_THREAD.end();
        OnDrop(|| PER_THREAD.begin())
    };
}
