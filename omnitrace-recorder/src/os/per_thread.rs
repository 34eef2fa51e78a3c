//! State that each thread keeps for itself, and that another thread walks.
//!
//! `thread_local` numbers the threads under one lock, which it takes at a thread's first use and again at its end. A
//! child that was forked meanwhile would wait for that lock for ever, so forks and those moments take turns.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::sync::{Mutex, TryLockError};
use std::time::{Duration, Instant};

use crossbeam_utils::{Backoff, CachePadded};
use thread_local::ThreadLocal;

use super::locks::lock;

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
            begin_turn();
            match value.try_lock() {
                Ok(mut value) => visit(&mut value),
                Err(TryLockError::Poisoned(value)) => visit(&mut value.into_inner()),
                Err(TryLockError::WouldBlock) => {}
            }
            end_turn();
        }
    }
}

static TURNS: AtomicU32 = AtomicU32::new(0);
static FORKING: AtomicU32 = AtomicU32::new(0);

/// Another library's fork hook may wait for this thread, so neither side waits for long.
fn wait_briefly_for_zero(count: &AtomicU32) {
    let (start, backoff) = (Instant::now(), Backoff::new());
    while count.load(SeqCst) != 0 && start.elapsed() < Duration::from_millis(100) {
        backoff.snooze();
    }
}

fn begin_turn() {
    extern "C" fn before_fork() {
        FORKING.fetch_add(1, SeqCst);
        wait_briefly_for_zero(&TURNS);
    }
    extern "C" fn in_parent() {
        FORKING.fetch_sub(1, SeqCst);
    }
    extern "C" fn in_child() {
        [&FORKING, &TURNS].into_iter().for_each(|count| count.store(0, SeqCst));
    }
    static HOOKED: AtomicBool = AtomicBool::new(false);
    if !HOOKED.swap(true, SeqCst) {
        // SAFETY: the hooks are plain functions.
        unsafe { libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child)) };
    }
    TURNS.fetch_add(1, SeqCst);
    if FORKING.load(SeqCst) != 0 {
        end_turn();
        wait_briefly_for_zero(&FORKING);
        TURNS.fetch_add(1, SeqCst);
    }
}

fn end_turn() {
    TURNS.fetch_sub(1, SeqCst);
}

struct OnDrop(fn());

impl Drop for OnDrop {
    fn drop(&mut self) {
        self.0();
    }
}

// Destructors run from the newest to the oldest, so these two enclose the one that gives the thread's number back.
thread_local! {
    static AFTER_ITS_END: OnDrop = const { OnDrop(end_turn) };
    static BEFORE_ITS_END: OnDrop = {
        static NUMBERED: ThreadLocal<()> = ThreadLocal::new();
        AFTER_ITS_END.with(|_| ());
        begin_turn();
        NUMBERED.get_or_default();
        end_turn();
        OnDrop(begin_turn)
    };
}
