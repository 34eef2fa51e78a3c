//! Every Python call as a region.
//!
//! The filters are Python code, which runs once for each function. After that a call takes one look-up by address.

use omnitrace_core::foreign::{self, Attachments, Handle};
use omnitrace_journal::format::tally::Tally;
use pyo3::exceptions::{PyMemoryError, PyRecursionError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyString, PyTuple};

use crate::functions::{Function, Throttle, functions};
use crate::stack::{self, Entry, Key};
use crate::{fields, interpreter, name};

/// The package's functions `describe(code)` and `label(code)`.
static PACKAGE: PyOnceLock<[Py<PyAny>; 2]> = PyOnceLock::new();

/// Whether the interpreter need report a function any longer.
#[derive(Clone, Copy, PartialEq)]
pub enum Interest {
    Kept,
    Lost,
}

pub fn export(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(describe_calls_anew, module)?)?;
    module.add_function(wrap_pyfunction!(trace_calls, module)?)?;
    module.add_function(wrap_pyfunction!(has_open_calls, module)?)?;
    module.add_function(wrap_pyfunction!(end_open_calls, module)?)?;
    module.add_function(wrap_pyfunction!(forget_code, module)?)?;
    module.add_function(wrap_pyfunction!(hide_calls, module)?)
}

/// Has each function described again at its next call. The two functions are always the same.
#[pyfunction]
fn describe_calls_anew(py: Python<'_>, describe: Py<PyAny>, label: Py<PyAny>, calls: u64, short_ns: u64) {
    PACKAGE.set(py, [describe, label]).ok();
    if let Some(mut functions) = functions(py) {
        functions.edition += 1;
        functions.throttle = Throttle { calls, short_ns };
    }
}

/// Turns new calls on or off. Those that are open still get their ends.
#[pyfunction]
fn trace_calls(py: Python<'_>, on: bool) {
    if let Some(mut functions) = functions(py) {
        functions.is_tracing = on;
    }
}

/// Whether a traced call has yet to return, on any thread.
#[pyfunction]
fn has_open_calls(py: Python<'_>) -> bool {
    functions(py).is_some_and(|functions| functions.by_code.values().any(|it| it.open > 0))
}

/// Ends this thread's traced calls now, since the recording is about to end inside them.
#[pyfunction]
fn end_open_calls() {
    stack::with(|stack| {
        stack.end_calls();
        Some(())
    });
}

/// The code object at this address is gone, and another may get its place.
#[pyfunction]
fn forget_code(py: Python<'_>, code: usize) {
    functions(py).map(|mut functions| functions.by_code.remove(&code));
}

/// Begins or ends a stretch of this thread in which no call is traced.
#[pyfunction]
fn hide_calls(on: bool) {
    let mut entry = Entry::new(Key::object(0), None);
    entry.hides_calls = true;
    stack::with(|stack| if on { stack.open(entry, &[]) } else { stack.close(Key::object(0), &[]).map(drop) });
}

/// A function starts or resumes. `is_resumed` is asked only of generators and coroutines, with their first offset, and
/// runs no Python code. An error is that of a signal handler, which has run inside the filters.
#[inline(always)]
pub fn enter(code: Borrowed<'_, '_, PyAny>, is_resumed: impl Fn(i32) -> bool) -> PyResult<Interest> {
    match enter_known(code, &is_resumed, None) {
        Some(interest) => Ok(interest),
        None => enter_slowly(code, &is_resumed),
    }
}

