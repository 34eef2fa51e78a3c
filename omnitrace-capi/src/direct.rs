//! `omnitrace/omnitrace.h`: the calls that bypass the callback table.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr;
use std::sync::atomic::AtomicU32;

use omnitrace_core::foreign::{self, Handle, Local, Order, Slot, Status, Token, by_address};
use omnitrace_journal::format::name::Origin;

use crate::boundary::{Annotations, Category, bytes, counted_bytes, entry};
use crate::categories::{NAMES, omnitrace_annotation_t};
use crate::record::{self, reachable_state};
use crate::signature;

/// Starts recording, unless that is under way or `OMNITRACE_ENABLED=0`. The reports are written by
/// `omnitrace_finalize`, or else at exit.
#[unsafe(no_mangle)]
pub extern "C" fn omnitrace_init_tooling() {
    record::order(Order::Init);
}

/// The same as `omnitrace_init_tooling`. The arguments are for Omnitrace's instrumenter, and have no effect.
#[unsafe(no_mangle)]
pub extern "C" fn omnitrace_init(mode: *const c_char, is_binary_rewrite: bool, argv0: *const c_char) {
    let _ = (mode, is_binary_rewrite, argv0);
    omnitrace_init_tooling();
}

/// Reads the environment now rather than at the first region, and starts recording only if that asks.
#[unsafe(no_mangle)]
pub extern "C" fn omnitrace_init_library() {
    entry(|| Status(foreign::is_active().into()));
}

/// Ends the recording and writes its reports. It leaves alone a session that Rust code owns.
#[unsafe(no_mangle)]
pub extern "C" fn omnitrace_finalize() {
    record::order(Order::Finalize);
}

/// Sets an environment variable unless it is set, as `setenv` does. Settings are read when recording starts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omnitrace_set_env(name: *const c_char, value: *const c_char) {
    #[cfg(unix)]
    // SAFETY: both are C strings. The program takes on what `setenv` asks of its other threads.
    if !name.is_null() && !value.is_null() && unsafe { libc::setenv(name, value, 0) } == 0 {
        record::order(Order::Reconsider);
    }
}

/// Begins a region on this thread, in the category `user`. The name is copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omnitrace_push_region(name: *const c_char) -> c_int {
    // SAFETY: the header asks for a C string.
    unsafe { record::push_plain(name) }
}

/// Ends this thread's innermost region of that name, and any regions inside it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omnitrace_pop_region(name: *const c_char) -> c_int {
    // SAFETY: the header asks for a C string.
    unsafe { record::pop_plain(name) }
}

/// `omnitrace_push_region` for a Fortran string: it has a length, and its trailing blanks are dropped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omnitrace_push_padded_region(name: *const c_char, length: usize) -> c_int {
    // SAFETY: the header asks for this many bytes.
    unsafe { record::padded(name, length, by_address::begin, record::push_text) }
}

/// `omnitrace_pop_region` for a Fortran string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omnitrace_pop_padded_region(name: *const c_char, length: usize) -> c_int {
    // SAFETY: the header asks for this many bytes.
    unsafe { record::padded(name, length, by_address::end, record::pop_text) }
}

/// Begins a region in the category `host`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omnitrace_push_trace(name: *const c_char) {
    // SAFETY: the header asks for a C string.
    entry(|| record::push("host", unsafe { bytes(name) }, Annotations::NONE));
}

/// Ends a region that `omnitrace_push_trace` began.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omnitrace_pop_trace(name: *const c_char) {
    // SAFETY: the header asks for a C string.
    unsafe { record::pop_plain(name) };
}

/// Begins a region with a category and annotations. A category that is out of range is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omnitrace_push_category_region(
    category: Category,
    name: *const c_char,
    annotations: *mut omnitrace_annotation_t,
    count: usize,
) -> c_int {
    // SAFETY: the header asks for a C string and an array of this length.
    let (name, annotations) = unsafe { (bytes(name), Annotations::new(annotations, count)) };
    entry(|| {
        NAMES
            .get(category as usize)
            .map_or(Status::DONE, |category| record::push(category, name, annotations))
    })
}

