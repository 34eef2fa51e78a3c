//! CUPTI's records of the work on a device.

use omnitrace_sys::cupti::*;

use super::devices;
use crate::source::gpu::model::{Action, Activity, Shape, bytes};

/// `record` points to a record's kind, which is its first field.
pub unsafe fn activity<'a>(record: *const u32) -> Option<Activity<'a>> {
    macro_rules! activity {
        ($type:ty, |$it:ident| $action:expr) => {{
            let $it = record.cast::<$type>().read_unaligned();
            let (device, queue, correlation) =
                (devices::number($it.deviceId), $it.streamId.into(), $it.correlationId.into());
            Activity { action: $action, device, queue, correlation, begin_ns: $it.start, end_ns: $it.end }
        }};
    }
    // SAFETY: the kind tells the type.
    Some(unsafe {
        match *record {
            CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL => {
                activity!(Kernel, |it| Action::Kernel(bytes(it.name), Some(shape(&it))))
            }
            CUPTI_ACTIVITY_KIND_MEMCPY => {
                activity!(Memcpy, |it| match [it.srcKind, it.dstKind]
                    .contains(&CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE)
                {
                    true => Action::PageableCopy(direction(it.copyKind), it.bytes),
                    false => Action::Copy(direction(it.copyKind), it.bytes),
                })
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

fn shape(kernel: &Kernel) -> Shape {
    let (grid, block) =
        ([kernel.gridX, kernel.gridY, kernel.gridZ], [kernel.blockX, kernel.blockY, kernel.blockZ]);
    let registers = kernel.registersPerThread.into();
    let shared_bytes = kernel.staticSharedMemory.saturating_add(kernel.dynamicSharedMemory) as u32;
    let threads = block.into_iter().fold(1, i32::saturating_mul) as u32;
    let occupancy = devices::multiprocessor(kernel.deviceId)
        .and_then(|it| it.occupancy(threads, registers, shared_bytes));
    Shape { grid, block, registers: Some(registers), shared_bytes: Some(shared_bytes), occupancy }
}
