//! The names of regions.

use omnitrace_core::foreign::{self, Handle, Origin, Slot, USER};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyString;

/// The name with this text, while a recording runs.
pub fn intern(category: &str, text: &[u8]) -> Option<Handle> {
    if !foreign::is_awake() {
        return None;
    }
    let category = if category == "user" { USER } else { foreign::intern(USER, category.as_bytes())?.id() };
    foreign::intern(category, text)
}

/// The same for a string of Python's, which need not be valid Unicode.
pub fn intern_string(category: &str, text: &Bound<'_, PyString>) -> Option<Handle> {
    foreign::is_awake().then(|| intern(category, text.to_string_lossy().as_bytes()))?
}

/// Refuses an empty name whether or not anything is recorded, so that recording never changes what a program does.
pub fn check(text: &Bound<'_, PyString>) -> PyResult<()> {
    if text.is_empty()? { Err(PyValueError::new_err("the name is empty")) } else { Ok(()) }
}

/// A function's name, with its place in the source. The recorder learns of it at its first use.
#[pyclass(frozen, module = "omnitrace._native")]
pub struct Name {
    handle: Slot,
    pub text: String,
    category: String,
    origin: Origin,
    /// The address of the function's code object.
    pub code: usize,
}

#[pymethods]
impl Name {
    /// `function` is the full path, which keeps equal names apart. It is empty if the user chose the name.
    #[new]
    fn new(
        text: &Bound<'_, PyString>,
        category: String,
        function: &Bound<'_, PyString>,
        file: &Bound<'_, PyString>,
        line: u32,
        code: usize,
    ) -> Self {
        let [text, function, file] = [text, function, file].map(|it| it.to_string_lossy().into_owned());
        Self { handle: Slot::new(), text, category, origin: Origin { function, file, line }, code }
    }
}

impl Name {
    /// `None` until a recording has run.
    #[inline]
    pub fn handle(&self) -> Option<Handle> {
        let describe = || (self.text.clone(), self.origin.clone());
        self.handle.get_or(|| foreign::define(self.category.as_bytes(), describe))
    }
}
