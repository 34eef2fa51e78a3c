//! What OTF2 calls each of MPI's functions. The journal says who needs whom in a collective call, but only the call's
//! name says which operation it is.

use super::records::{Operation, Role};

/// The collective operation on a communicator that a call begins, if OTF2 has one like it.
pub fn operation(call: &str) -> Option<Operation> {
    use Operation::*;
    let call = call.strip_prefix("MPI_")?.trim_end_matches("_c").to_ascii_lowercase();
    let blocking = |call: &str| {
        Some(match call {
            "barrier" => Barrier,
            "bcast" => Bcast,
            "gather" => Gather,
            "gatherv" => Gatherv,
            "scatter" => Scatter,
            "scatterv" => Scatterv,
            "allgather" => Allgather,
            "allgatherv" => Allgatherv,
            "alltoall" => Alltoall,
            "alltoallv" => Alltoallv,
            "alltoallw" => Alltoallw,
            "allreduce" => Allreduce,
            "reduce" => Reduce,
            "reduce_scatter" => ReduceScatter,
            "reduce_scatter_block" => ReduceScatterBlock,
            "scan" => Scan,
            "exscan" => Exscan,
            _ => return None,
        })
    };
    let makers = [
        "init",
        "comm_dup",
        "comm_idup",
        "comm_create",
        "comm_split",
        "cart_",
        "graph_",
        "dist_graph_",
        "intercomm_",
    ];
    (blocking(&call).or_else(|| blocking(call.strip_prefix('i')?)))
        .or(makers.iter().any(|start| call.starts_with(start)).then_some(CreateHandle))
        .or(["finalize", "comm_disconnect"].contains(&&*call).then_some(DestroyHandle))
}

/// Whether the call's communicator is that of the whole job.
pub fn is_on_world(call: &str) -> bool {
    ["MPI_Init", "MPI_Init_thread", "MPI_Finalize"].contains(&call)
}

pub fn role(call: &str) -> Role {
    use Operation::*;
    let has = |parts: &[&str]| parts.iter().any(|part| call.to_ascii_lowercase().contains(part));
    match operation(call) {
        Some(Barrier) => Role::Barrier,
        Some(Bcast | Scatter | Scatterv) => Role::OneToAll,
        Some(Gather | Gatherv | Reduce) => Role::AllToOne,
        Some(Scan | Exscan | CreateHandle | DestroyHandle) => Role::OtherCollective,
        Some(_) => Role::AllToAll,
        None if has(&["_file_"]) => Role::FileIo,
        None if has(&["send", "recv", "probe"]) => Role::PointToPoint,
        None if has(&["put", "_rget", "accumulate", "fetch_and_op", "compare_and_swap"]) => Role::OneSided,
        None if call.trim_end_matches("_c") == "MPI_Get" => Role::OneSided,
        None => Role::Function,
    }
}

/// The bytes that a member sends and receives, from what it gave or else took. A size that was not recorded is 0.
pub fn sizes(operation: Operation, is_root: bool, bytes: u64, members: u32) -> (u64, u64) {
    use Operation::*;
    let (all, share) = (bytes.saturating_mul(members.into()), bytes / u64::from(members.max(1)));
    match (operation, is_root) {
        (Bcast | Scatter | Scatterv, false) => (0, bytes),
        (Scatter, true) | (ReduceScatterBlock, _) => (bytes, share),
        (Reduce, true) | (Allreduce | Alltoall | Scan | Exscan, _) => (bytes, bytes),
        (Gather, true) | (Allgather, _) => (bytes, all),
        _ => (bytes, 0),
    }
}

pub fn has_root(operation: Operation) -> bool {
    use Operation::*;
    matches!(operation, Bcast | Scatter | Scatterv | Gather | Gatherv | Reduce)
}

/// Whether some member must wait for another in it, if all are of one group.
pub fn has_order(operation: Operation, bytes: u64) -> bool {
    use Operation::*;
    operation == Barrier || bytes > 0 && matches!(operation, Bcast | Scatter | Gather | Reduce | Allreduce)
}
