//! NVIDIA's CUPTI, for CUDA 12 and 13. Its functions return 0 or a status.
//!
//! Each new version of a record keeps the fields of the one before.

use std::ffi::{c_char, c_void};

use crate::loader::{CUDA, Library};

pub type Subscriber = usize;
pub type Callback =
    unsafe extern "C" fn(argument: *mut c_void, domain: u32, id: u32, data: *const CUpti_CallbackData);
pub type Request = unsafe extern "C" fn(buffer: *mut *mut u8, size: *mut usize, most_records: *mut usize);
pub type Complete =
    unsafe extern "C" fn(context: usize, stream: u32, buffer: *mut u8, size: usize, valid: usize);

library! {
    Library { variable: "OMNITRACE_CUPTI_LIBRARY", sonames: &["libcupti.so.13", "libcupti.so.12", "libcupti.so"], toolkit: CUDA };
    fn cuptiGetVersion(*mut u32) -> u32;
    fn cuptiGetResultString(u32, *mut *const c_char) -> u32;
    fn cuptiSubscribe(*mut Subscriber, Callback, *mut c_void) -> u32;
    fn cuptiGetCallbackName(u32, u32, *mut *const c_char) -> u32;
    fn cuptiEnableCallback(u32, Subscriber, u32, u32) -> u32;
    fn cuptiActivityRegisterTimestampCallback(extern "C" fn() -> u64) -> u32;
    fn cuptiActivityRegisterCallbacks(Request, Complete) -> u32;
    fn cuptiGetDeviceId(usize, *mut u32) -> u32;
    fn cuptiGetStreamIdEx(usize, usize, u8, *mut u32) -> u32;
    fn cuptiActivitySetAttribute(u32, *mut usize, *mut u8) -> u32;
    fn cuptiActivityEnable(u32) -> u32;
    fn cuptiActivityFlushAll(u32) -> u32;
    fn cuptiActivityGetNextRecord(*mut u8, usize, *mut *const u32) -> u32;
    fn cuptiActivityGetNumDroppedRecords(usize, u32, *mut usize) -> u32;
}

layout! {
    const CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED: u32 = 39;
    const CUPTI_CB_DOMAIN_DRIVER_API: u32 = 1;
    const CUPTI_CB_DOMAIN_RUNTIME_API: u32 = 2;
    const CUPTI_API_ENTER: u32 = 0;
    const CUPTI_ACTIVITY_FLAG_FLUSH_FORCED: u32 = 1;
    const CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER: u32 = 5;
    const CUPTI_ACTIVITY_KIND_MEMCPY: u32 = 1;
    const CUPTI_ACTIVITY_KIND_MEMSET: u32 = 2;
    const CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: u32 = 10;
    const CUPTI_ACTIVITY_KIND_MEMCPY2: u32 = 22;
    const CUPTI_ACTIVITY_MEMCPY_KIND_HTOD: u8 = 1;
    const CUPTI_ACTIVITY_MEMCPY_KIND_DTOH: u8 = 2;
    const CUPTI_ACTIVITY_MEMCPY_KIND_HTOA: u8 = 3;
    const CUPTI_ACTIVITY_MEMCPY_KIND_ATOH: u8 = 4;
    const CUPTI_ACTIVITY_MEMCPY_KIND_HTOH: u8 = 9;
    const CUPTI_ACTIVITY_MEMCPY_KIND_PTOP: u8 = 10;
    const CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE: u8 = 1;
    const CU_MEM_LOCATION_TYPE_DEVICE: u32 = 1;

    struct CUpti_CallbackData {
        callbackSite: u32,
        functionName: *const c_char,
        functionParams: *const c_void,
        functionReturnValue: *const u32,
        symbolName: *const c_char,
        context: usize,
        contextUid: u32,
        correlationData: *mut u64,
        correlationId: u32,
    }

    struct Kernel = "CUpti_ActivityKernel9" {
        kind: u32,
        _cache: u16,
        registersPerThread: u16,
        _partitions: [u32; 2],
        start: u64,
        end: u64,
        completed: u64,
        deviceId: u32,
        contextId: u32,
        streamId: u32,
        gridX: i32,
        gridY: i32,
        gridZ: i32,
        blockX: i32,
        blockY: i32,
        blockZ: i32,
        staticSharedMemory: i32,
        dynamicSharedMemory: i32,
        _local_memory: [u32; 2],
        correlationId: u32,
        gridId: i64,
        name: *const c_char,
    }

    struct Memcpy = "CUpti_ActivityMemcpy6" {
        kind: u32,
        copyKind: u8,
        srcKind: u8,
        dstKind: u8,
        bytes: u64,
        start: u64,
        end: u64,
        deviceId: u32,
        contextId: u32,
        streamId: u32,
        correlationId: u32,
    }

    struct Memset = "CUpti_ActivityMemset4" {
        kind: u32,
        value: u32,
        bytes: u64,
        start: u64,
        end: u64,
        deviceId: u32,
        contextId: u32,
        streamId: u32,
        correlationId: u32,
    }

    struct PeerCopy = "CUpti_ActivityMemcpyPtoP4" {
        kind: u32,
        copyKind: u8,
        bytes: u64,
        start: u64,
        end: u64,
        deviceId: u32,
        contextId: u32,
        streamId: u32,
        _ends: [u32; 4],
        correlationId: u32,
    }

    struct cudaEventRecord_v3020_params {
        event: u64,
        stream: usize,
    }

    struct cudaStreamWaitEvent_v3020_params {
        stream: usize,
        event: u64,
    }

    struct cudaEventSynchronize_v3020_params {
        event: u64,
    }

    struct cudaStreamSynchronize_v3020_params {
        stream: usize,
    }

    struct cuMemAlloc_v2_params {
        dptr: *const u64,
        bytesize: u64,
    }

    struct cuMemAllocManaged_params {
        dptr: *const u64,
        bytesize: u64,
    }

    struct cuMemAllocAsync_params {
        dptr: *const u64,
        bytesize: u64,
    }

    struct cuMemAllocFromPoolAsync_params {
        dptr: *const u64,
        bytesize: u64,
    }

    struct cuMemAllocPitch_v2_params {
        dptr: *const u64,
        pPitch: *const u64,
        WidthInBytes: u64,
        Height: u64,
    }

    struct cuMemFree_v2_params {
        dptr: u64,
    }

    struct cuMemFreeAsync_params {
        dptr: u64,
    }

    struct cuMemCreate_params {
        handle: *const u64,
        size: u64,
        prop: *const CUmemAllocationProp,
    }

    struct cuMemRelease_params {
        handle: u64,
    }

    struct cuMemMap_params {
        ptr: u64,
        size: u64,
        offset: u64,
        handle: u64,
    }

    struct cuMemUnmap_params {
        ptr: u64,
        size: u64,
    }

    struct CUmemAllocationProp {
        _types: [u32; 2],
        place as "location.type": u32,
        device as "location.id": u32,
    }
}
