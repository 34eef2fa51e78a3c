//! Marks, counters, training steps, and regions that are pushed and popped by name.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use omnitrace_core::foreign::{self, Kind, USER, Value};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::stack::{self, Entry, Key};
use crate::{fields, name};

static PROGRAM_MARKS_STEPS: AtomicBool = AtomicBool::new(false);

pub fn export(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(mark, module)?)?;
    module.add_function(wrap_pyfunction!(counter, module)?)?;
    module.add_function(wrap_pyfunction!(step, module)?)?;
    module.add_function(wrap_pyfunction!(push, module)?)?;
    module.add_function(wrap_pyfunction!(pop, module)?)
}

/// Marks an instant on this thread's timeline.
#[pyfunction]
#[pyo3(signature = (name, /, **fields))]
fn mark(name: &Bound<'_, PyString>, fields: Option<&Bound<'_, PyDict>>) -> PyResult<()> {
    name::check(name)?;
    if foreign::is_awake() {
        foreign::mark_text(USER, name.to_string_lossy().as_bytes(), fields::encode(fields).words());
    }
    Ok(())
}

/// Sets a counter of the process.
#[pyfunction]
#[pyo3(signature = (name, value, /))]
fn counter(name: &Bound<'_, PyString>, value: f64) -> PyResult<()> {
    name::check(name)?;
    name::intern_string("user", name).map(|name| foreign::event(Kind::COUNTER, name, &[value.to_bits()]));
    Ok(())
}

/// Marks the end of a training step. From then on, steps are no longer taken from PyTorch's optimizer.
#[pyfunction]
fn step() {
    PROGRAM_MARKS_STEPS.store(true, Relaxed);
    mark_step();
}

/// An optimizer has made a step.
pub fn optimizer_stepped() {
    if !PROGRAM_MARKS_STEPS.load(Relaxed) {
        mark_step();
    }
}

fn mark_step() {
    static STEPS: AtomicU64 = AtomicU64::new(0);
    let number = STEPS.fetch_add(1, Relaxed) + 1;
    if let Some(name) = name::intern("step", b"step") {
        foreign::event(Kind::MARK, name, foreign::argument("number", Value::Uint(number)).words());
    }
}

/// Begins a region on this thread.
#[pyfunction]
fn push(name: &Bound<'_, PyString>, category: &str) -> PyResult<()> {
    name::check(name)?;
    if let Some(name) = name::intern_string(category, name) {
        stack::with(|stack| stack.open(Entry::new(Key::named(name), Some(name)), &[]));
    }
    Ok(())
}

/// Ends this thread's innermost region of that name, which native code may have begun.
#[pyfunction]
fn pop(name: &Bound<'_, PyString>, category: &str) -> PyResult<()> {
    name::check(name)?;
    if let Some(handle) = name::intern_string(category, name)
        && stack::with(|stack| stack.close(Key::named(handle), &[])).is_none()
    {
        foreign::end_name(name.to_string_lossy().as_bytes(), &[]);
    }
    Ok(())
}
