//! CUDA through CUPTI: callbacks for the calls, and buffers of activity records for the work.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omnitrace_journal::format::tally::Tally;
use omnitrace_sys::cupti::*;

use super::facts::{note, note_version};
use super::model::{self, Action, Activity, CUDA, Call, bytes};
use super::tracer::Tracer;
use omnitrace_recorder::os;

use crate::link;
use crate::wire::Request;

const BUFFER_BYTES: usize = 1 << 20;
const MOST_FUNCTIONS: usize = 1024;
const LAUNCHES: [&str; 4] = ["Launch", "Memcpy", "Memset", "Prefetch"];
/// The driver's other functions are left to the runtime's calls around them.
const DRIVER_CALLS: [&str; 4] = ["Synchronize", "MemAlloc", "MemFree", "WaitEvent"];
/// Frameworks call these several times for each launch, and they only read or set state on the host.
#[rustfmt::skip]
const TRIVIAL: [&str; 19] = [
    "cudaGetDevice", "cudaSetDevice", "cudaGetLastError", "cudaPeekAtLastError", "cudaDeviceGetAttribute",
    "cudaStreamIsCapturing", "cudaStreamGetCaptureInfo", "cudaStreamGetPriority", "__cudaPushCallConfiguration",
    "__cudaPopCallConfiguration", "__cudaGetKernel", "cudaGetKernel", "cudaFuncGetAttributes", "cudaFuncSetAttribute",
    "cudaOccupancyMaxActiveBlocksPerMultiprocessor", "cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
    "cudaPointerGetAttributes", "cudaGetDriverEntryPointByVersion", "cudaThreadExchangeStreamCaptureMode",
];

static TRACER: Tracer = Tracer::new();
/// Which of the runtime's and of the driver's functions can launch work.
static LAUNCHING: [[AtomicBool; MOST_FUNCTIONS]; 2] = [const { [const { AtomicBool::new(false) }; _] }; 2];

/// The driver may be inside `cuInit`, which other threads of ours must not disturb. A finished call ends that.
static STARTING: AtomicBool = AtomicBool::new(false);

