//! What `-finstrument-functions` makes every function call.

use omnitrace_core::foreign::{self, Local, by_address};

use crate::record::reachable_state;

macro_rules! hooks {
    ($($hook:ident = $name:ident;)+) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $hook(function: usize, _call_site: usize) {
            #[cold]
            #[inline(never)]
            extern "C" fn general(function: usize) {
                if foreign::is_awake() && by_address::$name(Local::nearest(), function).is_none() {
                    foreign::$name(function);
                }
            }
            if reachable_state().and_then(|local| by_address::$name(local, function)).is_none() {
                general(function);
            }
        }
    )+};
}

hooks! {
    __cyg_profile_func_enter = enter_function;
    __cyg_profile_func_exit = exit_function;
}
