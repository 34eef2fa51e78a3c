//! The region of a `with` statement.

use std::sync::Mutex;

use omnitrace_core::foreign::{self, Kind};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};
use pyo3::{ffi, intern};

use crate::stack::{self, Entry, Key};
use crate::{fields, name};

/// `CO_COROUTINE` and `CO_ASYNC_GENERATOR`.
const ASYNC_FLAGS: u32 = 0x80 | 0x200;

/// Any number of threads and tasks may be inside one at a time.
#[pyclass(frozen, subclass, module = "omnitrace._native")]
pub struct Block {
    #[pyo3(get, name = "_name")]
    name: Option<Py<PyString>>,
    #[pyo3(get, name = "_category")]
    category: String,
    #[pyo3(get, name = "_fields")]
    fields: Option<Py<PyDict>>,
    /// Each coroutine that is inside, by the address of its frame, with the id of its span.
    spans: Mutex<Vec<(usize, u64)>>,
}

#[pymethods]
impl Block {
    #[new]
    fn new(
        name: Option<Bound<'_, PyString>>,
        category: String,
        fields: Option<Py<PyDict>>,
    ) -> PyResult<Self> {
        name.as_ref().map(name::check).transpose()?;
        Ok(Self { name: name.map(Bound::unbind), category, fields, spans: Mutex::default() })
    }

    fn __enter__(this: &Bound<'_, Self>) -> PyResult<()> {
        let (block, py) = (this.get(), this.py());
        let text = block.name.as_ref().ok_or_else(|| {
            pyo3::exceptions::PyTypeError::new_err("a region in a `with` statement needs a name")
        })?;
        let Some(name) = name::intern_string(&block.category, text.bind(py)) else { return Ok(()) };
        let fields = fields::encode(block.fields.as_ref().map(|it| it.bind(py)));
        // Other tasks run on the thread while a coroutine waits, and none of their work belongs inside.
        match running_frame(py).filter(is_async) {
            Some(frame) if foreign::wants(name) => {
                let span = foreign::begin_span(Kind::SPAN_BEGIN, name, fields.words());
                block.with_spans(|spans| spans.push((frame.as_ptr().addr(), span)));
            }
            Some(_) => {}
            None => _ = stack::with(|it| it.open(Entry::new(key(this), Some(name)), fields.words())),
        }
        Ok(())
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(this: &Bound<'_, Self>, _exception: &Bound<'_, PyTuple>) {
        let block = this.get();
        let frame = block.with_spans(|spans| !spans.is_empty()).then(|| running_frame(this.py())).flatten();
        let span = frame.and_then(|frame| {
            block.with_spans(|spans| {
                spans.iter().rposition(|it| it.0 == frame.as_ptr().addr()).map(|at| spans.remove(at).1)
            })
        });
        match span {
            Some(span) => foreign::end_span(span, &[]),
            None => _ = stack::with(|stack| stack.close(key(this), &[])),
        }
    }
}

impl Block {
    /// The caller has the interpreter's lock, so this one is never contended.
    fn with_spans<R>(&self, work: impl FnOnce(&mut Vec<(usize, u64)>) -> R) -> R {
        work(&mut self.spans.lock().unwrap_or_else(|error| error.into_inner()))
    }
}

fn key(block: &Bound<'_, Block>) -> Key {
    Key::object(block.as_ptr().addr())
}

#[allow(unsafe_code)]
fn running_frame(py: Python<'_>) -> Option<Bound<'_, PyAny>> {
    // SAFETY: the thread is attached, and the result is null or a borrowed reference.
    unsafe { Bound::from_borrowed_ptr_or_opt(py, ffi::PyEval_GetFrame().cast()) }
}

#[allow(unsafe_code)]
fn is_async(frame: &Bound<'_, PyAny>) -> bool {
    // SAFETY: it is a frame, and each has code, of which this is a new reference.
    let code =
        unsafe { Bound::from_owned_ptr(frame.py(), ffi::PyFrame_GetCode(frame.as_ptr().cast()).cast()) };
    let flags = code.getattr(intern!(frame.py(), "co_flags")).and_then(|it| it.extract::<u32>());
    flags.is_ok_and(|flags| flags & ASYNC_FLAGS != 0)
}
