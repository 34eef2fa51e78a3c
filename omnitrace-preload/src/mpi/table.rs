//! Every call of MPI 4 that communicates, synchronises or does I/O, and two that Omnitrace shows.
//!
//! A row has the name without `MPI_`, the [`Role`] of each parameter, and the call's action. `+c` adds the form with
//! large counts, and `+x` the one named `MPIX_`. `tests/test_mpi_table.py` holds the rows against the libraries' headers.

use std::ffi::c_int;

use super::export::{Symbol, export_calls};
use super::function::{Found, Function};
use super::signature::Action::*;
use super::signature::Flow::*;
use super::signature::Mode::*;
use super::signature::{Arguments, Role, Signature};
use super::wrapper;

unsafe extern "C-unwind" fn wrap(arguments: &mut Arguments, symbol: Symbol) -> c_int {
    static FOUND: [Found; ROWS * Symbol::FORMS] = [const { Found::new() }; _];
    let function = Function { found: &FOUND[symbol.number()], symbol, names: NAMES };
    // SAFETY: the arguments are the program's, for the function with this signature.
    unsafe { wrapper::wrap(&function, &SIGNATURES[symbol.row()], arguments) }
}

export_calls! {
    wrap;

    // Start and end.
    Init (_ _) Init;
    Init_thread (_ _ _ _) Init;
    Session_init (_ _ made) Init;
    Finalize () Finalize;
    Session_finalize (freed) Finalize;
    Abort (_ _) Plain;

    // Point to point.
    Send +c (_ count datatype dest tag comm) Send(Standard);
    Isend +c (_ count datatype dest tag comm request) Send(Standard);
    Send_init +c (_ count datatype dest tag comm persistent) Send(Standard);
    Rsend +c (_ count datatype dest tag comm) Send(Standard);
    Irsend +c (_ count datatype dest tag comm request) Send(Standard);
    Rsend_init +c (_ count datatype dest tag comm persistent) Send(Standard);
    Bsend +c (_ count datatype dest tag comm) Send(Buffered);
    Ibsend +c (_ count datatype dest tag comm request) Send(Buffered);
    Bsend_init +c (_ count datatype dest tag comm persistent) Send(Buffered);
    Ssend +c (_ count datatype dest tag comm) Send(Synchronous);
    Issend +c (_ count datatype dest tag comm request) Send(Synchronous);
    Ssend_init +c (_ count datatype dest tag comm persistent) Send(Synchronous);
    Recv +c (_ count datatype source recvtag comm status) Receive;
    Irecv +c (_ count datatype source recvtag comm request) Receive;
    Recv_init +c (_ count datatype source recvtag comm persistent) Receive;
    Sendrecv +c (_ count datatype dest tag _ recvcount recvtype source recvtag comm status) SendReceive;
    Isendrecv +c (_ count datatype dest tag _ recvcount recvtype source recvtag comm request) SendReceive;
    Sendrecv_replace +c (_ count datatype dest tag source recvtag comm status) SendReceive;
    Isendrecv_replace +c (_ count datatype dest tag source recvtag comm request) SendReceive;
    Probe (_ _ comm status) Probe;
    Iprobe (_ _ comm flag status) Probe;
    Mprobe (_ _ comm message status) Probe;
    Improbe (_ _ comm flag message status) Probe;
    Mrecv +c (_ count datatype message status) ReceiveProbed;
    Imrecv +c (_ count datatype message request) ReceiveProbed;
    Buffer_detach +c (_ _) Blocks;
    Buffer_flush () Blocks;
    Buffer_iflush (_) Plain;
    Comm_detach_buffer +c (_ _ _) Blocks;
    Comm_flush_buffer (_) Blocks;
    Comm_iflush_buffer (_ _) Plain;
    Session_detach_buffer +c (_ _ _) Blocks;
    Session_flush_buffer (_) Blocks;
    Session_iflush_buffer (_ _) Plain;
    Psend_init (_ partitions count datatype dest tag comm _ persistent) InitPartitioned;
    Precv_init (_ partitions count datatype source tag comm _ persistent) InitPartitioned;
    Pready (_ handle) MarkReady;
    Pready_range (low high handle) MarkReady;
    Pready_list (length _ handle) MarkReady;
    Parrived (_ _ flag) Poll;

    // Requests.
    Start (requests) Start;
    Startall (length requests) Start;
    Wait (requests status) Complete;
    Waitall (length requests statuses) Complete;
    Waitany (length requests index status) Complete;
    Waitsome (length requests outcount indices statuses) Complete;
    Test (requests flag status) Test;
    Testall (length requests flag statuses) Test;
    Testany (length requests index flag status) Test;
    Testsome (length requests outcount indices statuses) Test;
    Request_get_status (handle flag status) Test;
    Request_get_status_all (length requests flag statuses) Test;
    Request_get_status_any (length requests index flag status) Test;
    Request_get_status_some (length requests outcount indices statuses) Test;
    Cancel (_) Plain;
    Request_free (requests) FreeRequest;

    // Collective operations.
    Barrier (comm) Collective(Barrier);
    Ibarrier (comm request) Collective(Barrier);
    Barrier_init +x (comm _ persistent) Collective(Barrier);
    Bcast +c (_ count datatype root comm) Collective(Broadcast);
    Ibcast +c (_ count datatype root comm request) Collective(Broadcast);
    Bcast_init +c +x (_ count datatype root comm _ persistent) Collective(Broadcast);
    Reduce +c (_ _ count datatype _ root comm) Collective(Reduce);
    Ireduce +c (_ _ count datatype _ root comm request) Collective(Reduce);
    Reduce_init +c +x (_ _ count datatype _ root comm _ persistent) Collective(Reduce);
    Allreduce +c (_ _ count datatype _ comm) Collective(ReduceToAll);
    Iallreduce +c (_ _ count datatype _ comm request) Collective(ReduceToAll);
    Allreduce_init +c +x (_ _ count datatype _ comm _ persistent) Collective(ReduceToAll);
    Reduce_scatter_block +c (_ _ count datatype _ comm) Collective(ReduceScatter);
    Ireduce_scatter_block +c (_ _ count datatype _ comm request) Collective(ReduceScatter);
    Reduce_scatter_block_init +c +x (_ _ count datatype _ comm _ persistent) Collective(ReduceScatter);
    Reduce_scatter +c (_ _ counts datatype _ comm) Collective(ReduceScatter);
    Ireduce_scatter +c (_ _ counts datatype _ comm request) Collective(ReduceScatter);
    Reduce_scatter_init +c +x (_ _ counts datatype _ comm _ persistent) Collective(ReduceScatter);
    Scan +c (_ _ count datatype _ comm) Collective(Scan);
    Iscan +c (_ _ count datatype _ comm request) Collective(Scan);
    Scan_init +c +x (_ _ count datatype _ comm _ persistent) Collective(Scan);
    Exscan +c (_ _ count datatype _ comm) Collective(Scan);
    Iexscan +c (_ _ count datatype _ comm request) Collective(Scan);
    Exscan_init +c +x (_ _ count datatype _ comm _ persistent) Collective(Scan);
    Gather +c (buffer count datatype recvbuf recvcount recvtype root comm) Collective(Gather);
    Igather +c (buffer count datatype recvbuf recvcount recvtype root comm request) Collective(Gather);
    Gather_init +c +x (buffer count datatype recvbuf recvcount recvtype root comm _ persistent) Collective(Gather);
    Gatherv +c (buffer count datatype recvbuf recvcounts _ recvtype root comm) Collective(Gather);
    Igatherv +c (buffer count datatype recvbuf recvcounts _ recvtype root comm request) Collective(Gather);
    Gatherv_init +c +x (buffer count datatype recvbuf recvcounts _ recvtype root comm _ persistent) Collective(Gather);
    Allgather +c (buffer count datatype recvbuf recvcount recvtype comm) Collective(GatherToAll);
    Iallgather +c (buffer count datatype recvbuf recvcount recvtype comm request) Collective(GatherToAll);
    Allgather_init +c +x (buffer count datatype recvbuf recvcount recvtype comm _ persistent) Collective(GatherToAll);
    Allgatherv +c (buffer count datatype recvbuf recvcounts _ recvtype comm) Collective(GatherToAll);
    Iallgatherv +c (buffer count datatype recvbuf recvcounts _ recvtype comm request) Collective(GatherToAll);
    Allgatherv_init +c +x (buffer count datatype recvbuf recvcounts _ recvtype comm _ persistent) Collective(GatherToAll);
    Scatter +c (buffer count datatype recvbuf recvcount recvtype root comm) Collective(Scatter);
    Iscatter +c (buffer count datatype recvbuf recvcount recvtype root comm request) Collective(Scatter);
    Scatter_init +c +x (buffer count datatype recvbuf recvcount recvtype root comm _ persistent) Collective(Scatter);
    Scatterv +c (buffer counts _ datatype recvbuf recvcount recvtype root comm) Collective(Scatter);
    Iscatterv +c (buffer counts _ datatype recvbuf recvcount recvtype root comm request) Collective(Scatter);
    Scatterv_init +c +x (buffer counts _ datatype recvbuf recvcount recvtype root comm _ persistent) Collective(Scatter);
    Alltoall +c (buffer count datatype recvbuf recvcount recvtype comm) Collective(AllToAll);
    Ialltoall +c (buffer count datatype recvbuf recvcount recvtype comm request) Collective(AllToAll);
    Alltoall_init +c +x (buffer count datatype recvbuf recvcount recvtype comm _ persistent) Collective(AllToAll);
    Alltoallv +c (buffer counts _ datatype recvbuf recvcounts _ recvtype comm) Collective(AllToAll);
    Ialltoallv +c (buffer counts _ datatype recvbuf recvcounts _ recvtype comm request) Collective(AllToAll);
    Alltoallv_init +c +x (buffer counts _ datatype recvbuf recvcounts _ recvtype comm _ persistent) Collective(AllToAll);
    Alltoallw +c (buffer counts _ datatypes recvbuf recvcounts _ recvtypes comm) Collective(AllToAll);
    Ialltoallw +c (buffer counts _ datatypes recvbuf recvcounts _ recvtypes comm request) Collective(AllToAll);
    Alltoallw_init +c +x (buffer counts _ datatypes recvbuf recvcounts _ recvtypes comm _ persistent) Collective(AllToAll);
    Neighbor_allgather +c (_ count datatype _ _ _ comm) Collective(GatherToNeighbors);
    Ineighbor_allgather +c (_ count datatype _ _ _ comm request) Collective(GatherToNeighbors);
    Neighbor_allgather_init +c +x (_ count datatype _ _ _ comm _ persistent) Collective(GatherToNeighbors);
    Neighbor_allgatherv +c (_ count datatype _ _ _ _ comm) Collective(GatherToNeighbors);
    Ineighbor_allgatherv +c (_ count datatype _ _ _ _ comm request) Collective(GatherToNeighbors);
    Neighbor_allgatherv_init +c +x (_ count datatype _ _ _ _ comm _ persistent) Collective(GatherToNeighbors);
    Neighbor_alltoall +c (_ count datatype _ _ _ comm) Collective(AllToNeighbors);
    Ineighbor_alltoall +c (_ count datatype _ _ _ comm request) Collective(AllToNeighbors);
    Neighbor_alltoall_init +c +x (_ count datatype _ _ _ comm _ persistent) Collective(AllToNeighbors);
    Neighbor_alltoallv +c (_ counts _ datatype _ _ _ _ comm) Collective(AllToNeighbors);
    Ineighbor_alltoallv +c (_ counts _ datatype _ _ _ _ comm request) Collective(AllToNeighbors);
    Neighbor_alltoallv_init +c +x (_ counts _ datatype _ _ _ _ comm _ persistent) Collective(AllToNeighbors);
    Neighbor_alltoallw +c (_ counts _ datatypes _ _ _ _ comm) Collective(AllToNeighbors);
    Ineighbor_alltoallw +c (_ counts _ datatypes _ _ _ _ comm request) Collective(AllToNeighbors);
    Neighbor_alltoallw_init +c +x (_ counts _ datatypes _ _ _ _ comm _ persistent) Collective(AllToNeighbors);

    // Communicators.
    Comm_rank (_ _) Query;
    Comm_size (_ _) Query;
    Comm_dup (comm made) Duplicate;
    Comm_dup_with_info (comm _ made) Duplicate;
    Comm_idup (comm made request) Duplicate;
    Comm_idup_with_info (comm _ made request) Duplicate;
    Comm_create (comm _ made) Subdivide;
    Comm_split (comm _ _ made) Subdivide;
    Comm_split_type (comm _ _ _ made) Subdivide;
    Cart_create (comm _ _ _ _ made) Subdivide;
    Cart_sub (comm _ made) Subdivide;
    Graph_create (comm _ _ _ _ made) Subdivide;
    Dist_graph_create (comm _ _ _ _ _ _ _ made) Subdivide;
    Dist_graph_create_adjacent (comm _ _ _ _ _ _ _ _ made) Subdivide;
    Intercomm_merge (comm _ made) Subdivide;
    Comm_create_group (comm _ tag made) Assemble;
    Comm_create_from_group (_ stringtag _ _ made) Assemble;
    Intercomm_create (_ _ _ _ _ made) Assemble;
    Intercomm_create_from_groups (_ _ _ _ stringtag _ _ made) Assemble;
    Comm_accept (_ _ _ _ made) Assemble;
    Comm_connect (_ _ _ _ made) Assemble;
    Comm_join (_ made) Assemble;
    Comm_spawn (_ _ _ _ _ comm _ _) Collective(NoData);
    Comm_spawn_multiple (_ _ _ _ _ _ comm _ _) Collective(NoData);
    Comm_set_info (comm _) Collective(NoData);
    Comm_free (freed) Free;
    Comm_disconnect (freed) Close;
    Open_port (_ _) Plain;
    Close_port (_) Plain;
    Publish_name (_ _ _) Plain;
    Unpublish_name (_ _ _) Plain;
    Lookup_name (_ _ _) Plain;

    // One-sided communication.
    Win_create +c (_ _ _ _ comm made) Duplicate;
    Win_allocate +c (_ _ _ comm _ made) Duplicate;
    Win_allocate_shared +c (_ _ _ comm _ made) Duplicate;
    Win_create_dynamic (_ comm made) Duplicate;
    Win_free (freed) Close;
    Win_set_info (window _) Collective(NoData);
    Win_fence (_ window) Collective(NoData);
    Put +c (_ count datatype dest _ _ _ window) Access;
    Rput +c (_ count datatype dest _ _ _ window request) Access;
    Get +c (_ count datatype dest _ _ _ window) Access;
    Rget +c (_ count datatype dest _ _ _ window request) Access;
    Accumulate +c (_ count datatype dest _ _ _ _ window) Access;
    Raccumulate +c (_ count datatype dest _ _ _ _ window request) Access;
    Get_accumulate +c (_ _ _ _ count datatype dest _ _ _ _ window) Access;
    Rget_accumulate +c (_ _ _ _ count datatype dest _ _ _ _ window request) Access;
    Fetch_and_op (_ _ datatype dest _ _ window) Access;
    Compare_and_swap (_ _ _ datatype dest _ window) Access;
    Win_post (_ _ _) Plain;
    Win_start (_ _ window) Blocks;
    Win_complete (window) Blocks;
    Win_wait (window) Blocks;
    Win_test (_ flag) Poll;
    Win_lock (_ dest _ window) Blocks;
    Win_unlock (dest window) Blocks;
    Win_flush (dest window) Blocks;
    Win_flush_local (dest window) Blocks;
    Win_lock_all (_ window) Blocks;
    Win_unlock_all (window) Blocks;
    Win_flush_all (window) Blocks;
    Win_flush_local_all (window) Blocks;
    Win_sync (_) Poll;

    // Files.
    File_open (comm _ _ _ opened) Duplicate;
    File_close (closed) Close;
    File_delete (_ _) Plain;
    File_get_size (_ _) Plain;
    File_get_position_shared (_ _) Plain;
    File_set_size (file _) Collective(NoData);
    File_preallocate (file _) Collective(NoData);
    File_set_info (file _) Collective(NoData);
    File_set_atomicity (file _) Collective(NoData);
    File_set_view (file _ _ _ _ _) Collective(NoData);
    File_seek_shared (file _ _) Collective(NoData);
    File_sync (file) Collective(NoData);
    File_read +c (file _ count datatype status) FileAccess;
    File_iread +c (file _ count datatype request) FileAccess;
    File_read_at +c (file _ _ count datatype status) FileAccess;
    File_iread_at +c (file _ _ count datatype request) FileAccess;
    File_read_shared +c (file _ count datatype status) FileAccess;
    File_iread_shared +c (file _ count datatype request) FileAccess;
    File_read_all +c (file _ count datatype status) CollectiveFileAccess;
    File_iread_all +c (file _ count datatype request) CollectiveFileAccess;
    File_read_all_begin +c (file _ count datatype) CollectiveFileAccess;
    File_read_all_end (file _ _) Blocks;
    File_read_at_all +c (file _ _ count datatype status) CollectiveFileAccess;
    File_iread_at_all +c (file _ _ count datatype request) CollectiveFileAccess;
    File_read_at_all_begin +c (file _ _ count datatype) CollectiveFileAccess;
    File_read_at_all_end (file _ _) Blocks;
    File_read_ordered +c (file _ count datatype status) CollectiveFileAccess;
    File_read_ordered_begin +c (file _ count datatype) CollectiveFileAccess;
    File_read_ordered_end (file _ _) Blocks;
    File_write +c (file _ count datatype status) FileAccess;
    File_iwrite +c (file _ count datatype request) FileAccess;
    File_write_at +c (file _ _ count datatype status) FileAccess;
    File_iwrite_at +c (file _ _ count datatype request) FileAccess;
    File_write_shared +c (file _ count datatype status) FileAccess;
    File_iwrite_shared +c (file _ count datatype request) FileAccess;
    File_write_all +c (file _ count datatype status) CollectiveFileAccess;
    File_iwrite_all +c (file _ count datatype request) CollectiveFileAccess;
    File_write_all_begin +c (file _ count datatype) CollectiveFileAccess;
    File_write_all_end (file _ _) Blocks;
    File_write_at_all +c (file _ _ count datatype status) CollectiveFileAccess;
    File_iwrite_at_all +c (file _ _ count datatype request) CollectiveFileAccess;
    File_write_at_all_begin +c (file _ _ count datatype) CollectiveFileAccess;
    File_write_at_all_end (file _ _) Blocks;
    File_write_ordered +c (file _ count datatype status) CollectiveFileAccess;
    File_write_ordered_begin +c (file _ count datatype) CollectiveFileAccess;
    File_write_ordered_end (file _ _) Blocks;
}
