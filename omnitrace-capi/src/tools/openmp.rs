//! OpenMP's tool interface, OMPT. LLVM's, AMD's and Intel's runtimes have it, and GCC's does not.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use omnitrace_core::foreign;

static FOLLOWS_LOCKS: AtomicBool = AtomicBool::new(false);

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
        let settings = foreign::is_active().then(settings).filter(|it| it.use_ompt);
        let wanted = settings.is_some();
        FOLLOWS_LOCKS.store(settings.is_some_and(|it| it.trace_thread_waits != Some(false)), Relaxed);
        (wanted && is_taken).then(|| foreign::say("OpenMP is not traced: the program has another OMPT tool"));
        (wanted && !is_taken).then_some(&TOOL)
    };
    let ours = foreign::protect_host(choose).flatten();
    theirs.or(ours)
}

unsafe extern "C" fn initialize(lookup: Lookup, _device: c_int, _data: usize) -> c_int {
    // SAFETY: the name is a C string, and that function has this type.
    let Some(set) = (unsafe { lookup(c"ompt_set_callback".as_ptr()) }) else { return 0 };
    foreign::register_with_openmp(set, FOLLOWS_LOCKS.load(Relaxed));
    1
}
