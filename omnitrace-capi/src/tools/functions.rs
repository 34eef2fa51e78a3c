//! What `-finstrument-functions` makes every function call.

use omnitrace_core::foreign::{self, functions};

use crate::here;

macro_rules! hooks {
    ($($hook:ident = $quick:ident or $general:ident;)+) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $hook(function: usize, _call_site: usize) {
            #[cold]
            #[inline(never)]
            extern "C" fn general(function: usize) {
                if foreign::is_awake() && functions::$quick(here::get(), function).is_none() {
                    functions::$general(function);
                }
            }
            if here::quickly().and_then(|here| functions::$quick(here, function)).is_none() {
                general(function);
            }
        }
    )+};
}

hooks! {
    __cyg_profile_func_enter = enter_quickly or enter;
    __cyg_profile_func_exit = exit_quickly or exit;
}
