//! What `-finstrument-functions` makes every function call.

use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use omnitrace_core::foreign::{self, Local, by_address};

use crate::record::reachable_state;

type Hook = extern "C" fn(usize, usize);

/// The hook of a library of the program's own, which `omnitrace run` has put ours in front of. It keeps its calls.
struct Displaced(&'static CStr, AtomicUsize);

impl Displaced {
    const UNKNOWN: usize = 1;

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

macro_rules! hooks {
    ($($hook:ident $symbol:literal = $name:ident;)+) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $hook(function: usize, call_site: usize) {
            #[cold]
            #[inline(never)]
            extern "C" fn general(function: usize, call_site: usize) {
                static DISPLACED: Displaced = Displaced($symbol, AtomicUsize::new(Displaced::UNKNOWN));
                if let Some(hook) = DISPLACED.get() {
                    hook(function, call_site);
                } else if foreign::is_awake() && by_address::$name(Local::nearest(), function).is_none() {
                    foreign::$name(function);
                }
            }
            if reachable_state().and_then(|local| by_address::$name(local, function)).is_none() {
                general(function, call_site);
            }
        }
    )+};
}

hooks! {
    __cyg_profile_func_enter c"__cyg_profile_func_enter" = enter_function;
    __cyg_profile_func_exit c"__cyg_profile_func_exit" = exit_function;
}
