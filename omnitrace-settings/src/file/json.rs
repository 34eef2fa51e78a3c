//! The JSON form: `omnitrace > settings > KEY > value`, or a run's metadata file.

use serde_json::Value;

/// Each key with its value, if it has one.
pub type Entries = Vec<(String, Option<String>)>;

/// The settings of a file; or its fault, with a line if one can be named.
pub fn entries(content: &str) -> Result<Entries, (Option<usize>, String)> {
    let document: Value =
        serde_json::from_str(content).map_err(|error| (Some(error.line()), format!("not JSON: {error}")))?;
    let root =
        ["omnitrace", "rocprofiler-systems", "rocprofsys"].iter().find_map(|name| member(&document, name));
    let settings = root.and_then(|root| member(member(root, "metadata").unwrap_or(root), "settings"));
    let Some(settings) = settings.and_then(Value::as_object) else {
        return Err((
            None,
            r#"expected {"omnitrace": {"settings": {"OMNITRACE_KEY": {"value": ...}}}}"#.into(),
        ));
    };
    let entries = settings.iter().filter(|(name, _)| *name != "cereal_class_version");
    Ok(entries.map(|(name, entry)| (name.clone(), text(member(entry, "value").unwrap_or(entry)))).collect())
}

/// The first line that has this key. The parser keeps no positions.
pub fn line_of(name: &str, content: &str) -> Option<usize> {
    content.find(&format!("\"{name}\"")).map(|at| content[..at].matches('\n').count() + 1)
}

fn member<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    object.as_object()?.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::Null => Some(String::new()),
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        Value::Array(items) => Some(items.iter().map(text).collect::<Option<Vec<_>>>()?.join(",")),
        Value::Object(_) => None,
    }
}
