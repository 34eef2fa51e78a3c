//! NVTX's extensions for payloads and counters. Each has a table of its own, which the tool fills at its first use.

use std::ffi::{c_char, c_void};

/// The version that NCCL is built with. Its structures and slots are the same, though older builds have only two slots.
pub const OLDER_PAYLOAD_COMPATID: u16 = 0x0103;

layout! {
    const NVTX_EXT_PAYLOAD_MODULEID: u16 = 2;
    const NVTX_EXT_PAYLOAD_COMPATID: u16 = 0x0104;
    const NVTX_EXT_COUNTERS_MODULEID: u16 = 4;
    const NVTX_EXT_COUNTERS_COMPATID: u16 = 0x0102;
    const NVTX3EXT_CBID_nvtxPayloadSchemaRegister: usize = 0;
    const NVTX3EXT_CBID_nvtxPayloadEnumRegister: usize = 1;
    const NVTX3EXT_CBID_nvtxMarkPayload: usize = 2;
    const NVTX3EXT_CBID_nvtxRangePushPayload: usize = 3;
    const NVTX3EXT_CBID_nvtxRangePopPayload: usize = 4;
    const NVTX3EXT_CBID_nvtxRangeStartPayload: usize = 5;
    const NVTX3EXT_CBID_nvtxRangeEndPayload: usize = 6;
    const NVTX3EXT_CBID_nvtxScopeRegister: usize = 12;
    const NVTX3EXT_CBID_nvtxEventSubmit: usize = 16;
    const NVTX3EXT_CBID_nvtxEventBatchSubmit: usize = 17;
    const NVTX3EXT_CBID_nvtxCounterRegister: usize = 0;
    const NVTX3EXT_CBID_nvtxCounterSampleInt64: usize = 1;
    const NVTX3EXT_CBID_nvtxCounterSampleFloat64: usize = 2;
    const NVTX3EXT_CBID_nvtxCounterSample: usize = 3;
    const NVTX3EXT_CBID_nvtxCounterSampleNoValue: usize = 4;
    const NVTX3EXT_CBID_nvtxCounterBatchSubmit: usize = 5;
    const NVTX_PAYLOAD_SCHEMA_TYPE_UNION: u64 = 3;
    const NVTX_PAYLOAD_SCHEMA_ID_DYNAMIC_START: u64 = 1 << 32;
    const NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES: u64 = 1 << 5;
    const NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_STATIC_SIZE: u64 = 1 << 6;
    const NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ALIGNMENT: u64 = 1 << 7;
    const NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID: u64 = 1 << 8;
    const NVTX_PAYLOAD_ENUM_ATTR_FIELD_SCHEMA_ID: u64 = 1 << 5;
    const NVTX_PAYLOAD_ENTRY_FLAG_POINTER: u64 = 1 << 1;
    const NVTX_PAYLOAD_ENTRY_FLAG_OFFSET_FROM_BASE: u64 = 1 << 2;
    const NVTX_PAYLOAD_ENTRY_FLAG_OFFSET_FROM_HERE: u64 = 1 << 3;
    const NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_FIXED_SIZE: u64 = 1 << 4;
    const NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_ZERO_TERMINATED: u64 = 2 << 4;
    const NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_LENGTH_INDEX: u64 = 3 << 4;
    const NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_LENGTH_PAYLOAD_INDEX: u64 = 4 << 4;
    const NVTX_PAYLOAD_ENTRY_FLAG_IS_ARRAY: u64 = 7 << 4;
    const NVTX_PAYLOAD_ENTRY_FLAG_DEEP_COPY: u64 = 1 << 8;
    const NVTX_PAYLOAD_ENTRY_FLAG_HIDE: u64 = 1 << 9;
    const NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE: u64 = 1 << 10;
    const NVTX_PAYLOAD_ENTRY_TYPE_CHAR: u64 = 1;
    const NVTX_PAYLOAD_ENTRY_TYPE_UCHAR: u64 = 2;
    const NVTX_PAYLOAD_ENTRY_TYPE_SHORT: u64 = 3;
    const NVTX_PAYLOAD_ENTRY_TYPE_USHORT: u64 = 4;
    const NVTX_PAYLOAD_ENTRY_TYPE_INT: u64 = 5;
    const NVTX_PAYLOAD_ENTRY_TYPE_UINT: u64 = 6;
    const NVTX_PAYLOAD_ENTRY_TYPE_LONG: u64 = 7;
    const NVTX_PAYLOAD_ENTRY_TYPE_ULONG: u64 = 8;
    const NVTX_PAYLOAD_ENTRY_TYPE_LONGLONG: u64 = 9;
    const NVTX_PAYLOAD_ENTRY_TYPE_ULONGLONG: u64 = 10;
    const NVTX_PAYLOAD_ENTRY_TYPE_INT8: u64 = 11;
    const NVTX_PAYLOAD_ENTRY_TYPE_UINT8: u64 = 12;
    const NVTX_PAYLOAD_ENTRY_TYPE_INT16: u64 = 13;
    const NVTX_PAYLOAD_ENTRY_TYPE_UINT16: u64 = 14;
    const NVTX_PAYLOAD_ENTRY_TYPE_INT32: u64 = 15;
    const NVTX_PAYLOAD_ENTRY_TYPE_UINT32: u64 = 16;
    const NVTX_PAYLOAD_ENTRY_TYPE_INT64: u64 = 17;
    const NVTX_PAYLOAD_ENTRY_TYPE_UINT64: u64 = 18;
    const NVTX_PAYLOAD_ENTRY_TYPE_FLOAT: u64 = 19;
    const NVTX_PAYLOAD_ENTRY_TYPE_DOUBLE: u64 = 20;
    const NVTX_PAYLOAD_ENTRY_TYPE_LONGDOUBLE: u64 = 21;
    const NVTX_PAYLOAD_ENTRY_TYPE_SIZE: u64 = 22;
    const NVTX_PAYLOAD_ENTRY_TYPE_ADDRESS: u64 = 23;
    const NVTX_PAYLOAD_ENTRY_TYPE_WCHAR: u64 = 24;
    const NVTX_PAYLOAD_ENTRY_TYPE_CHAR8: u64 = 25;
    const NVTX_PAYLOAD_ENTRY_TYPE_CHAR16: u64 = 26;
    const NVTX_PAYLOAD_ENTRY_TYPE_CHAR32: u64 = 27;
    const NVTX_PAYLOAD_ENTRY_TYPE_BYTE: u64 = 32;
    const NVTX_PAYLOAD_ENTRY_TYPE_INT128: u64 = 33;
    const NVTX_PAYLOAD_ENTRY_TYPE_UINT128: u64 = 34;
    const NVTX_PAYLOAD_ENTRY_TYPE_FLOAT16: u64 = 42;
    const NVTX_PAYLOAD_ENTRY_TYPE_FLOAT32: u64 = 43;
    const NVTX_PAYLOAD_ENTRY_TYPE_FLOAT64: u64 = 44;
    const NVTX_PAYLOAD_ENTRY_TYPE_FLOAT128: u64 = 45;
    const NVTX_PAYLOAD_ENTRY_TYPE_BF16: u64 = 50;
    const NVTX_PAYLOAD_ENTRY_TYPE_TF32: u64 = 52;
    const NVTX_PAYLOAD_ENTRY_TYPE_RANGE_ID: u64 = 67;
    const NVTX_PAYLOAD_ENTRY_TYPE_CATEGORY: u64 = 68;
    const NVTX_PAYLOAD_ENTRY_TYPE_COLOR_ARGB: u64 = 69;
    const NVTX_PAYLOAD_ENTRY_TYPE_SCOPE_ID: u64 = 70;
    const NVTX_PAYLOAD_ENTRY_TYPE_PID_UINT32: u64 = 71;
    const NVTX_PAYLOAD_ENTRY_TYPE_PID_UINT64: u64 = 72;
    const NVTX_PAYLOAD_ENTRY_TYPE_TID_UINT32: u64 = 73;
    const NVTX_PAYLOAD_ENTRY_TYPE_TID_UINT64: u64 = 74;
    const NVTX_PAYLOAD_ENTRY_TYPE_CSTRING: u64 = 75;
    const NVTX_PAYLOAD_ENTRY_TYPE_CSTRING_UTF8: u64 = 76;
    const NVTX_PAYLOAD_ENTRY_TYPE_CSTRING_UTF16: u64 = 77;
    const NVTX_PAYLOAD_ENTRY_TYPE_CSTRING_UTF32: u64 = 78;
    const NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE: u64 = 80;
    const NVTX_TYPE_PAYLOAD_SCHEMA_REFERENCED: u64 = 1022;
    const NVTX_SCOPE_ID_DYNAMIC_START: u64 = 1 << 32;
    const NVTX_COUNTER_ID_DYNAMIC_START: u64 = 1 << 32;
    const NVTX_COUNTER_SAMPLE_ZERO: u8 = 0;

    struct nvtxExtModuleInfo_t {
        _version_and_size: [u16; 2],
        moduleId: u16,
        compatId: u16,
        segmentsCount: usize,
        segments: *const nvtxExtModuleSegment_t,
    }

    struct nvtxExtModuleSegment_t, 24 bytes {
        segmentId: usize,
        slotCount: usize,
        functionSlots: *mut usize,
    }

    struct nvtxPayloadData_t, 24 bytes {
        schemaId: u64,
        size: usize,
        payload: *const c_void,
    }

    struct nvtxPayloadSchemaEntry_t, 64 bytes {
        flags: u64,
        kind as "type": u64,
        name: *const c_char,
        description: *const c_char,
        arrayOrUnionDetail: u64,
        offset: u64,
        _rest: [usize; 2],
    }

    struct nvtxPayloadSchemaAttr_t {
        fieldMask: u64,
        name: *const c_char,
        kind as "type": u64,
        flags: u64,
        entries: *const nvtxPayloadSchemaEntry_t,
        numEntries: usize,
        payloadStaticSize: usize,
        packAlign: usize,
        schemaId: u64,
    }

    struct nvtxPayloadEnum_t, 24 bytes {
        name: *const c_char,
        value: u64,
        isFlag: i8,
    }

    struct nvtxPayloadEnumAttr_t {
        fieldMask: u64,
        name: *const c_char,
        entries: *const nvtxPayloadEnum_t,
        numEntries: usize,
        sizeOfEnum: usize,
        schemaId: u64,
    }

    struct nvtxCounterAttr_t {
        structSize: usize,
        schemaId: u64,
        name: *const c_char,
        description: *const c_char,
        scopeId: u64,
        _semantics: usize,
        counterId: u64,
    }

    struct nvtxScopeAttr_t {
        structSize: usize,
        path: *const c_char,
        parentScope: u64,
        scopeId: u64,
    }
}
