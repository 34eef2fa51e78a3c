//! Any function can be called by a signal handler, and the recorder allocates now and then. It must not while the handler
//! has interrupted the allocator.

use std::ffi::{c_int, c_void};
use std::mem::zeroed;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::objects;

unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        argument: *mut c_void,
    ) -> c_int;
    fn _Unwind_GetIPInfo(context: *mut c_void, is_interrupted: *mut c_int) -> usize;
    fn _Unwind_GetRegionStart(context: *mut c_void) -> usize;
    pub fn _Unwind_GetCFA(context: *mut c_void) -> usize;
}

/// A handler blocks its signal unless it is asked not to. Once one has been seen, that is no longer relied on.
static HAS_SEEN_ONE: AtomicBool = AtomicBool::new(false);

/// A frame of the calling thread.
pub struct Frame {
    pub address: usize,
    pub function: usize,
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    pub stack_pointer: usize,
    /// By a signal.
    pub is_interrupted: bool,
}

/// Visits the frames from the innermost, until `visit` returns false.
pub fn walk(mut visit: &mut dyn FnMut(Frame) -> bool) {
    extern "C" fn each(context: *mut c_void, visit: *mut c_void) -> c_int {
        const STOP: c_int = 4;
        let mut flag = 0;
        // SAFETY: the context is the unwinder's, and the closure is the argument below.
        unsafe {
            let address = _Unwind_GetIPInfo(context, &mut flag);
            let (function, stack_pointer) = (_Unwind_GetRegionStart(context), _Unwind_GetCFA(context));
            let frame = Frame { address, function, stack_pointer, is_interrupted: flag != 0 };
            if (*visit.cast::<&mut dyn FnMut(Frame) -> bool>())(frame) { 0 } else { STOP }
        }
    }
    // SAFETY: the argument is a local value.
    unsafe { _Unwind_Backtrace(each, (&raw mut visit).cast()) };
}

/// Whether the code at this return address is the one that ends a signal handler. It remembers if so.
pub fn ends_handler(address: usize) -> bool {
    #[cfg(target_arch = "x86_64")]
    const CODE: &[u8] = &[0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05];
    #[cfg(target_arch = "aarch64")]
    const CODE: &[u8] = &[0x68, 0x11, 0x80, 0xd2, 1, 0, 0, 0xd4];
    // SAFETY: it is in code, which goes on after each byte that has matched.
    let is_there =
        |(at, &byte): (usize, &u8)| unsafe { *ptr::with_exposed_provenance::<u8>(address + at) } == byte;
    let is_end = CODE.iter().enumerate().all(is_there);
    HAS_SEEN_ONE.fetch_or(is_end, Relaxed);
    is_end
}

/// The frames that are looked at. A handler's own calls are taken to be fewer.
const MOST_FRAMES: usize = 160;

/// Whether the calling thread is in a signal handler.
pub fn is_inside() -> bool {
    let (mut frames, mut is_inside) = (0..MOST_FRAMES, false);
    walk(&mut |frame| {
        is_inside = frame.is_interrupted;
        !is_inside && frames.next().is_some()
    });
    is_inside
}

/// Whether a signal has found the thread in the C library, the loader or the allocator, other than waiting for one.
fn has_interrupted_allocator() -> bool {
    let known = |address: *const ()| objects::holding(address.addr()).unwrap_or_default();
    // SAFETY: the call takes a number.
    let loader = ptr::without_provenance(unsafe { libc::getauxval(libc::AT_BASE) } as usize);
    let libraries = [libc::malloc as *const (), libc::getauxval as *const (), loader].map(known);
    let harmless = [
        libc::raise as *const (),
        libc::kill as _,
        libc::pause as _,
        libc::sigsuspend as _,
        libc::clock_nanosleep as _,
    ];
    let (mut frames, mut is_suspect) = (0..MOST_FRAMES, false);
    walk(&mut |frame| {
        let is_in_library = libraries.iter().any(|it| it.contains(&frame.address));
        if is_suspect && !is_in_library {
            return false;
        }
        is_suspect |= frame.is_interrupted && is_in_library;
        is_suspect &= !harmless.iter().any(|it| it.addr() == frame.function);
        frames.next().is_some()
    });
    is_suspect
}

/// Runs `work` while no handler can run, since one might leave it by a jump, or look at a stack that is not the thread's.
/// `work` learns whether any signal was blocked before.
pub fn without_signals<R>(work: impl FnOnce(bool) -> R) -> R {
    struct Restore(libc::sigset_t);
    impl Drop for Restore {
        fn drop(&mut self) {
            // SAFETY: the pointer is to a set.
            unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, ptr::null_mut()) };
        }
    }
    // SAFETY: every pointer is to a local value. A set starts with the first 64 signals.
    unsafe {
        let (mut all, mut before) = (zeroed(), zeroed());
        libc::sigfillset(&mut all);
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGSYS, libc::SIGTRAP] {
            libc::sigdelset(&mut all, fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut before);
        let restore = Restore(before);
        work(*(&raw const restore.0).cast::<u64>() != 0)
    }
}

/// Runs `work`, which allocates, unless that is not safe now.
pub fn allocating<R>(work: impl FnOnce() -> R) -> Option<R> {
    without_signals(|were_blocked| {
        let may_be_inside = were_blocked || HAS_SEEN_ONE.load(Relaxed);
        (!may_be_inside || !has_interrupted_allocator()).then(work)
    })
}
