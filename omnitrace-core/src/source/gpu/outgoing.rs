//! Sends our regions to other tools, as ROCTx and NVTX ranges.
//!
//! The calls are muted, so that our own tracers do not record them a second time.

use std::ffi::{CString, c_char};
use std::mem::transmute;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use omnitrace_sys::nvtx::{self, FunctionTable, NvtxExportTableCallbacks};
use omnitrace_sys::roctx;

use crate::link;

type Push = unsafe extern "C" fn(*const c_char) -> i32;
type Pop = unsafe extern "C" fn() -> i32;
/// A vendor's functions that push and pop a range.
pub type Ranges = (Push, Pop);

pub fn roctx() -> Result<Ranges, String> {
    roctx::api().map(|api| (api.roctxRangePushA, api.roctxRangePop))
}

/// NVTX has no library to call. As any NVTX program does, this loads the tool and lets it fill a table.
pub fn nvtx() -> Result<Ranges, String> {
    const ENTRIES: usize = 16;
    static FUNCTIONS: [AtomicUsize; ENTRIES] = [const { AtomicUsize::new(0) }; _];
    static PLACES: OnceLock<[usize; ENTRIES + 1]> = OnceLock::new();
    static CALLBACKS: NvtxExportTableCallbacks = NvtxExportTableCallbacks {
        struct_size: size_of::<NvtxExportTableCallbacks>(),
        GetModuleFunctionTable: module,
    };
    static RANGES: OnceLock<Result<Ranges, String>> = OnceLock::new();

    unsafe extern "C" fn module(module: u32, table: *mut FunctionTable, size: *mut u32) -> i32 {
        let place = |at| {
            FUNCTIONS.get(at).filter(|_| at > 0).map_or(0, |it: &AtomicUsize| it.as_ptr().expose_provenance())
        };
        let places = PLACES.get_or_init(|| std::array::from_fn(place));
        if module == nvtx::NVTX_CB_MODULE_CORE {
            // SAFETY: the tool passes NULL or places to fill.
            unsafe {
                table.as_mut().into_iter().for_each(|table| *table = places.as_ptr().cast());
                size.as_mut().into_iter().for_each(|size| *size = ENTRIES as u32);
            }
        }
        (module == nvtx::NVTX_CB_MODULE_CORE).into()
    }

    extern "C" fn export_table(id: u32) -> *const NvtxExportTableCallbacks {
        if id == nvtx::NVTX_ETID_CALLBACKS { &CALLBACKS } else { std::ptr::null() }
    }

    let attach = || {
        // SAFETY: the tables are laid out as NVTX's, and the tool fills them with functions of these types.
        unsafe {
            (nvtx::api()?.InitializeInjectionNvtx2)(export_table);
            match [nvtx::NVTX_CBID_CORE_RangePushA, nvtx::NVTX_CBID_CORE_RangePop]
                .map(|id| FUNCTIONS[id].load(Relaxed))
            {
                [push, pop] if push != 0 && pop != 0 => {
                    Ok((transmute::<usize, Push>(push), transmute::<usize, Pop>(pop)))
                }
                _ => Err("the NVTX tool takes no ranges".into()),
            }
        }
    };
    RANGES.get_or_init(attach).clone()
}

pub fn push(ranges: Result<Ranges, String>, name: &str) {
    if let (Ok((push, _)), Ok(name)) = (ranges, CString::new(name.replace('\0', " "))) {
        // SAFETY: the name is a C string.
        link::muted(&|| _ = unsafe { push(name.as_ptr()) });
    }
}

pub fn pop(ranges: Result<Ranges, String>) {
    if let Ok((_, pop)) = ranges {
        // SAFETY: the call takes no arguments.
        link::muted(&|| _ = unsafe { pop() });
    }
}
