//! HIP, HSA and ROCTx through roctracer.
//!
//! roctracer looks for HIP and for ROCTx only once, and aborts without them, so neither is mentioned to it before
//! it is loaded.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use omnitrace_journal::format::tally::Tally;
use omnitrace_recorder::os::{self, Worker};
use omnitrace_settings::Settings;
use omnitrace_sys::hip;
use omnitrace_sys::roctracer::*;

use super::functions::{self, Role};
use super::{drain, pairing, topology};
use crate::link;
use crate::marking::roctx;
use crate::source::gpu::facts::{note, note_version};
use crate::source::gpu::model::{self, Action, Activity, Call, FUNCTIONS, HIP, HSA, bytes};
use crate::source::gpu::runtimes::Runtimes;
use crate::source::gpu::tracer::Tracer;
use crate::source::interface::PATIENCE;

const BUFFER_BYTES: usize = 1 << 20;

static TRACER: Tracer = Tracer::new();
static ROCTX: Tracer = Tracer::new();
/// What was to be traced when roctracer was not found, and the reason.
static MISSING: OnceLock<(&str, String)> = OnceLock::new();
/// Whether HSA's and HIP's calls get slices. Either way their callbacks tell which region launches work.
static SHOWN: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];
/// Whether HIP's kernels are asked for.
static GETS_KERNELS: AtomicBool = AtomicBool::new(false);
/// Of HSA's and HIP's functions.
static ROLES: [[OnceLock<Role>; FUNCTIONS]; 2] = [const { [const { OnceLock::new() }; _] }; 2];
/// Whether a call of the program's has returned from HIP. Before that, one of ours would start the runtime.
static HIP_RUNS: AtomicBool = AtomicBool::new(false);
static IS_TAKEN: AtomicBool = AtomicBool::new(false);
/// Held while a thread of ours calls HIP, which must be over before HIP's destructors run.
static CALLING: Mutex<()> = Mutex::new(());

thread_local! {
    /// Whether a call of this thread, which is one of ours, has been reported to us.
    static IS_HEARD: Cell<bool> = const { Cell::new(false) };
}

