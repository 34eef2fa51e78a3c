//! HIP, HSA and ROCTx through roctracer.
//!
//! roctracer looks for HIP and for ROCTx only once, and aborts without them, so neither is mentioned to it before
//! it is loaded.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omnitrace_settings::Settings;
use omnitrace_sys::roctracer::*;

use super::facts::{note, note_version};
use super::model::{self, Action, Activity, Call, HIP, HSA, bytes};
use super::runtimes::Runtimes;
use super::tracer::Tracer;
use crate::marking::ranges;
use omnitrace_recorder::os;

const BUFFER_BYTES: usize = 1 << 20;
/// Keeps ROCTx's ids apart from those of our own spans.
const ROCTX_IDS: u64 = 3 << 61;
const ROCTX_CATEGORY: &[u8] = b"rocm_roctx";

static TRACER: Tracer = Tracer::new();
static ROCTX: Tracer = Tracer::new();
/// Whether HSA's and HIP's calls get slices. Either way their callbacks tell which region launches work.
static SHOWN: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];

pub fn attach(runtimes: Runtimes, settings: &Settings) {
    if runtimes.hip && settings.use_roctracer {
        TRACER.attach("HIP", || attach_hip(api()?, settings));
    }
    if runtimes.roctx && settings.use_roctx {
        // SAFETY: the callback is a plain function.
        let enable = |api: &Api| unsafe {
            (api.roctracer_enable_domain_callback)(ACTIVITY_DOMAIN_ROCTX, ranged, ptr::null_mut())
        };
        ROCTX.attach("ROCTx", || check(enable(api()?)));
    }
}

fn check(status: i32) -> Result<(), String> {
    match status {
        0 => Ok(()),
        ROCTRACER_STATUS_ERROR_DEFAULT_POOL_ALREADY_DEFINED => {
            Err("another tool already holds roctracer".into())
        }
        _ => Err(format!("roctracer says {status}")),
    }
}

fn attach_hip(api: &Api, settings: &Settings) -> Result<(), String> {
    let domains = [
        (
            ACTIVITY_DOMAIN_HSA_API,
            settings.roctracer_hsa_api,
            ACTIVITY_DOMAIN_HSA_OPS,
            settings.roctracer_hsa_activity,
        ),
        (
            ACTIVITY_DOMAIN_HIP_API,
            settings.roctracer_hip_api,
            ACTIVITY_DOMAIN_HIP_OPS,
            settings.roctracer_hip_activity,
        ),
    ];
    let properties = roctracer_properties_t {
        mode: 0,
        buffer_size: BUFFER_BYTES,
        alloc_fun: 0,
        alloc_arg: 0,
        buffer_callback_fun: completed,
        buffer_callback_arg: 0,
    };
    // SAFETY: the properties are a local value, and the callbacks are plain functions.
    unsafe {
        check((api.roctracer_open_pool)(&properties))?;
        for ((calls, show_calls, work, show_work), shown) in domains.into_iter().zip(&SHOWN) {
            shown.store(show_calls, Relaxed);
            if show_calls || show_work {
                check((api.roctracer_enable_domain_callback)(calls, called, ptr::null_mut()))?;
            }
            if show_work {
                check((api.roctracer_enable_domain_activity)(work))?;
            }
        }
        note(
            "ROCTRACER_VERSION",
            format!("{}.{}", (api.roctracer_version_major)(), (api.roctracer_version_minor)()),
        );
    }
    note_version("HIP_VERSION", "libamdhip64.so.");
    TRACER.flush_until_exit(last_flush);
    Ok(())
}

fn name<'a>(domain: u32, operation: u32, kind: u32) -> &'a [u8] {
    // SAFETY: the result is NULL or a static C string.
    api().map_or(&[], |api| unsafe { bytes((api.roctracer_op_string)(domain, operation, kind)) })
}

unsafe extern "C" fn called(domain: u32, operation: u32, data: *const c_void, _: *mut c_void) {
    // SAFETY: HIP's and HSA's data start alike.
    let data = unsafe { *data.cast::<hip_api_data_t>() };
    if data.phase != ACTIVITY_API_PHASE_ENTER {
        return model::exit();
    }
    let is_hip = domain == ACTIVITY_DOMAIN_HIP_API;
    let name = name(domain, operation, 0);
    if name.starts_with(b"__hip") || name.is_empty() {
        return model::pass();
    }
    let shown = SHOWN[usize::from(is_hip)].load(Relaxed);
    let call = Call { function: (operation, false), launch: Some(data.correlation_id), shown };
    if is_hip { &HIP } else { &HSA }.enter(call, || name);
}

