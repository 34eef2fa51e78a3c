//! What `-finstrument-functions` makes every function call.

use std::arch::naked_asm;
use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use omnitrace_core::foreign::{self, Entering, Local, by_address};

use crate::record::reachable_state;

type Hook = extern "C" fn(usize, usize);

/// The hook of a library of the program's own, which `omnitrace run` has put ours in front of. It keeps its calls.
struct Displaced(&'static CStr, AtomicUsize);

impl Displaced {
    const UNKNOWN: usize = 1;

    const fn new(symbol: &'static CStr) -> Self {
        Self(symbol, AtomicUsize::new(Self::UNKNOWN))
    }

    #[inline(always)]
    fn get(&self) -> Option<Hook> {
        let address = self.1.load(Relaxed);
        // SAFETY: the word is 0 or the address of such a function.
        unsafe { std::mem::transmute(if address == Self::UNKNOWN { self.find() } else { address }) }
    }

    #[cold]
    fn find(&self) -> usize {
        // An instrumented allocator comes back here.
        if foreign::is_our_work() {
            return 0;
        }
        // SAFETY: the name ends in NUL, and the loader gives NULL or a C string for an object's path.
        let find = || unsafe {
            let (hook, mut object) = (libc::dlsym(libc::RTLD_NEXT, self.0.as_ptr()), std::mem::zeroed());
            std::env::var_os("OMNITRACE_RUN_PID").filter(|_| libc::dladdr(hook, &mut object) != 0)?;
            let file = CStr::from_ptr(object.dli_fname).to_bytes().rsplit(|&byte| byte == b'/').next()?;
            // The C library's does nothing.
            (!file.starts_with(b"libc.so") && !file.starts_with(b"libomnitrace")).then_some(hook)
        };
        let address = foreign::protect_host(find).flatten().map_or(0, <*mut c_void>::addr);
        self.1.store(address, Relaxed);
        address
    }
}

/// Goes on to [`entered`], which also gets its own return address and its caller's stack pointer.
#[unsafe(naked)]
#[unsafe(no_mangle)]
extern "C" fn __cyg_profile_func_enter(function: usize, call_site: usize) {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(".cfi_startproc", "endbr64", "mov rdx, [rsp]", "lea rcx, [rsp + 8]", "jmp {}", ".cfi_endproc", sym entered);
    #[cfg(target_arch = "aarch64")]
    naked_asm!(".cfi_startproc", "hint 34", "mov x2, x30", "mov x3, sp", "b {}", ".cfi_endproc", sym entered);
}

extern "C" fn entered(function: usize, call_site: usize, place: usize, stack_pointer: usize) {
    #[cold]
    #[inline(never)]
    extern "C" fn general(function: usize, call_site: usize, place: usize, stack_pointer: usize) {
        static DISPLACED: Displaced = Displaced::new(c"__cyg_profile_func_enter");
        let entering = Entering { function, place, stack_pointer };
        if let Some(hook) = DISPLACED.get() {
            hook(function, call_site);
        } else if foreign::is_awake() && by_address::enter_function(Local::nearest(), entering).is_none() {
            foreign::enter_function(entering);
        }
    }
    let entering = Entering { function, place, stack_pointer };
    if reachable_state().and_then(|local| by_address::enter_function(local, entering)).is_none() {
        general(function, call_site, place, stack_pointer);
    }
}

#[unsafe(no_mangle)]
extern "C" fn __cyg_profile_func_exit(function: usize, call_site: usize) {
    #[cold]
    #[inline(never)]
    extern "C" fn general(function: usize, call_site: usize) {
        static DISPLACED: Displaced = Displaced::new(c"__cyg_profile_func_exit");
        if let Some(hook) = DISPLACED.get() {
            hook(function, call_site);
        } else if foreign::is_awake() && by_address::exit_function(Local::nearest(), function).is_none() {
            foreign::exit_function(function);
        }
    }
    if reachable_state().and_then(|local| by_address::exit_function(local, function)).is_none() {
        general(function, call_site);
    }
}
