//! Kernels and copies. Each is reported as it ends, on a thread of the runtime's.

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::*};
use std::time::{Duration, Instant};

use omnitrace_journal::format::tally::Tally;
use omnitrace_recorder::os;
use omnitrace_sys::rocprofiler::{rocprofiler_callback_tracing_record_t as Record, *};

use super::kernels;
use crate::link;
use crate::source::gpu::amd::topology;
use crate::source::gpu::model::{Action, Activity, HIP, Shape};

/// How long the end of a recording waits for work that has not ended.
const LIMIT: Duration = Duration::from_secs(2);
/// How old a comparison of the clocks may get. They move apart only when the machine sleeps.
const CLOCKS_AGREE_NS: u64 = 1_000_000_000;
/// A copy engine is no queue of HSA's. A kernel's track has its queue's id plus one.
const COPIES: u64 = 0;

/// Each GPU's agent, with its number.
static DEVICES: OnceLock<Vec<(u64, u32)>> = OnceLock::new();
/// How many kernels and copies are queued and not yet reported.
static PENDING: AtomicU64 = AtomicU64::new(0);
/// Whether rocprofiler-sdk has shut down.
static IS_OVER: AtomicBool = AtomicBool::new(false);

/// Returns rocprofiler-sdk's status.
pub fn learn_devices(api: &Api) -> u32 {
    type Agent = rocprofiler_agent_v0_t;
    unsafe extern "C" fn listed(_: u32, agents: *const *const Agent, count: usize, _: *mut c_void) -> u32 {
        // SAFETY: there are that many pointers to agents.
        let agents = (0..count).map(|index| unsafe { **agents.add(index) });
        let gpus = agents.filter(|it| it.kind == ROCPROFILER_AGENT_TYPE_GPU);
        // One that the driver does not list keeps its node's number.
        let number = |it: Agent| {
            topology::number_at(u64::from(it.domain) << 32 | u64::from(it.location_id))
                .map_or(it.node_id, |at| at as u32)
        };
        DEVICES.set(gpus.map(|it| (it.id, number(it))).collect()).ok();
        0
    }
    let query = api.rocprofiler_query_available_agents;
    // SAFETY: the callback is a plain function, which reads that much of each agent.
    unsafe { query(ROCPROFILER_AGENT_INFO_VERSION_0, listed, size_of::<Agent>(), std::ptr::null_mut()) }
}

fn device(agent: u64) -> Option<u32> {
    DEVICES.get()?.iter().find(|it| it.0 == agent).map(|it| it.1)
}

/// The payload, unless it says that it is shorter than we take it to be.
unsafe fn payload<T: Copy>(record: &Record) -> Option<T> {
    // SAFETY: the caller names the type, which starts with its size.
    unsafe { (*record.payload.cast::<u64>() >= size_of::<T>() as u64).then(|| *record.payload.cast()) }
}

pub unsafe extern "C" fn dispatched(record: Record, _: *mut u64, _: *mut c_void) {
    let deliver = || {
        // SAFETY: this is the type of the payload.
        let kernel = unsafe { payload::<Dispatch>(&record) }?;
        let (symbol, block) = (kernels::find(kernel.kernel_id), kernel.workgroup_size);
        // HSA measures a grid in work-items.
        let grid = std::array::from_fn(|axis| kernel.grid_size[axis].div_ceil(block[axis].max(1)));
        let [grid, block] = [grid, block].map(|it| it.map(|it| i32::try_from(it).unwrap_or(i32::MAX)));
        let (registers, shared_bytes) =
            (symbol.as_ref().map(|it| it.registers), Some(kernel.group_segment_size));
        let shape = Shape { grid, block, registers, shared_bytes, occupancy: None };
        let action = Action::Kernel(symbol.as_ref().map_or(&[], |it| &it.name), Some(shape));
        let (device, queue) = (device(kernel.agent_id)?, kernel.queue_id.wrapping_add(1));
        let [begin_ns, end_ns] = monotonic([kernel.start_timestamp, kernel.end_timestamp]);
        HIP.deliver(&Activity { action, device, queue, correlation: record.external_id, begin_ns, end_ns });
        Some(())
    };
    match (record.operation, record.phase) {
        (ROCPROFILER_KERNEL_DISPATCH_ENQUEUE, ROCPROFILER_CALLBACK_PHASE_ENTER) => {
            _ = PENDING.fetch_add(1, Relaxed)
        }
        (ROCPROFILER_KERNEL_DISPATCH_COMPLETE, _) => ended(deliver),
        _ => {}
    }
}

