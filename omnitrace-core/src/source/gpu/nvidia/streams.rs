//! The calls that order work by streams and events. The driver's have the same arguments as the runtime's.

use omnitrace_journal::format::device_order::DeviceOrder;
use omnitrace_sys::cupti::*;

use super::devices;
use crate::source::gpu::model::CUDA;

/// Takes the data of a call that has succeeded, and whether its default stream is the thread's own.
pub type Reader = unsafe fn(&CUpti_CallbackData, bool) -> Option<DeviceOrder>;

macro_rules! reader {
    (|$it:ident: $type:ty, $queue:pat_param| $body:expr) => {
        |data, is_per_thread| {
            // SAFETY: the function's name tells the type of its arguments.
            let $it = unsafe { &*data.functionParams.cast::<$type>() };
            let $queue = |stream| queue(data, stream, is_per_thread);
            Some($body)
        }
    };
}

/// For a function's name without its version.
pub fn reader(function: &str) -> Option<Reader> {
    Some(match function.trim_start_matches("cu").trim_start_matches("da") {
        "EventRecord" | "EventRecordWithFlags" => reader!(|it: cudaEventRecord_v3020_params, queue| {
            DeviceOrder::Records { event: it.event, queue: queue(it.stream)? }
        }),
        "StreamWaitEvent" => reader!(|it: cudaStreamWaitEvent_v3020_params, queue| {
            DeviceOrder::QueueAwaits { event: it.event, queue: queue(it.stream)? }
        }),
        "EventSynchronize" => {
            reader!(|it: cudaEventSynchronize_v3020_params, _| DeviceOrder::AwaitsEvent { event: it.event })
        }
        "StreamSynchronize" => reader!(|it: cudaStreamSynchronize_v3020_params, queue| {
            DeviceOrder::AwaitsQueue { queue: queue(it.stream)? }
        }),
        _ => return None,
    })
}

/// None for a stream of another context than the call's.
fn queue(call: &CUpti_CallbackData, stream: usize, is_per_thread: bool) -> Option<u32> {
    let mut id = 0;
    // SAFETY: the call has succeeded with this stream, and the pointer is to a local value.
    let status =
        unsafe { (api().ok()?.cuptiGetStreamIdEx)(call.context, stream, is_per_thread.into(), &mut id) };
    (status == 0).then(|| Some(CUDA.track(devices::of_call(call)?, id.into())?.id()))?
}
