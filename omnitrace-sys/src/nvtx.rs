//! NVTX's injection interface. A program hands a tool tables of function pointers, and the tool fills them.

use std::ffi::c_void;

use crate::loader::{CUDA, Library};

pub type GetExportTable = unsafe extern "C" fn(id: u32) -> *const NvtxExportTableCallbacks;
/// Each entry points to the place of a function's address.
pub type FunctionTable = *const *mut usize;

// The tool that NVTX programs would load. It has no name of its own to search for.
library! {
    Library { variable: "NVTX_INJECTION64_PATH", sonames: &[], toolkit: CUDA };
    fn InitializeInjectionNvtx2(GetExportTable) -> i32;
}

layout! {
    const NVTX_ETID_CALLBACKS: u32 = 1;
    const NVTX_CB_MODULE_CORE: u32 = 1;
    const NVTX_CB_MODULE_CORE2: u32 = 5;
    const NVTX_CBID_CORE_MarkEx: usize = 1;
    const NVTX_CBID_CORE_MarkA: usize = 2;
    const NVTX_CBID_CORE_MarkW: usize = 3;
    const NVTX_CBID_CORE_RangeStartEx: usize = 4;
    const NVTX_CBID_CORE_RangeStartA: usize = 5;
    const NVTX_CBID_CORE_RangeStartW: usize = 6;
    const NVTX_CBID_CORE_RangeEnd: usize = 7;
    const NVTX_CBID_CORE_RangePushEx: usize = 8;
    const NVTX_CBID_CORE_RangePushA: usize = 9;
    const NVTX_CBID_CORE_RangePushW: usize = 10;
    const NVTX_CBID_CORE_RangePop: usize = 11;
    const NVTX_CBID_CORE2_DomainMarkEx: usize = 1;
    const NVTX_CBID_CORE2_DomainRangeStartEx: usize = 2;
    const NVTX_CBID_CORE2_DomainRangeEnd: usize = 3;
    const NVTX_CBID_CORE2_DomainRangePushEx: usize = 4;
    const NVTX_CBID_CORE2_DomainRangePop: usize = 5;
    const NVTX_CBID_CORE2_DomainRegisterStringA: usize = 10;
    const NVTX_CBID_CORE2_DomainRegisterStringW: usize = 11;
    const NVTX_CBID_CORE2_DomainCreateA: usize = 12;
    const NVTX_CBID_CORE2_DomainCreateW: usize = 13;
    const NVTX_CBID_CORE_NameCategoryA: usize = 12;
    const NVTX_CBID_CORE_NameCategoryW: usize = 13;
    const NVTX_CBID_CORE_NameOsThreadA: usize = 14;
    const NVTX_CBID_CORE_NameOsThreadW: usize = 15;
    const NVTX_CBID_CORE2_DomainNameCategoryA: usize = 8;
    const NVTX_CBID_CORE2_DomainNameCategoryW: usize = 9;
    const NVTX_PAYLOAD_TYPE_UNSIGNED_INT64: i32 = 1;
    const NVTX_PAYLOAD_TYPE_INT64: i32 = 2;
    const NVTX_PAYLOAD_TYPE_DOUBLE: i32 = 3;
    const NVTX_PAYLOAD_TYPE_UNSIGNED_INT32: i32 = 4;
    const NVTX_PAYLOAD_TYPE_INT32: i32 = 5;
    const NVTX_PAYLOAD_TYPE_FLOAT: i32 = 6;
    const NVTX_PAYLOAD_TYPE_EXT: i32 = 0xDFBD_0009_u32 as i32;
    const NVTX_MESSAGE_TYPE_ASCII: i32 = 1;
    const NVTX_MESSAGE_TYPE_UNICODE: i32 = 2;
    const NVTX_MESSAGE_TYPE_REGISTERED: i32 = 3;

    struct NvtxExportTableCallbacks, 16 bytes {
        struct_size: usize,
        GetModuleFunctionTable: unsafe extern "C" fn(u32, *mut FunctionTable, *mut u32) -> i32,
    }

    struct nvtxEventAttributes_t, 48 bytes {
        _version_and_size: u32,
        category: u32,
        _color: [u32; 2],
        payloadType: i32,
        payload_count as "reserved0": i32,
        payload: u64,
        messageType: i32,
        message: *const c_void,
    }
}