/// Ends a region that `omnitrace_push_category_region` began, and adds annotations to it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omnitrace_pop_category_region(
    category: Category,
    name: *const c_char,
    annotations: *mut omnitrace_annotation_t,
    count: usize,
) -> c_int {
    // SAFETY: the header asks for a C string and an array of this length.
    let (name, annotations) = unsafe { (bytes(name), Annotations::new(annotations, count)) };
    entry(|| NAMES.get(category as usize).map_or(Status::DONE, |_| record::pop(name, annotations)))
}

/// Marks an instant on this thread's timeline.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omnitrace_mark(name: *const c_char) -> c_int {
    // SAFETY: the header asks for a C string.
    entry(|| record::mark(unsafe { bytes(name) }, Annotations::NONE))
}

/// Omnitrace's name for `omnitrace_mark`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omnitrace_progress(name: *const c_char) {
    // SAFETY: the header asks for a C string.
    unsafe { omnitrace_mark(name) };
}

/// Marks an instant with annotations.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omnitrace_annotated_progress(
    name: *const c_char,
    annotations: *mut omnitrace_annotation_t,
    count: usize,
) {
    // SAFETY: the header asks for a C string and an array of this length.
    entry(|| unsafe { record::mark(bytes(name), Annotations::new(annotations, count)) });
}

/// Sets a counter of the process.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omnitrace_counter(name: *const c_char, value: f64) -> c_int {
    // SAFETY: the header asks for a C string.
    entry(|| record::counter(unsafe { bytes(name) }, value))
}

/// A region that is described once, so that beginning it looks up no name. Make it static with
/// `OMNITRACE_REGION_INIT`, or at run time with `omnitrace_register_region`. All threads may share it.
#[repr(C)]
pub struct omnitrace_region {
    /// The library's own. It starts as NULL.
    pub id: *mut c_void,
    /// The region's name; NULL takes it from `signature`.
    pub name: *const c_char,
    /// Any text; NULL means `user`.
    pub category: *const c_char,
    /// NULL, or what `__PRETTY_FUNCTION__` gives.
    pub signature: *const c_char,
    /// NULL, or the source file.
    pub file: *const c_char,
    /// The line in that file.
    pub line: u32,
}

/// See `omnitrace_region`.
pub type omnitrace_region_t = omnitrace_region;

/// Describes a region whose name is made at run time. The strings are copied, and the result is never freed.
/// Returns NULL if the name is NULL or empty. It may be called before recording starts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omnitrace_register_region(
    name: *const c_char,
    category: *const c_char,
) -> *mut omnitrace_region_t {
    // SAFETY: the header asks for C strings.
    let copy = |text| CString::new(unsafe { bytes(text) }).unwrap_or_default();
    let name = copy(name);
    if name.is_empty() {
        return ptr::null_mut();
    }
    let (name, category, none) = (name.into_raw(), copy(category).into_raw(), ptr::null());
    Box::leak(Box::new(omnitrace_region {
        id: ptr::null_mut(),
        name,
        category,
        signature: none,
        file: none,
        line: 0,
    }))
}

/// Begins a described region on this thread. Returns a token for `omnitrace_end_region`: 0 if nothing is being
/// recorded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omnitrace_begin_region(region: *mut omnitrace_region_t) -> u64 {
    #[cold]
    #[inline(never)]
    unsafe extern "C" fn first(region: *mut omnitrace_region) -> u64 {
        // SAFETY: the header asks for a valid region.
        let name = foreign::is_awake().then(|| unsafe { slot(region).get_or(|| define(region)) }).flatten();
        name.map_or(Token::NONE, |name| foreign::begin_marked(Local::nearest(), name)).0
    }
    if region.is_null() {
        return Token::NONE.0;
    }
    // SAFETY: as above.
    unsafe {
        let Some(name) = slot(region).get() else { return first(region) };
        let Some(local) = reachable_state() else { return first(region) };
        foreign::begin_marked(local, name).0
    }
}