/// `None` if the package has to be asked first.
#[inline(always)]
fn enter_known(
    code: Borrowed<'_, '_, PyAny>,
    is_resumed: &impl Fn(i32) -> bool,
    label: Option<(Option<Handle>, &Attachments)>,
) -> Option<Interest> {
    let (address, mut functions) = (code.as_ptr().addr(), functions(code.py())?);
    let (edition, is_tracing) = (functions.edition, functions.is_tracing && foreign::is_awake());
    let function = match functions.by_code.get_mut(&address) {
        Some(function) if function.edition == edition || !is_tracing => function,
        _ => return (!is_tracing).then_some(Interest::Kept),
    };
    if function.is_ignored() {
        return Some(Interest::Lost);
    }
    stack::with(|stack| {
        // A decorator's region stands for the call.
        let is_wanted = is_tracing && !stack.hides_calls() && !stack.is_innermost(Key::decorated(address));
        let mut entry = Entry::new(Key::call(address), None);
        entry.hides_calls = function.hides_calls();
        let mut fields: &[u64] = &[];
        if is_wanted && function.name.is_some() {
            let (name, own_fields) =
                if function.is_labelled() { label.map(|it| (it.0, it.1.words()))? } else { (None, fields) };
            (entry.name, fields) = (name.or(function.name), own_fields);
            entry.is_resumed = function.first_offset().is_some_and(is_resumed);
            entry.timed_from_ns = function.start_timing();
        }
        function.open += u32::from(stack.open(entry, fields).is_some());
        Some(Interest::Kept)
    })
}

#[cold]
#[inline(never)]
fn enter_slowly(code: Borrowed<'_, '_, PyAny>, is_resumed: &impl Fn(i32) -> bool) -> PyResult<Interest> {
    Python::attach(|py| {
        let Some([describe, label]) = PACKAGE.get(py) else { return Ok(Interest::Kept) };
        let enter = || {
            learn(code, describe.bind(py))?;
            let is_labelled = |it: &Function| it.is_labelled();
            let address = code.as_ptr().addr();
            if !functions(py).is_some_and(|it| it.by_code.get(&address).is_some_and(is_labelled)) {
                return Ok(enter_known(code, is_resumed, None));
            }
            type Label<'py> = (Option<Bound<'py, PyString>>, Option<Bound<'py, PyDict>>);
            let (text, fields): Label<'_> =
                interpreter::call(label.bind(py), &PyTuple::new(py, [code])?)?.extract()?;
            let name = text.and_then(|text| name::intern_string("python", &text));
            PyResult::Ok(enter_known(code, is_resumed, Some((name, &fields::encode(fields.as_ref())))))
        };
        match enter() {
            Ok(interest) => Ok(interest.unwrap_or(Interest::Kept)),
            Err(error)
                if error.is_instance_of::<PyRecursionError>(py)
                    || error.is_instance_of::<PyMemoryError>(py) =>
            {
                foreign::count(Tally::REGIONS_PAST_LIMIT);
                Ok(enter_known(code, is_resumed, Some((None, &Attachments::default())))
                    .unwrap_or(Interest::Kept))
            }
            Err(error) => Err(error),
        }
    })
}

/// Asks the filters about a function, unless their answer is known.
fn learn(code: Borrowed<'_, '_, PyAny>, describe: &Bound<'_, PyAny>) -> PyResult<()> {
    let (py, address) = (code.py(), code.as_ptr().addr());
    let editions = functions(py).map(|it| (it.edition, it.by_code.get(&address).map(|known| known.edition)));
    let Some((edition, _)) = editions.filter(|&(now, known)| known != Some(now)) else { return Ok(()) };
    let function =
        Function::new(interpreter::call(describe, &PyTuple::new(py, [code])?)?.extract()?, edition);
    if let Some((mut function, mut functions)) = function.zip(functions(py)) {
        function.open = functions.by_code.get(&address).map_or(0, |earlier| earlier.open);
        functions.by_code.insert(address, function);
    }
    Ok(())
}

/// A function returns, yields or is left by an exception.
#[inline(always)]
pub fn leave(code: Borrowed<'_, '_, PyAny>) -> Interest {
    let address = code.as_ptr().addr();
    let Some(mut functions) = functions(code.py()) else { return Interest::Kept };
    let (edition, throttle, is_tracing) = (functions.edition, functions.throttle, functions.is_tracing);
    let function = match functions.by_code.get_mut(&address) {
        Some(function) if function.open > 0 => function,
        Some(function) if function.is_ignored() && function.edition == edition => return Interest::Lost,
        _ => return if is_tracing { Interest::Kept } else { Interest::Lost },
    };
    if let Some(entry) = stack::with(|stack| stack.close(Key::call(address), &[])) {
        function.open -= 1;
        if entry.timed_from_ns != 0 {
            function.end_timing(entry.timed_from_ns, throttle);
        }
    }
    Interest::Kept
}
