//! Reaches an ITT collector, as the static part in any program that uses ITT does.

use std::ffi::{CStr, CString, c_char, c_int};
use std::mem::{self, transmute};
use std::os::unix::ffi::OsStrExt;
use std::ptr;
use std::sync::OnceLock;

use omnitrace_sys::itt::{self, __itt_api_info, __itt_domain, __itt_global, __itt_id, ApiInit};
use omnitrace_sys::loader::Loaded;

/// Declares the table of functions. A collector fills in those that it has.
macro_rules! functions {
    ($($group:ident fn $name:ident($($argument:ty),*) $(-> $result:ty)?;)+) => {
        #[repr(C)]
        pub struct Functions { $(pub $name: Option<unsafe extern "C" fn($($argument),*) $(-> $result)?>,)+ }

        const NAMES: [(&str, c_int); size_of::<Functions>() / size_of::<usize>()] =
            [$((concat!("__itt_", stringify!($name), "\0"), itt::$group)),+];
    };
}

functions! {
    __itt_group_structure fn domain_create(*const c_char) -> *const __itt_domain;
    __itt_group_structure fn string_handle_create(*const c_char) -> usize;
    __itt_group_structure fn task_begin(*const __itt_domain, __itt_id, __itt_id, usize);
    __itt_group_structure fn task_end(*const __itt_domain);
    __itt_group_structure fn frame_begin_v3(*const __itt_domain, *const __itt_id);
    __itt_group_structure fn frame_end_v3(*const __itt_domain, *const __itt_id);
    __itt_group_mark fn event_create(*const c_char, c_int) -> c_int;
    __itt_group_mark fn event_start(c_int) -> c_int;
    __itt_group_mark fn event_end(c_int) -> c_int;
    __itt_group_control fn pause();
    __itt_group_control fn resume();
}

static FUNCTIONS: OnceLock<&'static [usize; NAMES.len()]> = OnceLock::new();

/// The table as it is now. A collector may change it at any time, as when it detaches.
#[inline(always)]
pub fn functions() -> &'static Functions {
    const NONE: &[usize; NAMES.len()] = &[0; _];
    // SAFETY: each word is 0, or the address of the function that has its name.
    unsafe { transmute::<&[usize; NAMES.len()], &Functions>(FUNCTIONS.get().unwrap_or(&NONE)) }
}

pub fn load() -> Result<Loaded, String> {
    let collector = itt::collector()?;
    // SAFETY: it is never called.
    let is_ours = unsafe { collector.function::<fn()>("omnitrace_user_push_region") }.is_ok();
    if is_ours { Err("the collector is omnitrace itself".into()) } else { Ok(collector) }
}

/// Has the collector fill the table, once. It keeps pointers into all that it is given, so nothing is freed.
pub fn connect() -> Result<&'static Functions, String> {
    if FUNCTIONS.get().is_some() {
        return Ok(functions());
    }
    let (collector, table) = (load()?, Box::into_raw(Box::new([0usize; NAMES.len()])));
    let path = CString::new(collector.name.as_os_str().as_bytes()).unwrap_or_default();
    // SAFETY: the structures are laid out as ITT's, and all zeros are an empty one. The library is loaded.
    unsafe {
        let row = |(at, &(name, group)): (usize, &(&str, c_int))| {
            let func_ptr = table.cast::<usize>().add(at);
            __itt_api_info { name: name.as_ptr().cast(), func_ptr, init_func: 0, null_func: 0, group }
        };
        let rows = Vec::from_iter(NAMES.iter().enumerate().map(row).chain([mem::zeroed()])).leak();
        let lib = libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_NOLOAD);
        match collector.function::<ApiInit>("__itt_api_init") {
            Ok(init) => {
                let global = Box::into_raw(Box::new(__itt_global {
                    magic: itt::MAGIC,
                    version_major: 3,
                    version_build: 20250807,
                    mutex_initialized: 1,
                    lib,
                    api_list_ptr: rows.as_mut_ptr(),
                    state: itt::__itt_collection_init_successful,
                    ..mem::zeroed()
                }));
                let mut recursive = mem::zeroed();
                libc::pthread_mutexattr_init(&mut recursive);
                libc::pthread_mutexattr_settype(&mut recursive, libc::PTHREAD_MUTEX_RECURSIVE);
                libc::pthread_mutex_init(&raw mut (*global).mutex, &recursive);
                init(global, itt::__itt_group_all);
                (*global).api_initialized = 1;
            }
            // An older collector only exports its functions.
            Err(_) => {
                rows[..NAMES.len()].iter().for_each(|it| *it.func_ptr = libc::dlsym(lib, it.name).addr())
            }
        }
        FUNCTIONS.set(&*table).ok();
    }
    Ok(functions())
}

/// A domain's address, or 0.
pub fn domain(name: &CStr) -> usize {
    // SAFETY: the name is a C string, which the collector copies.
    functions()
        .domain_create
        .map_or(ptr::null(), |create| unsafe { create(name.as_ptr()) })
        .expose_provenance()
}

/// The domain at such an address, unless the tool has turned it off.
#[inline(always)]
pub fn if_on(domain: usize) -> Option<*const __itt_domain> {
    let domain = ptr::with_exposed_provenance::<__itt_domain>(domain);
    // SAFETY: it is NULL or the collector's, which changes the flags from any thread.
    (!domain.is_null() && unsafe { (&raw const (*domain).flags).read_volatile() } != 0).then_some(domain)
}
