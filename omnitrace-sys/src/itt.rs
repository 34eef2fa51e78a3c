//! Intel's ITT. It has no library to call: each program holds a *static part* with a table of functions, loads the
//! *collector* that `INTEL_LIBITTNOTIFY64` names, and lets that fill the table.

use std::ffi::{c_char, c_int, c_long, c_ulong, c_void};

use crate::loader::{Library, Loaded, Toolkit};

pub const VARIABLE: &str = "INTEL_LIBITTNOTIFY64";
pub const MAGIC: [u8; 8] = [0xed, 0xab, 0xab, 0xec, 0x0d, 0xee, 0xda, 0x30];

layout! {
    const __itt_group_control: c_int = 1 << 1;
    const __itt_group_mark: c_int = 1 << 3;
    const __itt_group_structure: c_int = 1 << 12;
    const __itt_group_all: c_int = -1;
    const __itt_collection_init_successful: c_int = 4;

    struct __itt_id, 24 bytes { d1: u64, d2: u64, d3: u64, }
    struct __itt_domain, 48 bytes { flags: c_int, nameA: *const c_char, _rest: [usize; 4], }
    struct __itt_string_handle, 40 bytes { strA: *const c_char, _rest: [usize; 4], }
    struct __itt_api_info, 40 bytes {
        name: *const c_char, func_ptr: *mut usize, init_func: usize, null_func: usize, group: c_int,
    }
    struct __itt_global {
        magic: [u8; 8], version_major: c_ulong, version_minor: c_ulong, version_build: c_ulong,
        api_initialized: c_long, mutex_initialized: c_long, atomic_counter: c_long, mutex: libc::pthread_mutex_t,
        lib: *mut c_void, _error_handler_and_paths: [usize; 2], api_list_ptr: *mut __itt_api_info, _lists: [usize; 4],
        state: c_int, _later_lists: [usize; 16],
    }
}

pub type ApiInit = unsafe extern "C" fn(*mut __itt_global, c_int);

/// The collector that a tool has named, unless ours names another.
pub fn collector() -> Result<Loaded, String> {
    let toolkit = Toolkit { variable: "", usual_root: "", folders: &[], runtime: None };
    let [ours, theirs] =
        ["OMNITRACE_ITT_LIBRARY", VARIABLE].map(|variable| Library { variable, sonames: &[], toolkit });
    match [ours, theirs].into_iter().find(|it| it.chosen().is_some()) {
        Some(library) => library.load(),
        None => Err(format!("{VARIABLE} names no collector; VTune sets it for the programs that it starts")),
    }
}