unsafe extern "C" fn ranged(_: u32, operation: u32, data: *const c_void, _: *mut c_void) {
    // SAFETY: this is the type of the data, and its message is a C string where the operation has one.
    os::protect_host(|| unsafe {
        let data = data.cast::<roctx_api_data_t>();
        let message = || bytes((*data).message);
        #[allow(non_upper_case_globals)]
        match operation {
            ROCTX_API_ID_roctxMarkA => ranges::mark(ROCTX_CATEGORY, message(), &[]),
            ROCTX_API_ID_roctxRangePushA => _ = ranges::push(0, ROCTX_CATEGORY, message(), &[]),
            ROCTX_API_ID_roctxRangePop => _ = ranges::pop(0),
            ROCTX_API_ID_roctxRangeStartA => ranges::start(ROCTX_IDS | (*data).id, ROCTX_CATEGORY, message()),
            ROCTX_API_ID_roctxRangeStop => ranges::stop(ROCTX_IDS | (*data).id),
            _ => {}
        }
    });
}

unsafe extern "C" fn completed(begin: *const u8, end: *const u8, _: *mut c_void) {
    let count = (end.addr() - begin.addr()) / size_of::<activity_record_t>();
    // SAFETY: the buffer holds whole records, and their kernels' names until this call returns.
    os::protect_host(|| unsafe {
        let offset = clock_offset();
        for record in (0..count).map(|index| begin.cast::<activity_record_t>().add(index).read_unaligned()) {
            let (runtime, kind) = match record.domain {
                ACTIVITY_DOMAIN_HIP_OPS => (&HIP, name(record.domain, record.op, record.kind)),
                ACTIVITY_DOMAIN_HSA_OPS => (&HSA, &[][..]),
                _ => continue,
            };
            let last = record.bytes_or_kernel_name;
            let action = match record.op {
                HIP_OP_ID_DISPATCH if record.domain == ACTIVITY_DOMAIN_HSA_OPS => Action::Kernel(&[], None),
                HIP_OP_ID_DISPATCH => Action::Kernel(bytes(ptr::with_exposed_provenance(last)), None),
                HIP_OP_ID_COPY if kind.starts_with(b"Fill") => Action::Fill(last as u64),
                HIP_OP_ID_COPY => {
                    let known = ["CopyHostToDevice", "CopyDeviceToHost", "CopyDeviceToDevice"];
                    Action::Copy(
                        known.into_iter().find(|it| kind.starts_with(it.as_bytes())).unwrap_or("Copy"),
                        last as u64,
                    )
                }
                _ => Action::Barrier,
            };
            let [begin_ns, end_ns] =
                [record.begin_ns, record.end_ns].map(|ns| if ns == 0 { 0 } else { ns.wrapping_add(offset) });
            let (device, queue, correlation) =
                (record.device_id as u32, record.queue_id, record.correlation_id);
            runtime.deliver(&Activity { action, device, queue, correlation, begin_ns, end_ns });
        }
    });
}

/// From roctracer's clock to the monotonic one: the tightest of a few tries. Until HSA is up, roctracer gives 0, and
/// its clock is taken to be the boot clock.
fn clock_offset() -> u64 {
    let attempt = |_| {
        let (before, mut theirs) = (os::clock_ns(libc::CLOCK_MONOTONIC), 0);
        // SAFETY: the pointer is to a local value.
        api().map(|api| unsafe { (api.roctracer_get_timestamp)(&mut theirs) }).ok();
        let theirs = if theirs == 0 { os::clock_ns(libc::CLOCK_BOOTTIME) } else { theirs };
        let width = os::clock_ns(libc::CLOCK_MONOTONIC) - before;
        (width, (before + width / 2).wrapping_sub(theirs))
    };
    (0..5).map(attempt).min().unwrap_or_default().1
}

pub fn flush() {
    if TRACER.has_records(false)
        && let Ok(api) = api()
    {
        // SAFETY: the call takes no arguments.
        unsafe { (api.roctracer_flush_activity)() };
    }
}

extern "C" fn last_flush() {
    if TRACER.has_records(true)
        && let Ok(api) = api()
    {
        // SAFETY: the calls take only numbers. Records must stop before the pool's destructor runs.
        os::protect_host(|| unsafe {
            _ = [ACTIVITY_DOMAIN_HIP_OPS, ACTIVITY_DOMAIN_HSA_OPS]
                .map(|domain| (api.roctracer_disable_domain_activity)(domain));
            (api.roctracer_flush_activity)()
        });
    }
}
