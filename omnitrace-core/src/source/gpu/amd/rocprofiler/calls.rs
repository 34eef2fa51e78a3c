//! Calls on the host, and which of them launches what.
//!
//! rocprofiler-sdk ties work to the innermost call that any tool traces, which may be HSA's. So a launch gets an id of
//! ours, and rocprofiler-sdk asks for it on the launching thread.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use omnitrace_recorder::os;
use omnitrace_sys::rocprofiler::{rocprofiler_callback_tracing_record_t as Record, *};

use crate::marking::roctx;
use crate::source::gpu::amd::functions::{self, Role};
use crate::source::gpu::model::{self, Call, FUNCTIONS, HIP, HSA, RCCL, bytes};

thread_local! {
    /// The id of the launching call that this thread is in, or 0.
    static LAUNCH: Cell<u64> = const { Cell::new(0) };
}

fn new_launch() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_add(1, Relaxed) + 1
}

fn name<'a>(record: &Record) -> &'a [u8] {
    let (Ok(api), mut name, mut length) = (api(), ptr::null(), 0) else { return &[] };
    let query = api.rocprofiler_query_callback_tracing_kind_operation_name;
    // SAFETY: the pointers are to local values, and the name stays NULL or becomes a static C string.
    unsafe {
        query(record.kind, record.operation, &mut name, &mut length);
        bytes(name)
    }
}

/// `kept` lasts from a call's entry to its exit.
pub unsafe extern "C" fn hip(record: Record, kept: *mut u64, _: *mut c_void) {
    static ROLES: [OnceLock<Role>; FUNCTIONS] = [const { OnceLock::new() }; _];
    // SAFETY: it is never NULL.
    let outer_launch = unsafe { &mut *kept };
    if record.phase != ROCPROFILER_CALLBACK_PHASE_ENTER {
        LAUNCH.set(*outer_launch);
        return model::exit();
    }
    *outer_launch = LAUNCH.get();
    let role = ROLES.get(record.operation as usize);
    let role = role.map_or(Role::Hidden, |role| *role.get_or_init(|| functions::role(name(&record))));
    if role == Role::Hidden {
        return model::pass();
    }
    let launch = matches!(role, Role::Submits | Role::LaunchesKernel).then(new_launch);
    LAUNCH.set(launch.unwrap_or(*outer_launch));
    let function = (record.operation as u32, false);
    HIP.enter(Call { function, launch, awaits_kernel: role == Role::LaunchesKernel, shown: true }, || {
        name(&record)
    });
}

/// HSA's and RCCL's.
pub extern "C" fn other(record: Record, _: *mut u64, _: *mut c_void) {
    if record.phase != ROCPROFILER_CALLBACK_PHASE_ENTER {
        return model::exit();
    }
    let runtime = if record.kind == ROCPROFILER_CALLBACK_TRACING_RCCL_API { &RCCL } else { &HSA };
    let function = (record.operation as u32, record.kind == ROCPROFILER_CALLBACK_TRACING_HSA_AMD_EXT_API);
    runtime.enter(Call { function, launch: None, awaits_kernel: false, shown: true }, || name(&record));
}

/// Runs as a kernel or a copy is queued. One that no launching call of HIP's has caused is a launch by itself.
pub unsafe extern "C" fn name_launch(
    _: u64,
    _: Context,
    kind: u32,
    _: i32,
    _: u64,
    id: *mut u64,
    _: *mut c_void,
) -> c_int {
    let by_itself = || {
        let (id, awaits_kernel) =
            (new_launch(), kind == ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_KERNEL_DISPATCH);
        let call = Call { function: (0, true), launch: Some(id), awaits_kernel, shown: false };
        HIP.enter(call, || b"(queued work)");
        model::exit();
        id
    };
    // SAFETY: it is where the answer goes.
    unsafe { id.write(if LAUNCH.get() == 0 { by_itself() } else { LAUNCH.get() }) };
    0
}

pub unsafe extern "C" fn roctx(record: Record, _: *mut u64, _: *mut c_void) {
    // A started range has its id only at the exit.
    if record.phase != ROCPROFILER_CALLBACK_PHASE_EXIT {
        return;
    }
    // SAFETY: this is the type of the payload, and its message is a C string where the operation has one.
    os::protect_host(|| unsafe {
        let Marker { message_or_id, new_id, .. } = *record.payload.cast();
        let message = || bytes(ptr::with_exposed_provenance(message_or_id));
        #[allow(non_upper_case_globals)]
        match record.operation {
            ROCPROFILER_MARKER_CORE_API_ID_roctxMarkA => roctx::mark(message()),
            ROCPROFILER_MARKER_CORE_API_ID_roctxRangePushA => roctx::push(message()),
            ROCPROFILER_MARKER_CORE_API_ID_roctxRangePop => roctx::pop(),
            ROCPROFILER_MARKER_CORE_API_ID_roctxRangeStartA => roctx::start(new_id, message()),
            ROCPROFILER_MARKER_CORE_API_ID_roctxRangeStop => roctx::stop(message_or_id as u64),
            _ => {}
        }
    });
}
