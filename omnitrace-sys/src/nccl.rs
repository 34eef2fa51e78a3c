//! Version 4 of the interface through which NCCL and RCCL call a profiler. They take it from 2.27 on.

use std::ffi::{c_char, c_int, c_void};

pub type Init = unsafe extern "C" fn(
    context: *mut *mut c_void,
    events: *mut c_int,
    name: *const c_char,
    communicator: u64,
    hosts: c_int,
    ranks: c_int,
    rank: c_int,
    log: *const c_void,
) -> u32;
pub type Start =
    unsafe extern "C" fn(context: *mut c_void, handle: *mut *mut c_void, event: *const u8) -> u32;
pub type Record = extern "C" fn(handle: *mut c_void, state: u32, arguments: *const c_void) -> u32;
pub type End = unsafe extern "C" fn(*mut c_void) -> u32;

layout! {
    const ncclProfileColl: u8 = 2;
    const ncclProfileP2p: u8 = 4;

    struct Profiler = "ncclProfiler_v4_t", 48 bytes {
        name: &'static u8,
        init: Init,
        startEvent: Start,
        stopEvent: End,
        recordEventState: Record,
        finalize: End,
    }

    struct Collective = "ncclProfilerEventDescr_v4_t" {
        kind as "type": u8,
        parentObj: usize,
        rank: c_int,
        seqNumber as "coll.seqNumber": u64,
        func as "coll.func": *const c_char,
        _buffers: [usize; 2],
        count as "coll.count": u64,
        root as "coll.root": c_int,
        datatype as "coll.datatype": *const c_char,
        nChannels as "coll.nChannels": u8,
        algo as "coll.algo": *const c_char,
        proto as "coll.proto": *const c_char,
    }

    struct PointToPoint = "ncclProfilerEventDescr_v4_t" {
        _head: [usize; 3],
        func as "p2p.func": *const c_char,
        _buffer: usize,
        datatype as "p2p.datatype": *const c_char,
        count as "p2p.count": u64,
        peer as "p2p.peer": c_int,
    }
}
