//! A thread's profile function: how calls are seen before Python 3.12, and calls of C functions in any release.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::ptr::null_mut;

use pyo3::ffi::{self, PyObject};
use pyo3::intern;
use pyo3::prelude::*;

use crate::functions::functions;
use crate::stack::{self, Entry, Key};
use crate::{calls, name};

type Hook = unsafe extern "C" fn(*mut PyObject, *mut PyObject, c_int, *mut PyObject) -> c_int;

const CALL: c_int = 0;
const RETURN: c_int = 3;
const C_CALL: c_int = 4;
const C_EXCEPTION: c_int = 5;
const C_RETURN: c_int = 6;

// Every supported release has it, although the stable interface does not list it.
unsafe extern "C" {
    fn PyEval_SetProfile(hook: Option<Hook>, object: *mut PyObject);
}

pub fn export(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<ProfileHook>()
}

/// What `sys.setprofile` and `threading.setprofile` are given. At its first event it puts the C hook in its own place.
#[pyclass(frozen, module = "omnitrace._native")]
struct ProfileHook {
    traces_c: bool,
}

#[pymethods]
impl ProfileHook {
    #[new]
    fn new(traces_c: bool) -> Self {
        Self { traces_c }
    }

    fn __call__(
        this: &Bound<'_, Self>,
        frame: &Bound<'_, PyAny>,
        event: &str,
        _argument: Py<PyAny>,
    ) -> PyResult<()> {
        let hook = if this.get().traces_c { hook::<true> } else { hook::<false> };
        // SAFETY: the thread is attached, and the interpreter keeps a reference to the object.
        unsafe { PyEval_SetProfile(Some(hook), this.as_ptr()) };
        let code = frame.getattr("f_code")?;
        match event {
            "call" => enter(frame.as_borrowed(), code.as_borrowed())?,
            "return" => _ = calls::leave(code.as_borrowed()),
            _ => {}
        }
        Ok(())
    }
}

unsafe extern "C" fn hook<const TRACES_C: bool>(
    _: *mut PyObject,
    frame: *mut PyObject,
    event: c_int,
    argument: *mut PyObject,
) -> c_int {
    if !TRACES_C && event > RETURN {
        return 0;
    }
    // SAFETY: the interpreter is attached, and passes a frame. Each has code, of which this is a new reference.
    let (py, frame, code) = unsafe {
        let py = Python::assume_attached();
        (
            py,
            Borrowed::from_ptr(py, frame),
            Bound::from_owned_ptr(py, ffi::PyFrame_GetCode(frame.cast()).cast()),
        )
    };
    let c_call = Key::c_call(frame.as_ptr().addr());
    match event {
        CALL => {
            if let Err(error) = enter(frame, code.as_borrowed()) {
                error.restore(py);
                return -1;
            }
        }
        RETURN => {
            calls::leave(code.as_borrowed());
            if !is_tracing(py) && stack::with(|stack| Some(stack.has_calls())) == Some(false) {
                // SAFETY: a hook may remove itself, and this one does not use its object.
                unsafe { PyEval_SetProfile(None, null_mut()) };
            }
        }
        // SAFETY: the argument of this event is the function.
        C_CALL if is_tracing(py) => _ = enter_c(c_call, &code, unsafe { Borrowed::from_ptr(py, argument) }),
        C_RETURN | C_EXCEPTION => _ = stack::with(|stack| stack.close(c_call, &[])),
        _ => {}
    }
    0
}

#[inline(always)]
fn is_tracing(py: Python<'_>) -> bool {
    functions(py).is_some_and(|it| it.is_tracing)
}

#[inline(always)]
fn enter(frame: Borrowed<'_, '_, PyAny>, code: Borrowed<'_, '_, PyAny>) -> PyResult<()> {
    let offset = || frame.getattr(intern!(frame.py(), "f_lasti"))?.extract::<i32>();
    calls::enter(code, |first| offset().is_ok_and(|offset| offset > first)).map(drop)
}

/// Records a call from a function that is recorded itself.
fn enter_c(key: Key, caller: &Bound<'_, PyAny>, function: Borrowed<'_, '_, PyAny>) -> Option<()> {
    let code = caller.as_ptr().addr();
    let is_recorded = |it: &mut stack::Stack| Some(!it.hides_calls() && it.is_recording_in(code));
    stack::with(is_recorded)?.then_some(())?;
    Python::attach(|py| {
        let module = function.getattr(intern!(py, "__module__")).ok();
        if module.is_some_and(|it| it.extract::<&str>().is_ok_and(|it| it.starts_with("omnitrace."))) {
            return None;
        }
        let text = function.getattr(intern!(py, "__qualname__")).ok()?;
        let entry = Entry::new(key, Some(name::intern_string("python", text.cast().ok()?)?));
        stack::with(|stack| stack.open(entry, &[]))
    })
}
