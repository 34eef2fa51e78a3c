//! `omnitrace/user.h`: Omnitrace's user API. Each recording call goes through the callback table.

use std::ffi::{c_char, c_int};

use omnitrace_core::foreign::Status;

use crate::boundary::{ConfigureMode, entry};
use crate::callbacks::{self, current, through};
use crate::categories::omnitrace_annotation_t;
use crate::record;
use crate::types::omnitrace_user_callbacks_t;

/// Calls the table's entry.
macro_rules! dispatch {
    // Most programs never change the table, and skip it.
    ($entry:ident($name:ident) or $ours:path) => {{
        #[cold]
        #[inline(never)]
        unsafe extern "C" fn configured($name: *const c_char) -> c_int {
            dispatch!($entry($name))
        }
        // SAFETY: the header asks for a C string.
        unsafe { if callbacks::is_configured() { configured($name) } else { $ours($name) } }
    }};
    ($entry:ident($($argument:ident),*)) => {
        // SAFETY: the entry gets what the call of the same name got.
        through(current().$entry, |callback| unsafe { callback($($argument),*) })
    };
}

/// Resumes new regions on all threads.
#[unsafe(no_mangle)]
pub extern "C" fn omnitrace_user_start_trace() -> c_int {
    dispatch!(start_trace())
}

/// Pauses new regions on all threads. A region that has begun still gets its end.
#[unsafe(no_mangle)]
pub extern "C" fn omnitrace_user_stop_trace() -> c_int {
    dispatch!(stop_trace())
}

/// Resumes new regions on this thread.
#[unsafe(no_mangle)]
pub extern "C" fn omnitrace_user_start_thread_trace() -> c_int {
    dispatch!(start_thread_trace())
}

/// Pauses new regions on this thread.
#[unsafe(no_mangle)]
pub extern "C" fn omnitrace_user_stop_thread_trace() -> c_int {
    dispatch!(stop_thread_trace())
}

/// Begins a region on this thread. The name is copied, so its buffer may be reused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omnitrace_user_push_region(name: *const c_char) -> c_int {
    dispatch!(push_region(name) or record::push_plain)
}

/// Ends this thread's innermost region of that name, and any regions inside it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omnitrace_user_pop_region(name: *const c_char) -> c_int {
    dispatch!(pop_region(name) or record::pop_plain)
}

/// Begins a region with annotations. One of an unknown type is left out, and the region still begins.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omnitrace_user_push_annotated_region(
    name: *const c_char,
    annotations: *mut omnitrace_annotation_t,
    count: usize,
) -> c_int {
    dispatch!(push_annotated_region(name, annotations, count))
}

/// Ends a region, and adds annotations to it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omnitrace_user_pop_annotated_region(
    name: *const c_char,
    annotations: *mut omnitrace_annotation_t,
    count: usize,
) -> c_int {
    dispatch!(pop_annotated_region(name, annotations, count))
}

/// Marks an instant on this thread's timeline.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omnitrace_user_progress(name: *const c_char) -> c_int {
    dispatch!(progress(name))
}

/// Marks an instant with annotations.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omnitrace_user_annotated_progress(
    name: *const c_char,
    annotations: *mut omnitrace_annotation_t,
    count: usize,
) -> c_int {
    dispatch!(annotated_progress(name, annotations, count))
}

/// Changes the callback table, safely while other threads call through it. Unless `previous` is NULL it gets
/// the table that was in use, whose entries a new callback can call in turn.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omnitrace_user_configure(
    mode: ConfigureMode,
    callbacks: omnitrace_user_callbacks_t,
    previous: *mut omnitrace_user_callbacks_t,
) -> c_int {
    entry(|| {
        let (table, code) = callbacks::configure(mode, callbacks);
        give(table, previous);
        Status(code)
    })
}

/// Gets the callback table that is in use.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omnitrace_user_get_callbacks(callbacks: *mut omnitrace_user_callbacks_t) -> c_int {
    give(*current(), callbacks).0
}

fn give(table: omnitrace_user_callbacks_t, place: *mut omnitrace_user_callbacks_t) -> Status {
    if place.is_null() {
        return Status::BAD_VALUE;
    }
    // SAFETY: the header asks for NULL or room for a table.
    unsafe { place.write(table) };
    Status::DONE
}

/// Describes a result code. The string is static.
#[unsafe(no_mangle)]
pub extern "C" fn omnitrace_user_error_string(code: c_int) -> *const c_char {
    let text = match code {
        0 => c"Success",
        1 => c"Function pointer not assigned",
        2 => c"Invalid value was provided",
        3 => c"Invalid user binding category",
        4 => c"An unknown error occurred within omnitrace library",
        _ => c"No error",
    };
    text.as_ptr()
}
