//! CUDA through CUPTI: callbacks for the calls, and buffers of activity records for the work.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omnitrace_journal::format::attachment::Value;
use omnitrace_recorder::os;
use omnitrace_sys::cupti::*;

use super::allocations::{self, Watcher};
use super::{buffers, devices, nvml, streams};
use crate::link;
use crate::source::cpython::caller::python_caller;
use crate::source::gpu::facts::{note, note_version};
use crate::source::gpu::model::{self, CUDA, Call, bytes};
use crate::source::gpu::tracer::Tracer;
use crate::wire::Request;

const LAUNCHES: [&str; 4] = ["Launch", "Memcpy", "Memset", "Prefetch"];
/// The driver's other functions are left to the runtime's calls around them.
const DRIVER_CALLS: [&str; 5] = ["Synchronize", "MemAlloc", "MemFree", "WaitEvent", "cuEventRecord"];
/// Frameworks call these several times for each launch, and they only read or set state on the host.
#[rustfmt::skip]
const TRIVIAL: [&str; 19] = [
    "cudaGetDevice", "cudaSetDevice", "cudaGetLastError", "cudaPeekAtLastError", "cudaDeviceGetAttribute",
    "cudaStreamIsCapturing", "cudaStreamGetCaptureInfo", "cudaStreamGetPriority", "__cudaPushCallConfiguration",
    "__cudaPopCallConfiguration", "__cudaGetKernel", "cudaGetKernel", "cudaFuncGetAttributes", "cudaFuncSetAttribute",
    "cudaOccupancyMaxActiveBlocksPerMultiprocessor", "cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
    "cudaPointerGetAttributes", "cudaGetDriverEntryPointByVersion", "cudaThreadExchangeStreamCaptureMode",
];

/// A call that is over sooner has waited for nothing, and is not worth the search for its line of Python.
const WAIT_NS: u64 = 30_000;

thread_local! {
    /// When the thread's last call that may wait began.
    static ENTERED_NS: Cell<u64> = const { Cell::new(0) };
}

static TRACER: Tracer = Tracer::new();
/// The runtime's and the driver's, by their numbers.
static FUNCTIONS: OnceLock<[Vec<Function>; 2]> = OnceLock::new();

/// What is known of a function from its name.
#[derive(Clone, Copy, Default)]
struct Function {
    is_wanted: bool,
    launches: bool,
    launches_kernel: bool,
    may_wait: bool,
    /// For its begin and its end.
    watchers: [Option<Watcher>; 2],
    orders: Option<streams::Reader>,
    /// Its default stream is the thread's own.
    is_per_thread: bool,
}

impl Function {
    fn named(whole: &str, is_driver: bool) -> Self {
        let name = whole.split("_v").next().unwrap_or_default().trim_end_matches("_ptsz");
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        let watchers = if is_driver { allocations::watchers(whole) } else { [None; 2] };
        let (orders, is_per_thread) = (streams::reader(name), whole.contains("_ptsz"));
        let is_wanted = match is_driver {
            true => has(&LAUNCHES) || has(&DRIVER_CALLS) || watchers.iter().any(Option::is_some),
            false => !name.is_empty() && !TRIVIAL.contains(&name),
        };
        let launches_kernel = name.contains("Launch") && name.contains("Kernel");
        let may_wait = name.contains("Synchronize") || name.contains("Memcpy");
        Self {
            is_wanted,
            launches: has(&LAUNCHES),
            launches_kernel,
            may_wait,
            watchers,
            orders,
            is_per_thread,
        }
    }
}

/// The driver may be inside `cuInit`, which other threads of ours must not disturb. A finished call ends that.
static STARTING: AtomicBool = AtomicBool::new(false);

/// A call has used a device. Some others finish without the driver.
static HAS_WORKED: AtomicBool = AtomicBool::new(false);

pub fn is_starting() -> bool {
    STARTING.load(Relaxed)
}

pub fn is_attached() -> bool {
    TRACER.has_records(false)
}

pub fn attach() {
    TRACER.attach("CUDA", || subscribe(api()?));
}

