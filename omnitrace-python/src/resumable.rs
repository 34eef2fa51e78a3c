//! One call of a decorated generator or coroutine: a region for each time that it runs, and for an async one also a span
//! for its life, as a Rust future has.

use omnitrace_core::foreign::{self, Attachments, Kind, Value};
use pyo3::exceptions::{PyGeneratorExit, PyRuntimeError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple, PyType};
use pyo3::{PyTraverseError, PyVisit, intern};

use crate::name::Name;
use crate::stack::{self, Entry, Key};
use crate::{fields, interpreter};

/// Its `with` statement is the call's life. `await` and `yield from` reach the body through it.
#[pyclass(module = "omnitrace._native")]
pub struct Call {
    name: Py<Name>,
    fields: Option<Py<PyDict>>,
    is_async: bool,
    body: Option<Py<PyAny>>,
    is_counted: bool,
    /// The id of its life, or 0.
    span: u64,
}

#[pymethods]
impl Call {
    #[new]
    fn new(name: Py<Name>, fields: Option<Py<PyDict>>, is_async: bool) -> Self {
        Self { name, fields, is_async, body: None, is_counted: false, span: 0 }
    }

    /// Stands in for this generator or coroutine from now on.
    fn running(this: Bound<'_, Self>, body: Py<PyAny>) -> Bound<'_, Self> {
        let earlier = this.borrow_mut().body.replace(body);
        drop(earlier);
        this
    }

    fn __enter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __exit__(&mut self, kind: Option<&Bound<'_, PyType>>, _value: Py<PyAny>, _traceback: Py<PyAny>) {
        let is_cancelled = kind.is_some_and(|kind| {
            kind.is_subclass_of::<PyGeneratorExit>().unwrap_or(false)
                || kind.name().is_ok_and(|name| name == "CancelledError")
        });
        let fields = is_cancelled.then(|| foreign::argument("cancelled", Value::Bool(true)));
        foreign::end_span(std::mem::take(&mut self.span), fields.unwrap_or_default().words());
    }

    fn __await__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __iter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __next__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        Self::send(this, this.py().None().into_bound(this.py()))
    }

    fn send<'py>(this: &Bound<'py, Self>, value: Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        resume(this, intern!(this.py(), "send"), PyTuple::new(this.py(), [value])?)
    }

    #[pyo3(signature = (*exception))]
    fn throw<'py>(this: &Bound<'py, Self>, exception: Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
        resume(this, intern!(this.py(), "throw"), exception)
    }

    fn close<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        resume(this, intern!(this.py(), "close"), PyTuple::empty(this.py()))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.body).and_then(|()| visit.call(&self.fields))
    }

    fn __clear__(&mut self) {
        self.body = None;
    }
}

fn resume<'py>(
    this: &Bound<'py, Call>,
    method: &Bound<'py, PyString>,
    arguments: Bound<'py, PyTuple>,
) -> PyResult<Bound<'py, PyAny>> {
    let body = this.borrow().body.as_ref().map(|it| it.bind(this.py()).clone());
    let body = body.ok_or_else(|| PyRuntimeError::new_err("the call has no body"))?;
    let begun = this.borrow_mut().begin(this.py());
    let result = body.getattr(method).and_then(|method| interpreter::call(&method, &arguments));
    begun.map(|(key, ending)| stack::with(|stack| stack.close(key, ending.words())));
    result
}

impl Call {
    /// Gives the region's key, and what goes on its end.
    fn begin(&mut self, py: Python<'_>) -> Option<(Key, Attachments)> {
        let name = foreign::is_awake().then(|| self.name.get().handle())?.filter(|&it| foreign::wants(it))?;
        let (key, mut ending) = (Key::decorated(self.name.get().code), Attachments::default());
        let is_first = !std::mem::replace(&mut self.is_counted, true);
        let fields = fields::encode(self.fields.as_ref().filter(|_| is_first).map(|it| it.bind(py)));
        let own_fields = if self.is_async { &[] } else { fields.words() };
        stack::with(|stack| stack.open(Entry::new(key, Some(name)), own_fields))?;
        match (is_first, self.is_async) {
            (true, true) => self.span = foreign::begin_span(Kind::FUTURE_BEGIN, name, fields.words()),
            (true, false) => {}
            (false, true) => foreign::push_later_poll(&mut ending, self.span),
            (false, false) => ending.push(0, Value::Resumed),
        }
        Some((key, ending))
    }
}