pub fn attach(runtimes: Runtimes, settings: &Settings) {
    let hip = runtimes.hip && settings.use_roctracer && !TRACER.is_tried();
    let roctx = runtimes.roctx && settings.use_roctx && !ROCTX.is_tried();
    if !hip && !roctx {
        return;
    }
    // The program may yet load one from a place that only it knows.
    let api = match look_again() {
        Err(reason) if LIBRARY.chosen().is_none() => {
            MISSING.set((if hip { "HIP" } else { "ROCTx" }, reason)).ok();
            return;
        }
        api => api,
    };
    if hip {
        TRACER.attach("HIP", || attach_hip(api.clone()?, settings));
    }
    if roctx {
        // SAFETY: the callback is a plain function.
        let enable = |api: &Api| unsafe {
            (api.roctracer_enable_domain_callback)(ACTIVITY_DOMAIN_ROCTX, ranged, ptr::null_mut())
        };
        ROCTX.attach("ROCTx", || check(enable(api?)));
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
    hip::LIBRARY.loaded().ok_or("roctracer knows HIP only by the name libamdhip64.so")?;
    pairing::check(api, hip::api()?)?;
    topology::read();
    GETS_KERNELS.store(settings.roctracer_hip_activity, Relaxed);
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
    let hip_api_data_t { correlation_id, phase } = unsafe { *data.cast() };
    let (is_hip, name) = (domain == ACTIVITY_DOMAIN_HIP_API, || name(domain, operation, 0));
    if is_hip && Worker::is_calling() {
        IS_HEARD.set(true);
        return HIP.disown(correlation_id);
    }
    let role = ROLES[usize::from(is_hip)].get(operation as usize);
    let role = role.map_or(Role::Hidden, |role| *role.get_or_init(|| functions::role(name())));
    if phase != ACTIVITY_API_PHASE_ENTER {
        model::exit();
        // SAFETY: the role is that of the function whose data this is.
        unsafe { drain::leaving(role, data) };
        if is_hip {
            has_returned(role);
        }
        return;
    }
    // SAFETY: as above.
    unsafe { drain::entering(role, data) };
    if role == Role::Hidden {
        return model::pass();
    }
    let call = Call {
        function: (operation, false),
        launch: matches!(role, Role::Submits | Role::LaunchesKernel).then_some(correlation_id),
        awaits_kernel: role == Role::LaunchesKernel && GETS_KERNELS.load(Relaxed) && !drain::is_capturing(),
        shown: SHOWN[usize::from(is_hip)].load(Relaxed),
    };
    if is_hip { &HIP } else { &HSA }.enter(call, name);
}

/// HIP makes some of its statics as it starts, and more at the first launch. Our last calls need them all, so the exit
/// hook is made anew after each: the newest runs first.
fn has_returned(role: Role) {
    static HAS_LAUNCHED: AtomicBool = AtomicBool::new(false);
    let is_first = |flag: &AtomicBool| !flag.load(Relaxed) && !flag.swap(true, Relaxed);
    if is_first(&HIP_RUNS) | (role == Role::LaunchesKernel && is_first(&HAS_LAUNCHED)) {
        os::at_exit(last_flush);
    }
}

unsafe extern "C" fn ranged(_: u32, operation: u32, data: *const c_void, _: *mut c_void) {
    // SAFETY: this is the type of the data, and its message is a C string where the operation has one.
    os::protect_host(|| unsafe {
        let data = data.cast::<roctx_api_data_t>();
        let message = || bytes((*data).message);
        #[allow(non_upper_case_globals)]
        match operation {
            ROCTX_API_ID_roctxMarkA => roctx::mark(message()),
            ROCTX_API_ID_roctxRangePushA => roctx::push(message()),
            ROCTX_API_ID_roctxRangePop => roctx::pop(),
            ROCTX_API_ID_roctxRangeStartA => roctx::start((*data).id, message()),
            ROCTX_API_ID_roctxRangeStop => roctx::stop((*data).id),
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
                (topology::number_of_node(record.device_id as u32), record.queue_id, record.correlation_id);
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

/// With `everything`, kernels that still run are waited for. Only a thread of ours may call this.
pub fn flush(everything: bool) {
    // A forked child has no records, and may find the lock held.
    let calling = TRACER.has_records(false).then(|| os::lock(&CALLING));
    if calling.is_some() && TRACER.has_records(false) {
        collect(everything);
    }
    if everything && let Some((what, reason)) = MISSING.get().filter(|_| !ROCTX.is_tried()) {
        TRACER.attach(what, || Err(reason.clone()));
    }
}

fn collect(everything: bool) {
    let Ok(api) = api() else { return };
    // SAFETY: the call takes no arguments.
    let flush = || _ = unsafe { (api.roctracer_flush_activity)() };
    match (HIP_RUNS.load(Relaxed) && link::is_active()).then(hip::api) {
        Some(Ok(hip)) if is_still_ours(hip) && everything => {
            link::count_many(Tally::UNFINISHED_KERNELS, drain::run(hip, flush));
            HIP.await_no_more();
        }
        _ => flush(),
    }
}

/// roctracer has one callback for each function, and lets any tool replace it unannounced. A call of our own tells.
fn is_still_ours(hip: &hip::Api) -> bool {
    if !IS_TAKEN.load(Relaxed) {
        IS_HEARD.set(false);
        // SAFETY: the call takes no arguments, and reads only this thread's state.
        unsafe { (hip.hipPeekAtLastError)() };
        if !IS_HEARD.get() {
            IS_TAKEN.store(true, Relaxed);
            link::count(Tally::TAKEN_TRACERS);
            os::say("HIP is no longer traced: another tool, such as torch.profiler, has taken roctracer");
        }
    }
    !IS_TAKEN.load(Relaxed)
}

/// The exiting thread has lost HIP's thread-locals by now, so a new one makes the calls.
extern "C" fn last_flush() {
    let finish = || {
        let (_calling, Ok(api)) = (os::lock(&CALLING), api()) else { return };
        collect(true);
        // SAFETY: the calls take only numbers. Records must stop before the pool's destructor runs.
        unsafe {
            if !IS_TAKEN.load(Relaxed) {
                _ = [ACTIVITY_DOMAIN_HIP_OPS, ACTIVITY_DOMAIN_HSA_OPS]
                    .map(|domain| (api.roctracer_disable_domain_activity)(domain));
            }
            (api.roctracer_flush_activity)();
        }
    };
    if TRACER.has_records(true) {
        let on_worker = || _ = Worker::spawn(c"omnitrace-drain", finish).map(|it| it.join_within(PATIENCE));
        os::protect_host(|| link::muted(&on_worker));
    }
}
