//! OpenMP's tool interface, OMPT. LLVM's, AMD's and Intel's runtimes have it, and GCC's does not.

use std::ffi::{c_char, c_int, c_uint};

use omnitrace_core::foreign::{self, ranges};

const BEGIN: c_int = 1;
const END: c_int = 2;
const INITIAL_TASK: c_int = 1;
static CATEGORY: [u8; 4] = *b"ompt";

type Lookup = unsafe extern "C" fn(*const c_char) -> Option<extern "C" fn(c_int, *const ()) -> c_int>;

/// `ompt_start_tool_result_t`.
#[repr(C)]
struct Tool {
    initialize: unsafe extern "C" fn(Lookup, c_int, usize) -> c_int,
    finalize: extern "C" fn(usize),
    data: u64,
}

/// Declines unless a recording runs, which leaves the place to another tool.
#[unsafe(no_mangle)]
extern "C" fn ompt_start_tool(_version: c_uint, _runtime: *const c_char) -> Option<Box<Tool>> {
    extern "C" fn finalize(_: usize) {}
    let wanted = foreign::is_active()
        && foreign::protect_host(|| foreign::with_file_io(foreign::settings).use_ompt) == Some(true);
    wanted.then(|| Box::new(Tool { initialize, finalize, data: 0 }))
}

unsafe extern "C" fn initialize(lookup: Lookup, _device: c_int, _data: usize) -> c_int {
    // SAFETY: the name is a C string, and that function has this type.
    let Some(set) = (unsafe { lookup(c"ompt_set_callback".as_ptr()) }) else { return 0 };
    // The numbers are those of `ompt_callbacks_t`.
    let callbacks = [
        (3, parallel_begin as *const ()),
        (4, parallel_end as _),
        (7, implicit_task as _),
        (20, work as _),
        (21, masked as _),
        (23, sync_region as _),
    ];
    callbacks.into_iter().for_each(|(event, callback)| _ = set(event, callback));
    1
}

/// An endpoint is a begin, an end, or both.
fn scope(endpoint: c_int, name: &str) {
    let domain = CATEGORY.as_ptr().addr();
    foreign::protect_host(|| {
        (endpoint & BEGIN != 0).then(|| ranges::push(domain, &CATEGORY, name.as_bytes(), &[]));
        (endpoint & END != 0).then(|| ranges::pop(domain));
    });
}

extern "C" fn parallel_begin() {
    scope(BEGIN, "ompt_parallel");
}

extern "C" fn parallel_end() {
    scope(END, "");
}

extern "C" fn implicit_task(endpoint: c_int, _: usize, _: usize, _: c_uint, _: c_uint, flags: c_int) {
    if flags & INITIAL_TASK == 0 {
        scope(endpoint, "ompt_implicit_task");
    }
}

extern "C" fn masked(endpoint: c_int) {
    scope(endpoint, "ompt_masked");
}

extern "C" fn work(kind: c_int, endpoint: c_int) {
    match kind {
        2 => scope(endpoint, "ompt_work_sections"),
        // For a program from GCC the runtime reports no end of a `single`, so that one is only marked.
        3 if endpoint & BEGIN != 0 => {
            _ = foreign::protect_host(|| ranges::mark(&CATEGORY, b"ompt_work_single_executor", &[]))
        }
        3 | 4 => {}
        5 => scope(endpoint, "ompt_work_workshare"),
        6 => scope(endpoint, "ompt_work_distribute"),
        7 => scope(endpoint, "ompt_work_taskloop"),
        8 => scope(endpoint, "ompt_work_scope"),
        _ => scope(endpoint, "ompt_work_loop"),
    }
}

extern "C" fn sync_region(kind: c_int, endpoint: c_int) {
    let name = match kind {
        1 => "ompt_sync_region_barrier",
        3 => "ompt_sync_region_barrier_explicit",
        4 => "ompt_sync_region_barrier_implementation",
        5 => "ompt_sync_region_taskwait",
        6 => "ompt_sync_region_taskgroup",
        7 => "ompt_sync_region_reduction",
        _ => "ompt_sync_region_barrier_implicit",
    };
    scope(endpoint, name);
}
