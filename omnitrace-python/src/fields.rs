//! The values that a region or a mark carries into the trace.

use omnitrace_core::foreign::{self, Attachments, Value};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyString};

use crate::name;

/// Runs no code of the program's: converting a tensor, say, would wait for its GPU. So a value that is no number,
/// boolean or string is stored as the name of its type.
pub fn encode(fields: Option<&Bound<'_, PyDict>>) -> Attachments {
    let mut attachments = Attachments::default();
    for (key, value) in fields.into_iter().flatten() {
        let Some(key) = key.cast().ok().and_then(|key| name::intern_string("user", key)) else { continue };
        let mut push = |value: Value<'_>| foreign::push_argument(&mut attachments, key.id(), value);
        match number(&value) {
            Some(number) => push(number),
            None => push(Value::Text(text(&value).as_bytes())),
        }
    }
    attachments
}

fn number(value: &Bound<'_, PyAny>) -> Option<Value<'static>> {
    if let Ok(value) = value.cast::<PyBool>() {
        Some(Value::Bool(value.is_true()))
    } else if value.is_instance_of::<PyInt>() {
        value.extract().map(Value::Int).or_else(|_| value.extract().map(Value::Uint)).ok()
    } else {
        value.cast::<PyFloat>().ok().map(|value| Value::Float(value.value()))
    }
}

fn text(value: &Bound<'_, PyAny>) -> String {
    match value.cast::<PyString>() {
        Ok(text) => text.to_string_lossy().into_owned(),
        Err(_) if value.is_none() => "None".into(),
        Err(_) => value.get_type().name().map(|name| format!("<{name}>")).unwrap_or_default(),
    }
}
