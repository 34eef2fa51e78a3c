//! What we ask of rocprofiler-sdk. It takes requests only inside a tool's `initialize`.

use std::ffi::{c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use omnitrace_recorder::os;
use omnitrace_sys::rocprofiler::*;

use super::{calls, kernels, work};

#[derive(Clone, Copy)]
pub struct Wanted {
    pub hip_calls: bool,
    pub rccl_calls: bool,
    pub hsa_calls: bool,
    pub work: bool,
    pub ranges: bool,
}

static WANTED: OnceLock<Wanted> = OnceLock::new();
/// What came of `initialize`.
static OUTCOME: OnceLock<Result<(), String>> = OnceLock::new();

/// Starts rocprofiler-sdk, unless another tool has. Each tool has a context of its own, so none loses anything.
pub fn join(api: &Api, wanted: Wanted) -> Result<(), String> {
    WANTED.set(wanted).ok();
    // SAFETY: the argument is a plain function.
    let status = unsafe { (api.rocprofiler_force_configure)(configure) };
    OUTCOME.get().cloned().unwrap_or_else(|| {
        Err(match status {
            ROCPROFILER_STATUS_ERROR_CONFIGURATION_LOCKED => {
                "another tool has started rocprofiler-sdk, and this version takes no more".into()
            }
            _ => format!("rocprofiler-sdk does not take us, and says {status}"),
        })
    })
}

unsafe extern "C" fn configure(
    _: u32,
    _: *const c_char,
    _: u32,
    client: *mut rocprofiler_client_id_t,
) -> *const rocprofiler_tool_configure_result_t {
    static TOOL: rocprofiler_tool_configure_result_t = rocprofiler_tool_configure_result_t {
        size: size_of::<rocprofiler_tool_configure_result_t>(),
        initialize,
        finalize,
        tool_data: 0,
    };
    // SAFETY: it is NULL, or ours to fill in.
    if let Some(client) = unsafe { client.as_mut() } {
        client.name = c"omnitrace".as_ptr();
    }
    &TOOL
}

extern "C" fn initialize(_: *const c_void, _: *mut c_void) -> c_int {
    let outcome = || OUTCOME.get_or_init(|| subscribe(api()?, *WANTED.wait()));
    os::protect_host(outcome).map_or(-1, |outcome| -c_int::from(outcome.is_err()))
}

extern "C" fn finalize(_: *mut c_void) {
    work::expect_no_more();
}

fn subscribe(api: &Api, wanted: Wanted) -> Result<(), String> {
    let check = |status| match status {
        0 => Ok(()),
        _ => Err(format!("rocprofiler-sdk says {status}")),
    };
    let services: [(bool, u32, Callback); _] = [
        (wanted.hip_calls, ROCPROFILER_CALLBACK_TRACING_HIP_RUNTIME_API, calls::hip),
        (wanted.rccl_calls, ROCPROFILER_CALLBACK_TRACING_RCCL_API, calls::other),
        (wanted.hsa_calls, ROCPROFILER_CALLBACK_TRACING_HSA_CORE_API, calls::other),
        (wanted.hsa_calls, ROCPROFILER_CALLBACK_TRACING_HSA_AMD_EXT_API, calls::other),
        (wanted.ranges, ROCPROFILER_CALLBACK_TRACING_MARKER_CORE_API, calls::roctx),
        (wanted.work, ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT, kernels::loaded),
        (wanted.work, ROCPROFILER_CALLBACK_TRACING_KERNEL_DISPATCH, work::dispatched),
        (wanted.work, ROCPROFILER_CALLBACK_TRACING_MEMORY_COPY, work::copied),
    ];
    let launches = [
        ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_KERNEL_DISPATCH,
        ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_MEMORY_COPY,
    ];
    let mut context = 0;
    // SAFETY: the pointers are to local values or NULL, and the callbacks are plain functions.
    unsafe {
        check((api.rocprofiler_create_context)(&mut context))?;
        for (_, kind, callback) in services.into_iter().filter(|it| it.0) {
            let configure = api.rocprofiler_configure_callback_tracing_service;
            check(configure(context, kind, null(), 0, callback, null_mut()))?;
        }
        if wanted.work {
            check(work::learn_devices(api))?;
            let configure = api.rocprofiler_configure_external_correlation_id_request_service;
            check(configure(context, launches.as_ptr(), launches.len(), calls::name_launch, null_mut()))?;
        }
        check((api.rocprofiler_start_context)(context))
    }
}
