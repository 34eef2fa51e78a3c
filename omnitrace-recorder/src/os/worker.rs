//! Our own threads.

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::mem::zeroed;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;
use std::{io, ptr};

use super::forking::NewChild;
use super::host::protect_host;
use super::kernel::clock_ns;
use super::sanitizers::has_other_allocator;
use super::turns::WORKERS;

thread_local! {
    static IS_WORKER: Cell<bool> = const { Cell::new(false) };
}

/// How many have been asked for, and still have the name of the thread that asked.
static UNNAMED: AtomicU32 = AtomicU32::new(0);

/// A thread of ours. It takes none of the host's signals.
///
/// The standard library's threads take the dynamic loader's lock as they start, so one could not help a
/// host thread that records from a library's constructor.
#[derive(Debug)]
pub struct Worker(libc::pthread_t);

// SAFETY: any thread may join a `pthread_t`, which some C libraries define as a pointer.
unsafe impl Send for Worker {}

impl Worker {
    pub fn spawn(name: &'static CStr, work: impl FnOnce() + Send + 'static) -> io::Result<Self> {
        type Work = Box<dyn FnOnce() + Send>;
        extern "C" fn run(work: *mut c_void) -> *mut c_void {
            // SAFETY: `spawn` made this pointer from a box, and gave it to this thread alone.
            protect_host(unsafe { Box::from_raw(work.cast::<Work>()) });
            has_other_allocator().then(|| WORKERS.end());
            ptr::null_mut()
        }
        let work: Work = Box::new(move || {
            // SAFETY: the name ends in NUL.
            unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) };
            UNNAMED.fetch_sub(1, SeqCst);
            IS_WORKER.set(true);
            work();
        });
        let work = Box::into_raw(Box::new(work));
        UNNAMED.fetch_add(1, SeqCst);
        has_other_allocator().then(|| WORKERS.begin_at_once());
        // SAFETY: the other pointers are to local values. The box is taken back only if no thread got it.
        unsafe {
            let (mut thread, mut all, mut mask) = (zeroed(), zeroed(), zeroed());
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut mask);
            let error = libc::pthread_create(&mut thread, ptr::null(), run, work.cast());
            libc::pthread_sigmask(libc::SIG_SETMASK, &mask, ptr::null_mut());
            if error != 0 {
                has_other_allocator().then(|| WORKERS.end());
                UNNAMED.fetch_sub(1, SeqCst);
                drop(Box::from_raw(work));
                return Err(io::Error::from_raw_os_error(error));
            }
            Ok(Self(thread))
        }
    }

    /// Whether each one that has been seen so far can be told by its name.
    pub fn are_all_named() -> bool {
        UNNAMED.load(SeqCst) == 0
    }

    pub fn forget_parent(_: NewChild) {
        UNNAMED.store(0, SeqCst);
    }

    /// Whether the calling thread is one.
    pub fn is_calling() -> bool {
        IS_WORKER.get()
    }

    /// Runs a wait that allocates nothing. With another allocator than the C library's, a fork waits until all our
    /// threads are in one.
    pub fn resting<R>(wait: impl FnOnce() -> R) -> R {
        let counts = has_other_allocator() && Self::is_calling();
        counts.then(|| WORKERS.end());
        let result = wait();
        counts.then(|| WORKERS.begin());
        result
    }

    pub fn is_this_thread(&self) -> bool {
        // SAFETY: the call takes no arguments.
        self.0 == unsafe { libc::pthread_self() }
    }

    /// Gives it back if it has not ended by then.
    pub fn join_within(self, limit: Duration) -> Result<(), Self> {
        let end = Duration::from_nanos(clock_ns(libc::CLOCK_REALTIME)) + limit;
        let end = libc::timespec { tv_sec: end.as_secs() as _, tv_nsec: end.subsec_nanos().into() };
        // SAFETY: the thread is joinable, and `self` is used up if that changes.
        if unsafe { libc::pthread_timedjoin_np(self.0, ptr::null_mut(), &end) } == 0 {
            Ok(())
        } else {
            Err(self)
        }
    }

    pub fn join(self) {
        // SAFETY: the thread is joinable, and `self` is used up. Joining oneself only fails.
        unsafe { libc::pthread_join(self.0, ptr::null_mut()) };
    }
}
