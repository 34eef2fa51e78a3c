//! What CUDA's driver, NVTX and NCCL look for in the libraries that `CUDA_INJECTION64_PATH`, `NVTX_INJECTION64_PATH` and
//! `NCCL_PROFILER_PLUGIN` name.

use std::ffi::{c_int, c_void};

use omnitrace_core::foreign::{self, Order};

#[unsafe(no_mangle)]
extern "C" fn InitializeInjection() -> c_int {
    foreign::order(Order::CudaStarts);
    1
}

#[unsafe(no_mangle)]
#[allow(clippy::missing_transmute_annotations)]
unsafe extern "C" fn InitializeInjectionNvtx2(get_export_table: *const c_void) -> c_int {
    // SAFETY: NVTX passes its function.
    (!get_export_table.is_null() && unsafe { foreign::inject_nvtx(std::mem::transmute(get_export_table)) })
        .into()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn InitializeInjectionNvtxExtension(module: *const c_void) -> c_int {
    // SAFETY: NVTX passes its description of an extension.
    unsafe { foreign::inject_nvtx_extension(module.cast()) }.into()
}

#[unsafe(no_mangle)]
#[allow(non_upper_case_globals)]
static ncclProfiler_v4: foreign::NcclPlugin = foreign::NcclPlugin::OURS;