#[inline(always)]
unsafe fn slot<'a>(region: *const omnitrace_region) -> &'a Slot {
    // SAFETY: `id` is only ever used as a slot, which is one pointer.
    unsafe { &*(&raw const (*region).id).cast() }
}

#[cold]
unsafe fn define(region: *const omnitrace_region) -> Option<Handle> {
    // SAFETY: the header asks for NULL or C strings. Another thread may be setting `id`, which is not read.
    let ([name, category, function, file], line) = unsafe {
        let texts = [(*region).name, (*region).category, (*region).signature, (*region).file];
        (texts.map(|text| bytes(text)), (*region).line)
    };
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let describe = || {
        let origin = Origin { function: String::new(), file: text(file), line };
        match name {
            [] => (signature::name(&text(function)), Origin { function: text(function), ..origin }),
            _ => (text(name), origin),
        }
    };
    let category = if category.is_empty() { b"user" } else { category };
    if name.is_empty() && function.is_empty() { None } else { foreign::define(category, describe) }
}

/// Begins a region whose name has a length and needs no NUL. Returns a token as `omnitrace_begin_region` does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omnitrace_begin_named_region(name: *const c_char, length: usize) -> u64 {
    // SAFETY: the header asks for this many bytes.
    match unsafe { counted_bytes(name, length) } {
        name @ [_, ..] if foreign::is_awake() => foreign::begin_text(Local::nearest(), name).0,
        _ => Token::NONE.0,
    }
}

/// Ends the region that gave this token, and any regions inside it, on the thread that began it. It does
/// nothing for 0, or if the region has already ended.
#[unsafe(no_mangle)]
pub extern "C" fn omnitrace_end_region(token: u64) {
    #[cold]
    #[inline(never)]
    extern "C" fn general(token: u64) {
        foreign::end(Local::nearest(), Token(token));
    }
    match reachable_state() {
        Some(local) => foreign::end(local, Token(token)),
        None => general(token),
    }
}

/// Begins a span: work that may end on another thread, and may overlap any other. Returns an id for
/// `omnitrace_end_span`: 0 if it is not recorded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omnitrace_begin_span(name: *const c_char) -> u64 {
    // SAFETY: the header asks for a C string.
    let name = Some(unsafe { bytes(name) }).filter(|name| !name.is_empty());
    name.and_then(foreign::wanted).map_or(0, |name| foreign::begin_span(foreign::Kind::SPAN_BEGIN, name, &[]))
}

/// Ends a span, once, on any thread. It does nothing for 0.
#[unsafe(no_mangle)]
pub extern "C" fn omnitrace_end_span(span: u64) {
    foreign::end_span(span, &[]);
}

/// Marks where something is handed to another thread. Returns an id for `omnitrace_end_flow`: 0 if it is not
/// recorded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omnitrace_begin_flow(name: *const c_char) -> u64 {
    // SAFETY: the header asks for a C string.
    Some(unsafe { bytes(name) }).filter(|name| !name.is_empty()).map_or(0, foreign::begin_flow)
}

/// Marks where it has arrived. The trace shows an arrow, which `omnitrace critical-path` follows. It does nothing
/// for 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omnitrace_end_flow(name: *const c_char, flow: u64) {
    // SAFETY: the header asks for a C string.
    if let name @ [_, ..] = unsafe { bytes(name) } {
        foreign::end_flow(name, flow);
    }
}

/// Points to a word that is 0 while nothing is recorded. `omnitrace.hpp` reads it to skip the call.
#[unsafe(no_mangle)]
pub static omnitrace_gate: &AtomicU32 = foreign::GATE;
