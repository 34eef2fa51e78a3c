//! The signal that the sampler's timers send.
//!
//! It is one that the C library keeps for itself. The program cannot handle it, block it, wait for it or read it from a
//! signalfd, since the library leaves it out of every set. The library uses it to make all threads change their user id,
//! so whatever does not come from a timer goes on to the library's handler.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::source::memory::system_call;

pub const NUMBER: c_int = 33;

pub type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// `struct sigaction` as the kernel has it.
#[derive(Default)]
#[repr(C)]
struct Action {
    handler: usize,
    flags: u64,
    restorer: usize,
    mask: u64,
}

const SA_RESTORER: u64 = 0x0400_0000;

/// The C library's handler, if it has one.
static EARLIER: AtomicUsize = AtomicUsize::new(0);

/// Sets the action, if one is given, and returns the one before.
fn exchange(new: Option<&Action>) -> Option<Action> {
    let (new, mut old) = (new.map_or(ptr::null(), ptr::from_ref), Action::default());
    let arguments = [NUMBER as usize, new.expose_provenance(), (&raw mut old).expose_provenance(), 8];
    // SAFETY: the pointers are null or to such structures.
    (unsafe { system_call(libc::SYS_rt_sigaction, arguments) } == 0).then_some(old)
}

pub fn is_handled_by(handler: Handler) -> bool {
    exchange(None).is_some_and(|action| action.handler == handler as usize)
}

/// Returns whether it worked. The handler stays for good, since a signal may be on its way when sampling ends.
///
/// It runs on a thread's alternate stack if there is one, and nothing interrupts it. glibc sets its own handler when
/// the second thread starts, which is before this.
pub fn install(handler: Handler) -> bool {
    let Some(old) = exchange(None) else { return false };
    if old.handler == handler as usize {
        return true;
    }
    EARLIER.store(if old.handler == libc::SIG_IGN { 0 } else { old.handler }, Relaxed);
    let flags = (libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_ONSTACK) as u64 | SA_RESTORER;
    let restorer = if old.flags & SA_RESTORER != 0 { old.restorer } else { restorer as *const () as usize };
    exchange(Some(&Action { handler: handler as usize, flags, restorer, mask: u64::MAX })).is_some()
}

/// Hands a signal that is not a timer's to the C library.
pub unsafe fn pass_on(info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the word is 0 or a handler, and the arguments are the kernel's.
    unsafe {
        if let Some(handler) = std::mem::transmute::<usize, Option<Handler>>(EARLIER.load(Relaxed)) {
            handler(NUMBER, info, context);
        }
    }
}

/// What a handler returns to.
#[unsafe(naked)]
unsafe extern "C" fn restorer() {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!("mov rax, 15", "syscall");
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!("mov x8, 139", "svc 0");
}
