//! OpenMP's tool interface, OMPT. LLVM's, AMD's and Intel's runtimes have it, and GCC's does not.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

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
    data: AtomicU64,
}

/// The data of every copy's [`Tool`].
const OURS: u64 = u64::from_le_bytes(*b"omnitrac");

/// A runtime takes one tool. The program's own comes first, and we take the place only while a recording runs.
#[unsafe(no_mangle)]
unsafe extern "C" fn ompt_start_tool(version: c_uint, runtime: *const c_char) -> Option<&'static Tool> {
    type Start = unsafe extern "C" fn(c_uint, *const c_char) -> Option<&'static Tool>;
    extern "C" fn finalize(_: usize) {}
    static TOOL: Tool = Tool { initialize, finalize, data: AtomicU64::new(OURS) };
    // SAFETY: that function has this type, and the arguments are the runtime's.
    let theirs = unsafe {
        let next = libc::dlsym(libc::RTLD_NEXT, c"ompt_start_tool".as_ptr());
        std::mem::transmute::<*mut c_void, Option<Start>>(next).and_then(|start| start(version, runtime))
    };
    let settings = || foreign::with_room(|| foreign::with_file_io(foreign::settings));
    let choose = || {
        let is_taken = theirs.is_some_and(|tool| tool.data.load(Relaxed) != OURS)
            || std::env::var_os("OMP_TOOL_LIBRARIES").is_some_and(|list| !list.is_empty());
        let wanted = foreign::is_active() && settings().use_ompt;
        (wanted && is_taken).then(|| foreign::say("OpenMP is not traced: the program has another OMPT tool"));
        (wanted && !is_taken).then_some(&TOOL)
    };
    let ours = foreign::protect_host(choose).flatten();
    theirs.or(ours)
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