pub fn is_starting() -> bool {
    STARTING.load(Relaxed)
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
        check((api.cuptiActivityRegisterCallbacks)(requested, completed))?;
        for kind in [
            CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
            CUPTI_ACTIVITY_KIND_MEMCPY,
            CUPTI_ACTIVITY_KIND_MEMCPY2,
            CUPTI_ACTIVITY_KIND_MEMSET,
        ] {
            check((api.cuptiActivityEnable)(kind))?;
        }
        for (domain, launching) in
            [CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_CB_DOMAIN_DRIVER_API].into_iter().zip(&LAUNCHING)
        {
            for (id, launching) in (0..).zip(launching).skip(1) {
                let mut name = ptr::null();
                (api.cuptiGetCallbackName)(domain, id, &mut name);
                let name = String::from_utf8_lossy(bytes(name));
                let name = name.split("_v").next().unwrap_or_default().trim_end_matches("_ptsz");
                let has = |parts: [&str; 4]| parts.iter().any(|part| name.contains(part));
                launching.store(has(LAUNCHES), Relaxed);
                let wanted = match domain {
                    CUPTI_CB_DOMAIN_RUNTIME_API => !name.is_empty() && !TRIVIAL.contains(&name),
                    _ => has(LAUNCHES) || has(DRIVER_CALLS),
                };
                if wanted {
                    (api.cuptiEnableCallback)(1, subscriber, domain, id);
                }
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
    match data.callbackSite {
        // The driver's call has the correlation id of the runtime's around it.
        CUPTI_API_ENTER if model::is_in_call() => model::pass(),
        CUPTI_API_ENTER => {
            let launches =
                LAUNCHING[usize::from(is_driver)].get(id as usize).is_some_and(|it| it.load(Relaxed));
            let call = Call {
                function: (id, is_driver),
                launch: launches.then_some(data.correlationId.into()),
                awaits_kernel: false,
                shown: true,
            };
            // SAFETY: the name is a C string.
            CUDA.enter(call, || unsafe { bytes(data.functionName) });
        }
        _ => {
            model::exit();
            if is_starting() && !model::is_in_call() && STARTING.swap(false, Relaxed) {
                // The gauges have waited for this.
                link::request(&Request::Loaded { cuda_starts: false });
            }
        }
    }
}

unsafe extern "C" fn requested(buffer: *mut *mut u8, size: *mut usize, most_records: *mut usize) {
    // SAFETY: CUPTI passes three places to fill. Without a buffer it drops records, and counts them.
    unsafe { (*buffer, *size, *most_records) = (libc::malloc(BUFFER_BYTES).cast(), BUFFER_BYTES, 0) };
}

unsafe extern "C" fn completed(context: usize, stream: u32, buffer: *mut u8, _: usize, valid: usize) {
    // SAFETY: the buffer is one of ours, with this many bytes of records.
    os::protect_host(|| unsafe {
        let (Ok(api), mut record, mut dropped) = (api(), ptr::null(), 0) else { return };
        while valid > 0 && (api.cuptiActivityGetNextRecord)(buffer, valid, &mut record) == 0 {
            activity(record).inspect(|activity| CUDA.deliver(activity));
        }
        (api.cuptiActivityGetNumDroppedRecords)(context, stream, &mut dropped);
        link::count_many(Tally::DEVICE_RECORDS, dropped as u64);
        libc::free(buffer.cast());
    });
}

/// `record` points to a record's kind, which is its first field.
unsafe fn activity<'a>(record: *const u32) -> Option<Activity<'a>> {
    macro_rules! activity {
        ($type:ty, |$it:ident| $action:expr) => {{
            let $it = record.cast::<$type>().read_unaligned();
            let (device, queue, correlation) = ($it.deviceId, $it.streamId.into(), $it.correlationId.into());
            Activity { action: $action, device, queue, correlation, begin_ns: $it.start, end_ns: $it.end }
        }};
    }
    // SAFETY: the kind tells the type.
    Some(unsafe {
        match *record {
            CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL => activity!(Kernel, |it| {
                Action::Kernel(
                    bytes(it.name),
                    Some([[it.gridX, it.gridY, it.gridZ], [it.blockX, it.blockY, it.blockZ]]),
                )
            }),
            CUPTI_ACTIVITY_KIND_MEMCPY => {
                activity!(Memcpy, |it| Action::Copy(direction(it.copyKind), it.bytes))
            }
            CUPTI_ACTIVITY_KIND_MEMCPY2 => {
                activity!(PeerCopy, |it| Action::Copy(direction(it.copyKind), it.bytes))
            }
            CUPTI_ACTIVITY_KIND_MEMSET => activity!(Memset, |it| Action::Fill(it.bytes)),
            _ => return None,
        }
    })
}

fn direction(kind: u8) -> &'static str {
    match kind {
        CUPTI_ACTIVITY_MEMCPY_KIND_HTOD | CUPTI_ACTIVITY_MEMCPY_KIND_HTOA => "CopyHostToDevice",
        CUPTI_ACTIVITY_MEMCPY_KIND_DTOH | CUPTI_ACTIVITY_MEMCPY_KIND_ATOH => "CopyDeviceToHost",
        CUPTI_ACTIVITY_MEMCPY_KIND_HTOH => "CopyHostToHost",
        CUPTI_ACTIVITY_MEMCPY_KIND_PTOP => "CopyPeerToPeer",
        0 => "Copy",
        _ => "CopyDeviceToDevice",
    }
}

/// With `everything`, work that is not done is given up, and counted.
pub fn flush(everything: bool) {
    flush_if(TRACER.has_records(false) && !is_starting(), everything);
}

extern "C" fn last_flush() {
    os::protect_host(|| flush_if(TRACER.has_records(true), true));
}

fn flush_if(attached: bool, everything: bool) {
    if attached && let Ok(api) = api() {
        // SAFETY: the call takes only a number.
        unsafe { (api.cuptiActivityFlushAll)(if everything { CUPTI_ACTIVITY_FLAG_FLUSH_FORCED } else { 0 }) };
    }
}
