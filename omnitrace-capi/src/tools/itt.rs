//! What a program that uses Intel's ITT looks for in the library that `INTEL_LIBITTNOTIFY64` names.

use std::ffi::{c_int, c_void};

#[unsafe(no_mangle)]
unsafe extern "C" fn __itt_api_init(global: *const c_void, _groups: c_int) {
    // SAFETY: ITT passes its own state.
    unsafe { omnitrace_core::foreign::connect_itt(global) };
}
