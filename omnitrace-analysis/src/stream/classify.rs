//! The one place that tells a wait by its name.
//!
//! A wait is told by its facts. This is for those without: a journal of release 1.0 has only a name and a category for a
//! wrapped call, and so has a profile. The category is that of the wrapper, so a
//! region of the program's that is merely named like a wait is none.

use super::event::Awaited;

/// What a thread waits for inside a region of this name. A join is told by the flow that ends in it.
pub fn region(category: &str, text: &str) -> Option<Awaited> {
    match (category, text) {
        ("cuda_api" | "rocm_hip", call) => ["Synchronize", "Memcpy", "Free"]
            .iter()
            .any(|part| call.contains(part))
            .then_some(Awaited::Device),
        ("pthread", "pthread_barrier_wait") => Some(Awaited::Barrier),
        (
            "pthread",
            "pthread_mutex_lock" | "pthread_rwlock_rdlock" | "pthread_rwlock_wrlock" | "pthread_spin_lock",
        ) => Some(Awaited::Lock),
        ("ompt", "ompt_sync_region_taskwait" | "ompt_wait_taskgroup") => Some(Awaited::Tasks),
        ("ompt", "ompt_wait_lock" | "ompt_wait_critical" | "ompt_wait_ordered") => Some(Awaited::Lock),
        ("ompt", name) => name.starts_with("ompt_sync_region_barrier").then_some(Awaited::Barrier),
        ("mpi", call) => mpi(call.strip_prefix("MPI_")?),
        _ => None,
    }
}

/// Whether the time in a region of this name is spent on waiting for others.
pub fn is_wait(category: &str, text: &str) -> bool {
    region(category, text).is_some()
        || category == "pthread" && text != "pthread_create" && !text.ends_with("_unlock")
}

/// Calls that only start an operation, and buffered sends, wait for nobody.
fn mpi(call: &str) -> Option<Awaited> {
    match call {
        "Send" | "Ssend" | "Rsend" | "Recv" | "Sendrecv" | "Sendrecv_replace" | "Probe" | "Wait"
        | "Waitall" | "Waitany" | "Waitsome" => Some(Awaited::Message),
        "Barrier"
        | "Bcast"
        | "Reduce"
        | "Allreduce"
        | "Reduce_scatter"
        | "Reduce_scatter_block"
        | "Scan"
        | "Exscan"
        | "Gather"
        | "Gatherv"
        | "Allgather"
        | "Allgatherv"
        | "Scatter"
        | "Scatterv"
        | "Alltoall"
        | "Alltoallv" => Some(Awaited::Collective),
        _ => None,
    }
}

/// Whether a region of this category is a call of a GPU's runtime.
pub fn is_device_call(category: &str) -> bool {
    matches!(category, "cuda_api" | "rocm_hip")
}

/// Whether such a call returns without regard to the work before it.
pub fn is_asynchronous(call: &str) -> bool {
    call.contains("Async")
}

/// What a thread has waited for when a flow ends at an event of this name.
pub fn flow_end(category: &str, text: &str) -> Awaited {
    match (category, text) {
        ("pthread", "thread start") => Awaited::Start,
        ("pthread", "thread joined") => Awaited::Join,
        _ => Awaited::Flow,
    }
}

/// Whether a mark of this category ends a training step.
pub fn is_step(category: &str) -> bool {
    category == "step"
}
