//! The user API under the names of rocprofiler-systems, for code that declares the functions itself, as
//! Fortran does. Its headers map the names, so C and C++ never come here.

use std::ffi::{c_char, c_int};

use crate::boundary::ConfigureMode;
use crate::categories::omnitrace_annotation_t as Annotation;
use crate::types::omnitrace_user_callbacks_t as Table;
use crate::user::*;

macro_rules! aliases {
    ($($alias:ident = $function:ident($($argument:ident: $type:ty),*) -> $result:ty;)+) => {$(
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe)]
        unsafe extern "C" fn $alias($($argument: $type),*) -> $result {
            // SAFETY: an alias asks of its caller what the function does.
            unsafe { $function($($argument),*) }
        }
    )+};
}

aliases! {
    rocprofsys_user_start_trace = omnitrace_user_start_trace() -> c_int;
    rocprofsys_user_stop_trace = omnitrace_user_stop_trace() -> c_int;
    rocprofsys_user_start_thread_trace = omnitrace_user_start_thread_trace() -> c_int;
    rocprofsys_user_stop_thread_trace = omnitrace_user_stop_thread_trace() -> c_int;
    rocprofsys_user_push_region = omnitrace_user_push_region(name: *const c_char) -> c_int;
    rocprofsys_user_pop_region = omnitrace_user_pop_region(name: *const c_char) -> c_int;
    rocprofsys_user_progress = omnitrace_user_progress(name: *const c_char) -> c_int;
    rocprofsys_user_push_annotated_region =
        omnitrace_user_push_annotated_region(name: *const c_char, first: *mut Annotation, count: usize) -> c_int;
    rocprofsys_user_pop_annotated_region =
        omnitrace_user_pop_annotated_region(name: *const c_char, first: *mut Annotation, count: usize) -> c_int;
    rocprofsys_user_annotated_progress =
        omnitrace_user_annotated_progress(name: *const c_char, first: *mut Annotation, count: usize) -> c_int;
    rocprofsys_user_configure = omnitrace_user_configure(mode: ConfigureMode, new: Table, old: *mut Table) -> c_int;
    rocprofsys_user_get_callbacks = omnitrace_user_get_callbacks(table: *mut Table) -> c_int;
    rocprofsys_user_error_string = omnitrace_user_error_string(code: c_int) -> *const c_char;
}
