//! What each of HIP's and HSA's functions means to us. Their ids differ between versions, so their names tell.

use omnitrace_sys::hip;

use crate::source::gpu::model::{FUNCTIONS, bytes};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// The compiler's own, or unknown.
    Hidden,
    Plain,
    /// It gives a device work, but perhaps none that is reported.
    Submits,
    LaunchesKernel,
    SetsDevice,
    ResetsDevice,
    CreatesStream,
    DestroysStream,
    BeginsCapture,
    EndsCapture,
}

/// HIP's functions with their ids, in order.
pub fn all(hip: &hip::Api) -> impl Iterator<Item = (u32, &'static [u8])> {
    // SAFETY: for any id it gives a static C string.
    let named = (1..FUNCTIONS as u32).map(|id| (id, unsafe { bytes((hip.hipApiName)(id)) }));
    named.filter(|(_, name)| !name.is_empty() && *name != b"unknown")
}

pub fn role(name: &[u8]) -> Role {
    let name = String::from_utf8_lossy(name);
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    match &*name {
        "" => Role::Hidden,
        "hipSetDevice" => Role::SetsDevice,
        "hipDeviceReset" => Role::ResetsDevice,
        "hipStreamDestroy" => Role::DestroysStream,
        "hipStreamEndCapture" => Role::EndsCapture,
        "hipStreamCreate" | "hipStreamCreateWithFlags" | "hipStreamCreateWithPriority" => Role::CreatesStream,
        "hipExtStreamCreateWithCUMask" => Role::CreatesStream,
        _ if name.starts_with("__hip") => Role::Hidden,
        _ if name.starts_with("hipStreamBeginCapture") => Role::BeginsCapture,
        _ if name.starts_with("hsa_") && has(&["_copy", "_fill", "signal_store"]) => Role::Submits,
        _ if has(&["Node"]) => Role::Plain,
        _ if has(&["Launch"]) && has(&["Kernel", "ByPtr"]) => Role::LaunchesKernel,
        _ if has(&["Launch", "Memcpy", "Memset", "Prefetch", "MemOp", "SemaphoresAsync"]) => Role::Submits,
        _ if has(&["EventRecord", "StreamWait", "StreamWrite", "StreamAddCallback"]) => Role::Submits,
        _ => Role::Plain,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_calls_that_queue_work_are_launches() {
        for (wanted, names) in [
            (
                Role::LaunchesKernel,
                "hipLaunchKernel hipExtModuleLaunchKernel hipLaunchByPtr hipDrvLaunchKernelEx",
            ),
            (
                Role::Submits,
                "hipGraphLaunch hipMemcpyHtoDAsync hipMemsetD8 hipEventRecord hsa_amd_memory_async_copy",
            ),
            (
                Role::Plain,
                "hipEventQuery hipStreamQuery hipGetLastError hipStreamSynchronize hsa_signal_load_relaxed",
            ),
            (Role::Plain, "hipGraphAddMemcpyNode hipGraphExecKernelNodeSetParams hipGraphAddEventRecordNode"),
            (Role::Hidden, "__hipPushCallConfiguration"),
        ] {
            names.split(' ').for_each(|name| assert_eq!(role(name.as_bytes()), wanted, "{name}"));
        }
    }
}
