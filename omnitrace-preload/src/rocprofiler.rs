//! The call in which each of ROCm's runtimes looks for tools as it starts.
//!
//! rocprofiler-sdk's older versions take tools only once, when the first one asks. So we ask at the last moment: any
//! tool that would have been in time without us still is. Exporting `rocprofiler_configure` would start the library
//! in every process, and abort one that lacks it.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::transmute;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omnitrace_core::foreign::{self, Order};

use crate::next::{Next, real_dlsym};

type Register =
    unsafe extern "C" fn(*const c_char, *const c_void, u32, *mut *mut c_void, u64, *mut c_void) -> c_int;

/// `ROCP_REG_NO_TOOLS`
const NO_TOOLS: c_int = 1;

#[unsafe(no_mangle)]
unsafe extern "C" fn rocprofiler_register_library_api_table(
    runtime: *const c_char,
    import: *const c_void,
    version: u32,
    tables: *mut *mut c_void,
    count: u64,
    id: *mut c_void,
) -> c_int {
    static NEXT: Next = Next::new(c"rocprofiler_register_library_api_table");
    // SAFETY: this is its type, and the arguments are the runtime's. Its name is a C string.
    unsafe {
        let Some(next) = transmute::<usize, Option<Register>>(NEXT.address()) else { return NO_TOOLS };
        if !runtime.is_null() {
            foreign::protect_host(|| announce(CStr::from_ptr(runtime).to_bytes()));
        }
        next(runtime, import, version, tables, count, id)
    }
}

fn announce(runtime: &[u8]) {
    /// Kernels and copies are seen through HSA, so a tool that comes after it is too late.
    static HSA_RUNS: AtomicBool = AtomicBool::new(false);
    // The compiler's functions are handed over while libraries are still loading, and ROCTx has wrappers of its own.
    let is_last_moment = matches!(runtime, b"hip" | b"hsa" | b"rccl") || has_another_tool();
    if is_last_moment && !HSA_RUNS.fetch_or(runtime == b"hsa", Relaxed) {
        foreign::order(Order::RocmStarts);
    }
    // SAFETY: the call takes no arguments. It forgets the errors of our own search.
    unsafe { libc::dlerror() };
}

/// Whether this very call will start rocprofiler-sdk, as rocprofiler-register decides it.
fn has_another_tool() -> bool {
    let variables =
        ["ROCP_TOOL_LIBRARIES", "ROCPROFILER_REGISTER_LIBRARY", "ROCPROFILER_REGISTER_FORCE_LOAD"];
    variables.iter().any(|variable| std::env::var_os(variable).is_some_and(|it| !it.is_empty() && it != "0"))
        // SAFETY: the name ends in NUL.
        || !unsafe { real_dlsym(libc::RTLD_DEFAULT, c"rocprofiler_configure".as_ptr()) }.is_null()
}
