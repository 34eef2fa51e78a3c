//! Follows the program's streams through its calls, so that they can be asked whether they still have work.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ffi::c_void;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use omnitrace_recorder::os;
use omnitrace_sys::hip::{self, Stream, hipErrorNotReady};

use super::functions::Role;

/// The handles up to this one stand for default streams. The query of a device's own covers the threads' too.
const LAST_DEFAULT: Stream = 2;

struct Streams {
    /// Some may never have existed, since a callback does not learn whether its call has failed.
    known: BTreeSet<Stream>,
    /// Those that are being captured into graphs. A query of any stream would spoil the capture.
    captured: BTreeSet<Stream>,
    /// How many calls are destroying all of a device's streams.
    resets: u32,
}

/// The lock is held during a query, so no stream is destroyed or captured meanwhile.
static STREAMS: Mutex<Streams> =
    Mutex::new(Streams { known: BTreeSet::new(), captured: BTreeSet::new(), resets: 0 });
static IS_CAPTURING: AtomicBool = AtomicBool::new(false);
/// A bit for each device that has had work. A query of another's default stream would start that device.
static DEVICES: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static DEVICE: Cell<i32> = const { Cell::new(0) };
    /// The stream that this thread has last launched on.
    static LAST: Cell<Stream> = const { Cell::new(0) };
}

fn change(work: impl FnOnce(&mut Streams)) {
    os::protect_host(|| {
        let mut streams = os::lock(&STREAMS);
        work(&mut streams);
        IS_CAPTURING.store(!streams.captured.is_empty(), Relaxed);
    });
}

/// Tells apart the default streams of two threads.
fn distinct(stream: Stream) -> Stream {
    if stream > LAST_DEFAULT { stream } else { os::tid() as Stream }
}

/// Whether launches may be going into a graph, where they do not run.
pub fn is_capturing() -> bool {
    IS_CAPTURING.load(Relaxed)
}

pub fn have_had_work() -> bool {
    DEVICES.load(Relaxed) != 0
}

/// Where the stream is in the data of the usual launches. By them we learn of streams that are older than the tracing.
pub fn offset_in(function: &[u8]) -> Option<usize> {
    Some(match function {
        b"hipLaunchKernel" => std::mem::offset_of!(hip::LaunchKernel, stream),
        b"hipExtLaunchKernel" => std::mem::offset_of!(hip::ExtLaunchKernel, stream),
        b"hipModuleLaunchKernel" => std::mem::offset_of!(hip::ModuleLaunchKernel, stream),
        b"hipExtModuleLaunchKernel" => std::mem::offset_of!(hip::ExtModuleLaunchKernel, stream),
        b"hipGraphLaunch" => std::mem::offset_of!(hip::GraphLaunch, stream),
        _ => return None,
    })
}

/// `data` is that of a call of HIP's with this role, and has a stream at the offset.
pub unsafe fn entering(role: Role, offset: Option<usize>, data: *const c_void) {
    // SAFETY: the caller vouches for the type.
    unsafe {
        let first = || (*data.cast::<hip::StreamDestroy>()).stream;
        match role {
            Role::SetsDevice => DEVICE.set((*data.cast::<hip::SetDevice>()).device),
            Role::LaunchesKernel | Role::Submits => {
                gets_work(offset.map_or(0, |it| *data.byte_add(it).cast()))
            }
            Role::DestroysStream => {
                change(|it| _ = (it.known.remove(&first()), it.captured.remove(&first())))
            }
            Role::BeginsCapture => change(|it| _ = it.captured.insert(distinct(first()))),
            Role::ResetsDevice => change(|it| it.resets += 1),
            _ => {}
        }
    }
}

fn gets_work(stream: Stream) {
    let device = 1u64.unbounded_shl(DEVICE.get() as u32);
    if DEVICES.load(Relaxed) & device == 0 {
        DEVICES.fetch_or(device, Relaxed);
    }
    if stream > LAST_DEFAULT && LAST.replace(stream) != stream {
        change(|it| _ = it.known.insert(stream));
    }
}

/// `data` is that of a call of HIP's with this role.
pub unsafe fn leaving(role: Role, data: *const c_void) {
    // SAFETY: the caller vouches for the type. A creation's first argument is NULL, or where HIP has put the stream.
    unsafe {
        match role {
            Role::CreatesStream => {
                change(|it| it.known.extend((*data.cast::<hip::StreamCreate>()).stream.as_ref()))
            }
            Role::EndsCapture => {
                change(|it| _ = it.captured.remove(&distinct((*data.cast::<hip::StreamDestroy>()).stream)))
            }
            Role::ResetsDevice => change(|it| it.resets = it.resets.saturating_sub(1)),
            _ => {}
        }
    }
}

/// Whether any has work, or `None` if they cannot be asked now. It changes the calling thread's device.
///
/// Every stream is asked, since the question is what makes HIP report.
pub fn are_busy(hip: &hip::Api) -> Option<bool> {
    let streams = Some(os::lock(&STREAMS)).filter(|it| it.captured.is_empty() && it.resets == 0)?;
    // SAFETY: the calls take numbers, and a stream is used only once HIP has said that it exists.
    unsafe {
        let is_busy = |stream| (hip.hipStreamQuery)(stream) == hipErrorNotReady;
        let devices = (0..64).filter(|device| DEVICES.load(Relaxed) >> device & 1 == 1);
        let defaults = devices.filter(|&device| (hip.hipSetDevice)(device) == 0 && is_busy(0)).count();
        let exists = |&stream: &Stream| stream > LAST_DEFAULT && (hip.hipGetStreamDeviceId)(stream) >= 0;
        Some(defaults + streams.known.iter().copied().filter(exists).filter(|&it| is_busy(it)).count() > 0)
    }
}