pub unsafe extern "C" fn copied(record: Record, _: *mut u64, _: *mut c_void) {
    let direction = match record.operation {
        ROCPROFILER_MEMORY_COPY_HOST_TO_DEVICE => "CopyHostToDevice",
        ROCPROFILER_MEMORY_COPY_DEVICE_TO_HOST => "CopyDeviceToHost",
        ROCPROFILER_MEMORY_COPY_DEVICE_TO_DEVICE => "CopyDeviceToDevice",
        // No GPU takes part.
        _ => return,
    };
    let deliver = || {
        // SAFETY: this is the type of the payload.
        let copy = unsafe { payload::<MemoryCopy>(&record) }?;
        let device = device(copy.src_agent_id).or_else(|| device(copy.dst_agent_id))?;
        let (action, correlation) = (Action::Copy(direction, copy.bytes), record.external_id);
        let [begin_ns, end_ns] = monotonic([copy.start_timestamp, copy.end_timestamp]);
        HIP.deliver(&Activity { action, device, queue: COPIES, correlation, begin_ns, end_ns });
        Some(())
    };
    if record.phase == ROCPROFILER_CALLBACK_PHASE_ENTER {
        PENDING.fetch_add(1, Relaxed);
    } else {
        ended(deliver)
    }
}

fn ended(deliver: impl FnOnce() -> Option<()>) {
    if link::is_active() && os::protect_host(deliver).flatten().is_none() {
        link::count(Tally::DEVICE_RECORDS);
    }
    _ = PENDING.fetch_update(Release, Relaxed, |it| it.checked_sub(1));
}

/// From rocprofiler-sdk's clock. 0 stands for no time, and stays.
fn monotonic(times_ns: [u64; 2]) -> [u64; 2] {
    thread_local! {
        /// When the clocks were last compared, by theirs, and the offset.
        static COMPARED: Cell<Option<(u64, u64)>> = const { Cell::new(None) };
    }
    let attempt = |_| {
        let (before, mut theirs) = (os::clock_ns(libc::CLOCK_MONOTONIC), 0);
        // SAFETY: the pointer is to a local value.
        api().map(|api| unsafe { (api.rocprofiler_get_timestamp)(&mut theirs) }).ok();
        let width = os::clock_ns(libc::CLOCK_MONOTONIC) - before;
        (width, (theirs, (before + width / 2).wrapping_sub(theirs)))
    };
    let recent = COMPARED.get().filter(|(then, _)| times_ns[1].saturating_sub(*then) < CLOCKS_AGREE_NS);
    let compared = recent.unwrap_or_else(|| (0..5).map(attempt).min().unwrap_or_default().1);
    COMPARED.set(Some(compared));
    times_ns.map(|ns| if ns == 0 { 0 } else { ns.wrapping_add(compared.1) })
}

pub fn expect_no_more() {
    IS_OVER.store(true, Relaxed);
}

/// Returns how many will not be waited for.
pub fn forget_pending() -> u64 {
    PENDING.swap(0, Relaxed)
}

/// Waits for the work that is queued, and counts what is still not reported then.
pub fn drain() {
    let start = Instant::now();
    while PENDING.load(Acquire) > 0 && !IS_OVER.load(Relaxed) && start.elapsed() < LIMIT {
        std::thread::sleep(Duration::from_millis(1));
    }
    link::count_many(Tally::UNFINISHED_KERNELS, forget_pending());
}
