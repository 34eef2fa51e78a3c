//! Gets the last kernels out of HIP, which reports finished work only once somebody asks about its stream.
//!
//! `hipDeviceSynchronize` could wait for ever, and a thread that is left in it would meet the runtime's destructors. So
//! the streams are followed as the program makes them, and are polled.

use std::cell::Cell;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use omnitrace_recorder::os;
use omnitrace_sys::hip::{self, Stream, hipErrorNotReady};

use super::functions::Role;
use crate::source::gpu::model::HIP;

const LIMIT: Duration = Duration::from_secs(2);
/// HIP reports work from a thread of its own, a little after the stream is idle.
const SETTLING: Duration = Duration::from_millis(50);

/// The lock is held while one is polled, so none is destroyed meanwhile.
static STREAMS: Mutex<Vec<Stream>> = Mutex::new(Vec::new());
/// A bit for each device that has had a kernel. Polling another's default stream would start that device.
static DEVICES: AtomicU64 = AtomicU64::new(0);
/// How many streams are being captured into graphs. Their launches do not run, and a poll would spoil the capture.
static CAPTURES: AtomicU32 = AtomicU32::new(0);

thread_local! {
    static DEVICE: Cell<i32> = const { Cell::new(0) };
}

pub fn is_capturing() -> bool {
    CAPTURES.load(Relaxed) > 0
}

/// `data` is that of a call with this role.
pub unsafe fn entering(role: Role, data: *const std::ffi::c_void) {
    // SAFETY: the caller vouches for the type.
    unsafe {
        match role {
            Role::SetsDevice => DEVICE.set((*data.cast::<hip::SetDevice>()).device),
            Role::LaunchesKernel => _ = DEVICES.fetch_or(1u64.unbounded_shl(DEVICE.get() as u32), Relaxed),
            Role::DestroysStream => {
                os::lock(&STREAMS).retain(|&it| it != (*data.cast::<hip::StreamDestroy>()).stream)
            }
            Role::ResetsDevice => os::lock(&STREAMS).clear(),
            Role::BeginsCapture => _ = CAPTURES.fetch_add(1, Relaxed),
            Role::EndsCapture => _ = CAPTURES.fetch_update(Relaxed, Relaxed, |it| it.checked_sub(1)),
            _ => {}
        }
    }
}

/// `data` is that of a call with this role.
pub unsafe fn leaving(role: Role, data: *const std::ffi::c_void) {
    if role == Role::CreatesStream {
        // SAFETY: the first argument is NULL, or where HIP has put the stream.
        let stream = unsafe { (*data.cast::<hip::StreamCreate>()).stream.as_ref() };
        os::protect_host(|| os::lock(&STREAMS).extend(stream));
    }
}

/// Polls until every kernel is reported, the streams are idle, or the limit is reached. Returns how many kernels still run
/// or wait then. It changes the calling thread's device.
pub fn run(hip: &hip::Api, flush: impl Fn()) -> u64 {
    let (start, mut last_busy) = (Instant::now(), Instant::now());
    loop {
        flush();
        let left = HIP.awaited_kernels();
        if left == 0 || is_capturing() || last_busy.elapsed() > SETTLING {
            return 0;
        } else if start.elapsed() > LIMIT {
            return left;
        }
        std::thread::sleep(Duration::from_millis(2));
        if is_busy(hip) {
            last_busy = Instant::now();
        }
    }
}

/// Asks every stream, since the question is what makes HIP report.
fn is_busy(hip: &hip::Api) -> bool {
    // SAFETY: the calls take numbers, and a stream is used only once HIP has said that it exists.
    unsafe {
        let is_busy = |stream| (hip.hipStreamQuery)(stream) == hipErrorNotReady;
        let devices = (0..64).filter(|device| DEVICES.load(Relaxed) >> device & 1 == 1);
        let defaults = devices.filter(|&device| (hip.hipSetDevice)(device) == 0 && is_busy(0)).count();
        let streams = os::lock(&STREAMS);
        defaults
            + streams
                .iter()
                .filter(|&&it| it != 0 && (hip.hipGetStreamDeviceId)(it) >= 0 && is_busy(it))
                .count()
            > 0
    }
}
