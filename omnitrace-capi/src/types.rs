//! `omnitrace/types.h`: result codes and the callback table.

use std::ffi::{c_char, c_int};

use crate::categories::omnitrace_annotation;

/// What the calls return.
#[repr(C)]
pub enum OMNITRACE_USER_ERROR {
    /// The call was taken.
    OMNITRACE_USER_SUCCESS = 0,
    /// Nothing is being recorded, or the callback table has no entry for the call.
    OMNITRACE_USER_ERROR_NO_BINDING = 1,
    /// A name is NULL or empty, an annotation's type is unknown, or a popped region is not open.
    OMNITRACE_USER_ERROR_BAD_VALUE = 2,
    /// The mode given to `omnitrace_user_configure` is unknown.
    OMNITRACE_USER_ERROR_INVALID_CATEGORY = 3,
    /// One of the program's own callbacks failed.
    OMNITRACE_USER_ERROR_INTERNAL = 4,
    /// The number of codes.
    OMNITRACE_USER_ERROR_LAST = 5,
}

/// How `omnitrace_user_configure` combines a table with the one in use.
#[repr(C)]
pub enum OMNITRACE_USER_CONFIGURE_MODE {
    /// Each entry that is not NULL replaces the one in use.
    OMNITRACE_USER_UNION_CONFIG = 0,
    /// The whole table is replaced.
    OMNITRACE_USER_REPLACE_CONFIG = 1,
    /// An entry stays only if it is the same in both tables.
    OMNITRACE_USER_INTERSECT_CONFIG = 2,
    /// The number of modes.
    OMNITRACE_USER_CONFIGURE_MODE_LAST = 3,
}

/// A callback that starts or stops recording.
pub type omnitrace_trace_func_t = Option<unsafe extern "C" fn() -> c_int>;
/// A callback that takes a name.
pub type omnitrace_region_func_t = Option<unsafe extern "C" fn(*const c_char) -> c_int>;
/// A callback that takes a name and annotations.
pub type omnitrace_annotated_region_func_t =
    Option<unsafe extern "C" fn(*const c_char, *mut omnitrace_annotation, usize) -> c_int>;

/// What each `omnitrace_user_` call of the same name runs. At first the table holds the library's functions.
#[derive(Clone, Copy)]
#[repr(C)]
#[allow(missing_docs)]
pub struct omnitrace_user_callbacks {
    pub start_trace: omnitrace_trace_func_t,
    pub stop_trace: omnitrace_trace_func_t,
    pub start_thread_trace: omnitrace_trace_func_t,
    pub stop_thread_trace: omnitrace_trace_func_t,
    pub push_region: omnitrace_region_func_t,
    pub pop_region: omnitrace_region_func_t,
    pub progress: omnitrace_region_func_t,
    pub push_annotated_region: omnitrace_annotated_region_func_t,
    pub pop_annotated_region: omnitrace_annotated_region_func_t,
    pub annotated_progress: omnitrace_annotated_region_func_t,
}

/// See `OMNITRACE_USER_ERROR`.
pub type omnitrace_user_error_t = OMNITRACE_USER_ERROR;
/// See `OMNITRACE_USER_CONFIGURE_MODE`.
pub type omnitrace_user_configure_mode_t = OMNITRACE_USER_CONFIGURE_MODE;
/// See `omnitrace_user_callbacks`.
pub type omnitrace_user_callbacks_t = omnitrace_user_callbacks;