fn subscribe(api: &Api) -> Result<(), String> {
    // SAFETY: every pointer is to a local value, and CUPTI's strings are static.
    unsafe {
        let check = |status| match status {
            0 => Ok(()),
            CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED => {
                Err("another tool, such as Nsight or torch.profiler, already holds CUPTI".to_owned())
            }
            _ => {
                let mut text = ptr::null();
                (api.cuptiGetResultString)(status, &mut text);
                Err(format!("CUPTI says {} ({status})", String::from_utf8_lossy(bytes(text))))
            }
        };
        let (mut subscriber, mut version) = (0, 0);
        check((api.cuptiSubscribe)(&mut subscriber, called, ptr::null_mut()))?;
        check((api.cuptiActivityRegisterTimestampCallback)(now))?;
        check((api.cuptiActivityRegisterCallbacks)(buffers::requested, buffers::completed))?;
        (api.cuptiActivitySetAttribute)(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &mut 1, &mut 1);
        for kind in [
            CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
            CUPTI_ACTIVITY_KIND_MEMCPY,
            CUPTI_ACTIVITY_KIND_MEMCPY2,
            CUPTI_ACTIVITY_KIND_MEMSET,
        ] {
            check((api.cuptiActivityEnable)(kind))?;
        }
        let domains = [CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_CB_DOMAIN_DRIVER_API];
        let function = |domain, id| {
            let mut name = ptr::null();
            (api.cuptiGetCallbackName)(domain, id, &mut name);
            Function::named(&String::from_utf8_lossy(bytes(name)), domain == CUPTI_CB_DOMAIN_DRIVER_API)
        };
        let of_domain = |domain| (0..model::FUNCTIONS as u32).map(|id| function(domain, id)).collect();
        for (domain, functions) in domains.into_iter().zip(FUNCTIONS.get_or_init(|| domains.map(of_domain))) {
            for (id, _) in (0..).zip(functions).skip(1).filter(|it| it.1.is_wanted) {
                (api.cuptiEnableCallback)(1, subscriber, domain, id);
            }
        }
        (api.cuptiGetVersion)(&mut version);
        note("CUPTI_VERSION", version.to_string());
    }
    note_version("CUDA_DRIVER_VERSION", "libcuda.so.");
    STARTING.store(true, Relaxed);
    TRACER.flush_until_exit(last_flush);
    Ok(())
}

/// CUPTI maps the device's clock onto this one.
extern "C" fn now() -> u64 {
    os::clock_ns(libc::CLOCK_MONOTONIC)
}

unsafe extern "C" fn called(_: *mut c_void, domain: u32, id: u32, data: *const CUpti_CallbackData) {
    let is_driver = domain == CUPTI_CB_DOMAIN_DRIVER_API;
    if !is_driver && domain != CUPTI_CB_DOMAIN_RUNTIME_API {
        return;
    }
    // SAFETY: in these domains, this is the type of the data.
    let data = unsafe { &*data };
    let function = FUNCTIONS.get().and_then(|it| it[usize::from(is_driver)].get(id as usize).copied());
    let Function {
        launches,
        launches_kernel,
        may_wait,
        watchers: [before, after],
        orders,
        is_per_thread,
        ..
    } = function.unwrap_or_default();
    // SAFETY: the watcher is this function's.
    let watch = |watcher: Watcher| _ = os::protect_host(|| unsafe { watcher(data) });
    match data.callbackSite {
        CUPTI_API_ENTER => {
            let launch = launches.then_some(data.correlationId.into());
            let call =
                Call { function: (id, is_driver), launch, awaits_kernel: launches_kernel, shown: true };
            let is_nested = model::is_in_call();
            match is_nested {
                // The driver's call has the correlation id of the runtime's around it.
                true => model::pass(),
                // SAFETY: the name is a C string.
                false => CUDA.enter(call, || unsafe { bytes(data.functionName) }),
            }
            before.into_iter().for_each(watch);
            if may_wait && !is_nested {
                ENTERED_NS.set(now());
            }
        }
        _ => {
            if after.is_some() {
                finish_starting(true);
            }
            // SAFETY: it is asked only of functions that return a status.
            let has_succeeded = || unsafe { *data.functionReturnValue } == 0;
            after.into_iter().filter(|_| has_succeeded()).for_each(watch);
            model::exit_with(|fields| {
                if let Some(read) = orders.filter(|_| has_succeeded())
                    // SAFETY: the reader is this function's.
                    && let Some(order) = os::protect_host(|| unsafe { read(data, is_per_thread) }).flatten()
                {
                    fields.push(0, Value::Fact(&order.words()));
                }
                if may_wait && now() >= ENTERED_NS.get() + WAIT_NS {
                    os::protect_host(|| python_caller(fields));
                }
            });
            if !model::is_in_call() && (is_starting() || launches && !HAS_WORKED.load(Relaxed)) {
                finish_starting(launches);
            }
        }
    }
}

#[cold]
fn finish_starting(has_worked: bool) {
    if STARTING.swap(false, Relaxed) | (has_worked && !HAS_WORKED.swap(true, Relaxed)) {
        // The gauges and the devices' numbers have waited for this.
        link::request(&Request::Loaded { cuda_starts: false });
    }
}

/// To be called on a thread of the host, after the gauges have been started.
pub fn learn_devices() {
    if is_attached() && !is_starting() {
        devices::learn(nvml::number_at);
    }
}

/// With `everything`, work that is not done is given up, and counted.
pub fn flush(everything: bool) {
    flush_if(is_attached() && !is_starting(), everything);
}

extern "C" fn last_flush() {
    os::protect_host(|| flush_if(TRACER.has_records(true), true));
}

fn flush_if(attached: bool, everything: bool) {
    if attached && let Ok(api) = api() {
        buffers::flush(api, everything);
    }
}
