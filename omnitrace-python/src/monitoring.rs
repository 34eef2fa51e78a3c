//! The callbacks for `sys.monitoring`, from Python 3.12 on. They bypass pyo3's wrappers, which cost more than a region.

#![allow(unsafe_code)]

use std::ptr::{self, null_mut};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;

use crate::calls::{self, Interest};

/// `sys.monitoring.DISABLE`, after which a function runs at its full speed.
static DISABLE: AtomicPtr<PyObject> = AtomicPtr::new(null_mut());

pub fn export(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(monitoring_callbacks, module)?)
}

/// The callbacks for `PY_START`, `PY_RESUME`, `PY_THROW`, `PY_RETURN`, `PY_YIELD` and `PY_UNWIND`.
#[pyfunction]
fn monitoring_callbacks(disable: Bound<'_, PyAny>) -> PyResult<Vec<Bound<'_, PyAny>>> {
    let py = disable.py();
    DISABLE.store(disable.into_ptr(), Relaxed);
    // The events of exceptions cannot be disabled.
    let callbacks: [ffi::PyCFunctionFast; 6] = [
        enter::<false, true>,
        enter::<true, true>,
        enter::<true, false>,
        leave::<true>,
        leave::<true>,
        leave::<false>,
    ];
    let function = |callback| {
        let definition = Box::leak(Box::new(ffi::PyMethodDef {
            ml_name: c"omnitrace".as_ptr(),
            ml_meth: ffi::PyMethodDefPointer { PyCFunctionFast: callback },
            ml_flags: ffi::METH_FASTCALL,
            ml_doc: ptr::null(),
        }));
        // SAFETY: the definition lives for good, and its flags match its function.
        unsafe {
            Bound::from_owned_ptr_or_err(py, ffi::PyCFunction_NewEx(definition, null_mut(), null_mut()))
        }
    };
    callbacks.into_iter().map(function).collect()
}

unsafe extern "C" fn enter<const IS_RESUMED: bool, const MAY_DISABLE: bool>(
    _: *mut PyObject,
    arguments: *mut *mut PyObject,
    count: ffi::Py_ssize_t,
) -> *mut PyObject {
    // SAFETY: the interpreter calls with these.
    unsafe { answer::<MAY_DISABLE>(arguments, count, |code| calls::enter(code, |_| IS_RESUMED)) }
}

unsafe extern "C" fn leave<const MAY_DISABLE: bool>(
    _: *mut PyObject,
    arguments: *mut *mut PyObject,
    count: ffi::Py_ssize_t,
) -> *mut PyObject {
    // SAFETY: the interpreter calls with these.
    unsafe { answer::<MAY_DISABLE>(arguments, count, |code| Ok(calls::leave(code))) }
}

/// The thread must be attached, and have this many live arguments.
#[inline(always)]
unsafe fn answer<const MAY_DISABLE: bool>(
    arguments: *mut *mut PyObject,
    count: ffi::Py_ssize_t,
    work: impl FnOnce(Borrowed<'_, '_, PyAny>) -> PyResult<Interest>,
) -> *mut PyObject {
    // SAFETY: the caller vouches for it. `DISABLE` was set before any callback existed.
    unsafe {
        let py = Python::assume_attached();
        let outcome = if count > 0 { work(Borrowed::from_ptr(py, *arguments)) } else { Ok(Interest::Kept) };
        match outcome {
            Ok(Interest::Lost) if MAY_DISABLE => ffi::Py_NewRef(DISABLE.load(Relaxed)),
            Ok(_) => ffi::Py_NewRef(ffi::Py_None()),
            Err(error) => {
                error.restore(py);
                null_mut()
            }
        }
    }
}
