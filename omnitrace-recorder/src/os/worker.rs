//! Our own threads.

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::mem::zeroed;
use std::time::Duration;
use std::{io, ptr};

use omnitrace_settings::Launch;

use super::host::protect_host;
use super::kernel::{clock_ns, read_trimmed};

thread_local! {
    static IS_WORKER: Cell<bool> = const { Cell::new(false) };
}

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
            ptr::null_mut()
        }
        let work: Work = Box::new(move || {
            // SAFETY: the name ends in NUL.
            unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) };
            IS_WORKER.set(true);
            work();
        });
        let work = Box::into_raw(Box::new(work));
        // SAFETY: the other pointers are to local values. The box is taken back only if no thread got it.
        unsafe {
            let (mut thread, mut all, mut mask) = (zeroed(), zeroed(), zeroed());
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut mask);
            let error = libc::pthread_create(&mut thread, ptr::null(), run, work.cast());
            libc::pthread_sigmask(libc::SIG_SETMASK, &mask, ptr::null_mut());
            if error != 0 {
                drop(Box::from_raw(work));
                return Err(io::Error::from_raw_os_error(error));
            }
            Ok(Self(thread))
        }
    }

    /// Whether the calling thread is one.
    pub fn is_calling() -> bool {
        IS_WORKER.get()
    }

    pub fn is_this_thread(&self) -> bool {
        // SAFETY: the call takes no arguments.
        self.0 == unsafe { libc::pthread_self() }
    }

    /// Returns false if it has not ended by then. It is left to itself.
    pub fn join_within(self, limit: Duration) -> bool {
        let end = Duration::from_nanos(clock_ns(libc::CLOCK_REALTIME)) + limit;
        let end = libc::timespec { tv_sec: end.as_secs() as _, tv_nsec: end.subsec_nanos().into() };
        // SAFETY: the thread is joinable, and `self` is used up.
        unsafe { libc::pthread_timedjoin_np(self.0, ptr::null_mut(), &end) == 0 }
    }

    pub fn join(self) {
        // SAFETY: the thread is joinable, and `self` is used up. Joining oneself only fails.
        unsafe { libc::pthread_join(self.0, ptr::null_mut()) };
    }
}

/// A process whose main thread has called `pthread_exit` ends with its last thread. Ours must not count.
pub fn only_workers_are_left() -> bool {
    let pid = std::process::id();
    if Launch::stat(pid).first().is_none_or(|state| state != "Z") {
        return false;
    }
    let is_the_hosts = |task: std::fs::DirEntry| {
        task.file_name() != *pid.to_string()
            && !read_trimmed(task.path().join("comm")).starts_with("omnitrace-")
    };
    std::fs::read_dir("/proc/self/task").is_ok_and(|tasks| !tasks.flatten().any(is_the_hosts))
}
