//! AMD's ROCTx, for sending ranges to other tools.

use std::ffi::c_char;

use crate::loader::{Library, ROCM};

library! {
    Library { variable: "OMNITRACE_ROCTX_LIBRARY", sonames: &["libroctx64.so.4", "libroctx64.so", "librocprofiler-sdk-roctx.so.1"], toolkit: ROCM };
    fn roctxRangePushA(*const c_char) -> i32;
    fn roctxRangePop() -> i32;
}
