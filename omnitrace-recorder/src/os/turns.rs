//! Moments that take turns with forks, since a child that was forked during one would find a lock held for ever.
//!
//! Another library's fork hook may wait for a thread that waits here, so no wait is without a limit.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::time::{Duration, Instant};

use crossbeam_utils::Backoff;

/// One kind of such moments.
pub(super) struct Turns {
    under_way: AtomicU32,
    limit: Duration,
}

/// A thread is in the lock of `thread_local`, or in another thread's value.
pub(super) static PER_THREAD: Turns =
    Turns { under_way: AtomicU32::new(0), limit: Duration::from_millis(100) };
/// A thread of ours is at work, and may be inside an allocator that is not ready for a fork.
pub(super) static WORKERS: Turns = Turns { under_way: AtomicU32::new(0), limit: Duration::from_secs(5) };

static FORKING: AtomicU32 = AtomicU32::new(0);

impl Turns {
    /// Lets a fork that has begun go first.
    pub fn begin(&self) {
        self.begin_at_once();
        if FORKING.load(SeqCst) != 0 {
            self.end();
            self.wait_for_zero(&FORKING);
            self.begin_at_once();
        }
    }

    pub fn begin_at_once(&self) {
        static HOOKED: AtomicBool = AtomicBool::new(false);
        if !HOOKED.swap(true, SeqCst) {
            // SAFETY: the hooks are plain functions.
            unsafe { libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child)) };
        }
        self.under_way.fetch_add(1, SeqCst);
    }

    pub fn end(&self) {
        self.under_way.fetch_sub(1, SeqCst);
    }

    fn wait_for_zero(&self, count: &AtomicU32) {
        let (start, backoff) = (Instant::now(), Backoff::new());
        while count.load(SeqCst) != 0 && start.elapsed() < self.limit {
            if backoff.is_completed() {
                std::thread::sleep(Duration::from_micros(100))
            } else {
                backoff.snooze()
            }
        }
    }
}

extern "C" fn before_fork() {
    FORKING.fetch_add(1, SeqCst);
    [&WORKERS, &PER_THREAD].into_iter().for_each(|turns| turns.wait_for_zero(&turns.under_way));
}

extern "C" fn in_parent() {
    FORKING.fetch_sub(1, SeqCst);
}

extern "C" fn in_child() {
    [&FORKING, &WORKERS.under_way, &PER_THREAD.under_way]
        .into_iter()
        .for_each(|count| count.store(0, SeqCst));
}
