//! Calls into Python code.
//!
//! Before 3.14, a daemon thread that wants the interpreter's lock during shutdown is ended by `pthread_exit`. That
//! unwinds its stack, and reaching a frame of ours would abort the process. So the thread stops there for good, which is
//! what later releases do with it.

#![allow(unsafe_code)]

use std::mem::transmute;

use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

/// Runs `work`, which calls Python code through a `C-unwind` function and does not panic.
#[inline(always)]
pub fn parking_if_ended<R>(work: impl FnOnce() -> R) -> R {
    struct Park;
    impl Drop for Park {
        fn drop(&mut self) {
            loop {
                // SAFETY: it only waits.
                unsafe { libc::pause() };
            }
        }
    }
    let park = Park;
    let result = work();
    std::mem::forget(park);
    result
}

/// `function(*arguments)`.
pub fn call<'py>(
    function: &Bound<'py, PyAny>,
    arguments: &Bound<'py, PyTuple>,
) -> PyResult<Bound<'py, PyAny>> {
    type MayUnwind = unsafe extern "C-unwind" fn(*mut PyObject, *mut PyObject) -> *mut PyObject;
    // SAFETY: the signature is the same. Hiding the address keeps the compiler from taking the declaration's word that
    // it never unwinds. The result is a new reference, or null with an exception.
    unsafe {
        let call =
            transmute::<*const (), MayUnwind>(std::hint::black_box(ffi::PyObject_CallObject as *const ()));
        let result = parking_if_ended(|| call(function.as_ptr(), arguments.as_ptr()));
        Bound::from_owned_ptr_or_err(function.py(), result)
    }
}
