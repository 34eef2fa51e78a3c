//! The writing half of libotf2, from version 3.0. Its older versions lack a function that is listed here, and so are
//! refused before one of those that have changed is called.

use std::ffi::{c_char, c_int, c_void};

use crate::loader::{Library, Toolkit};

/// An archive, one of its writers, or a list of attributes.
pub type Handle = *mut c_void;
/// 0 is success, and warnings are negative.
pub type Code = c_int;
/// The last argument is a `va_list`, which is passed as a pointer on both our architectures.
pub type OnError =
    extern "C" fn(*mut c_void, *const c_char, u64, *const c_char, Code, *const c_char, *mut c_void) -> Code;

#[repr(C)]
pub struct FlushCallbacks {
    pub before: extern "C" fn(*mut c_void, u8, u64, *mut c_void, bool) -> u8,
    pub after: Option<extern "C" fn(*mut c_void, u8, u64) -> u64>,
}

#[repr(C)]
pub struct MemoryCallbacks {
    pub allocate: unsafe extern "C" fn(*mut c_void, u8, u64, *mut *mut c_void, u64) -> *mut c_void,
    pub free_all: unsafe extern "C" fn(*mut c_void, u8, u64, *mut *mut c_void, bool),
}

const INSTALLATION: Toolkit =
    Toolkit { variable: "OTF2_ROOT", usual_root: "/opt/otf2", folders: &["lib", "lib64"], runtime: None };

// Enumerations are one byte wide, and references four, but for a location's. A union of values is passed as a `u64`.
library! {
    Library {
        variable: "OMNITRACE_OTF2_LIBRARY",
        sonames: &["libotf2.so.10", "libopen-trace-format2.so.10", "libotf2.so", "libopen-trace-format2.so"],
        toolkit: INSTALLATION,
    };
    fn OTF2_EvtWriter_NonBlockingCollectiveRequest(Handle, Handle, u64, u64) -> Code;
    fn OTF2_EvtWriter_NonBlockingCollectiveComplete(Handle, Handle, u64, u8, u32, u32, u64, u64, u64) -> Code;
    fn OTF2_Error_RegisterCallback(OnError, *mut c_void) -> Option<OnError>;
    fn OTF2_Error_GetDescription(Code) -> *const c_char;
    fn OTF2_Archive_Open(*const c_char, *const c_char, u8, u64, u64, u8, u8) -> Handle;
    fn OTF2_Archive_Close(Handle) -> Code;
    fn OTF2_Archive_SetFlushCallbacks(Handle, *const FlushCallbacks, *mut c_void) -> Code;
    fn OTF2_Archive_SetMemoryCallbacks(Handle, *const MemoryCallbacks, *mut c_void) -> Code;
    fn OTF2_Archive_SetSerialCollectiveCallbacks(Handle) -> Code;
    fn OTF2_Archive_SetCreator(Handle, *const c_char) -> Code;
    fn OTF2_Archive_SetDescription(Handle, *const c_char) -> Code;
    fn OTF2_Archive_SetBoolProperty(Handle, *const c_char, bool, bool) -> Code;
    fn OTF2_Archive_OpenEvtFiles(Handle) -> Code;
    fn OTF2_Archive_CloseEvtFiles(Handle) -> Code;
    fn OTF2_Archive_OpenDefFiles(Handle) -> Code;
    fn OTF2_Archive_CloseDefFiles(Handle) -> Code;
    fn OTF2_Archive_GetEvtWriter(Handle, u64) -> Handle;
    fn OTF2_Archive_CloseEvtWriter(Handle, Handle) -> Code;
    fn OTF2_Archive_GetDefWriter(Handle, u64) -> Handle;
    fn OTF2_Archive_CloseDefWriter(Handle, Handle) -> Code;
    fn OTF2_Archive_GetGlobalDefWriter(Handle) -> Handle;
    fn OTF2_Archive_GetMarkerWriter(Handle) -> Handle;
    fn OTF2_AttributeList_New() -> Handle;
    fn OTF2_AttributeList_Delete(Handle) -> Code;
    fn OTF2_AttributeList_AddAttribute(Handle, u32, u8, u64) -> Code;
    fn OTF2_EvtWriter_Enter(Handle, Handle, u64, u32) -> Code;
    fn OTF2_EvtWriter_Leave(Handle, Handle, u64, u32) -> Code;
    fn OTF2_EvtWriter_Metric(Handle, Handle, u64, u32, u8, *const u8, *const f64) -> Code;
    fn OTF2_EvtWriter_MpiSend(Handle, Handle, u64, u32, u32, u32, u64) -> Code;
    fn OTF2_EvtWriter_MpiIsend(Handle, Handle, u64, u32, u32, u32, u64, u64) -> Code;
    fn OTF2_EvtWriter_MpiIsendComplete(Handle, Handle, u64, u64) -> Code;
    fn OTF2_EvtWriter_MpiIrecvRequest(Handle, Handle, u64, u64) -> Code;
    fn OTF2_EvtWriter_MpiRecv(Handle, Handle, u64, u32, u32, u32, u64) -> Code;
    fn OTF2_EvtWriter_MpiIrecv(Handle, Handle, u64, u32, u32, u32, u64, u64) -> Code;
    fn OTF2_EvtWriter_MpiRequestCancelled(Handle, Handle, u64, u64) -> Code;
    fn OTF2_EvtWriter_MpiCollectiveBegin(Handle, Handle, u64) -> Code;
    fn OTF2_EvtWriter_MpiCollectiveEnd(Handle, Handle, u64, u8, u32, u32, u64, u64) -> Code;
    fn OTF2_MarkerWriter_WriteDefMarker(Handle, u32, *const c_char, *const c_char, u8) -> Code;
    fn OTF2_MarkerWriter_WriteMarker(Handle, u64, u64, u32, u8, u64, *const c_char) -> Code;
    fn OTF2_GlobalDefWriter_WriteClockProperties(Handle, u64, u64, u64, u64) -> Code;
    fn OTF2_GlobalDefWriter_WriteString(Handle, u32, *const c_char) -> Code;
    fn OTF2_GlobalDefWriter_WriteParadigm(Handle, u8, u32, u8) -> Code;
    fn OTF2_GlobalDefWriter_WriteAttribute(Handle, u32, u32, u32, u8) -> Code;
    fn OTF2_GlobalDefWriter_WriteSystemTreeNode(Handle, u32, u32, u32, u32) -> Code;
    fn OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(Handle, u32, u8) -> Code;
    fn OTF2_GlobalDefWriter_WriteLocationGroup(Handle, u32, u32, u8, u32, u32) -> Code;
    fn OTF2_GlobalDefWriter_WriteLocation(Handle, u64, u32, u8, u64, u32) -> Code;
    fn OTF2_GlobalDefWriter_WriteRegion(Handle, u32, u32, u32, u32, u8, u8, u32, u32, u32, u32) -> Code;
    fn OTF2_GlobalDefWriter_WriteGroup(Handle, u32, u32, u8, u8, u32, u32, *const u64) -> Code;
    fn OTF2_GlobalDefWriter_WriteComm(Handle, u32, u32, u32, u32, u32) -> Code;
    fn OTF2_GlobalDefWriter_WriteMetricMember(Handle, u32, u32, u32, u8, u8, u8, u8, i64, u32) -> Code;
    fn OTF2_GlobalDefWriter_WriteMetricClass(Handle, u32, u8, *const u32, u8, u8) -> Code;
    fn OTF2_GlobalDefWriter_WriteMetricInstance(Handle, u32, u32, u64, u8, u64) -> Code;
}
