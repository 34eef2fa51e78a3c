//! Keeps our work on a thread of the host from being felt there.

use std::cell::Cell;
use std::mem::zeroed;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use super::sanitizers::{checks_leaks_or_races, hide};

unsafe extern "C" {
    fn pthread_setcancelstate(state: libc::c_int, old: *mut libc::c_int) -> libc::c_int;
}
const PTHREAD_CANCEL_DISABLE: libc::c_int = 1;

thread_local! {
    static OUR_WORK: Cell<bool> = const { Cell::new(false) };
}

/// Runs work of ours, keeping `errno`, stopping a panic, and leaving nothing for a sanitizer to find.
#[inline]
pub fn protect_host<R>(work: impl FnOnce() -> R) -> Option<R> {
    Protection::of_thread().run(work)
}

/// What [`protect_host`] has to look up, for a thread that needs it at every region.
#[derive(Clone, Copy)]
pub struct Protection {
    errno: *mut libc::c_int,
    our_work: *const Cell<bool>,
    is_checked: bool,
}

impl Protection {
    #[inline]
    pub fn of_thread() -> Self {
        // SAFETY: the call takes no arguments, and points to this thread's `errno`.
        let errno = unsafe { libc::__errno_location() };
        Self { errno, our_work: OUR_WORK.with(ptr::from_ref), is_checked: checks_leaks_or_races() }
    }

    #[inline(always)]
    pub fn run<R>(self, work: impl FnOnce() -> R) -> Option<R> {
        // SAFETY: both last as long as the thread, which this value cannot leave.
        let (before, our_work) = unsafe { (*self.errno, &*self.our_work) };
        let outer = our_work.replace(true);
        self.is_checked.then(|| hide(true));
        let result = catch_unwind(AssertUnwindSafe(work)).ok();
        self.is_checked.then(|| hide(false));
        our_work.set(outer);
        // SAFETY: as above.
        unsafe { *self.errno = before };
        result
    }
}

/// Whether this thread is doing our work rather than the host's.
#[inline]
pub fn is_our_work() -> bool {
    OUR_WORK.get()
}

/// Runs its closure when it is dropped, also by a panic.
pub(super) struct Finally<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for Finally<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// Runs work with calls at which `pthread_cancel` would act. Our frames cannot be unwound like that.
pub fn uncancellable<R>(work: impl FnOnce() -> R) -> R {
    let mut state = 0;
    // SAFETY: the pointer is to a local value.
    unsafe { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut state) };
    // SAFETY: as above.
    let _restore = Finally(|| _ = unsafe { pthread_setcancelstate(state, &mut state) });
    work()
}

/// Runs work that writes to files. It cannot be cancelled, and a file-size limit or a closed pipe gives it an error
/// and the host no signal.
pub fn with_file_io<R>(work: impl FnOnce() -> R) -> R {
    const SIGNALS: [libc::c_int; 2] = [libc::SIGXFSZ, libc::SIGPIPE];
    uncancellable(|| {
        let (mut mask, mut pending) = (signals(&[]), signals(&[]));
        // SAFETY: every pointer is to a local value.
        unsafe {
            libc::pthread_sigmask(libc::SIG_BLOCK, &signals(&SIGNALS), &mut mask);
            libc::sigpending(&mut pending);
        }
        // SAFETY: every pointer is to a local value or null, where null is allowed.
        let _restore = Finally(|| unsafe {
            for signal in SIGNALS.into_iter().filter(|&signal| libc::sigismember(&pending, signal) == 0) {
                libc::sigtimedwait(&signals(&[signal]), ptr::null_mut(), &zeroed());
            }
            libc::pthread_sigmask(libc::SIG_SETMASK, &mask, ptr::null_mut());
        });
        work()
    })
}

fn signals(members: &[libc::c_int]) -> libc::sigset_t {
    // SAFETY: all zeros are the empty set.
    let mut set = unsafe { zeroed() };
    for &signal in members {
        // SAFETY: the set is a local value.
        unsafe { libc::sigaddset(&mut set, signal) };
    }
    set
}
