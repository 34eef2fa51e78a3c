//! The JSON form: `omnitrace > settings > KEY > value`, or a run's metadata file.

use serde_json::Value;

/// Each key with its value, if it has one.
pub type Entries = Vec<(String, Option<String>)>;

/// What is wrong with a file, with a line if one can be named.
pub type Fault = (Option<usize>, String);

pub fn entries(content: &str) -> Result<Entries, Fault> {
    let document: Value =
        serde_json::from_str(content).map_err(|error| (Some(error.line()), format!("not JSON: {error}")))?;
    let expected = r#"expected {"omnitrace": {"settings": {"OMNITRACE_KEY": {"value": ...}}}}"#;
    settings(&document).ok_or((None, expected.into()))
}

/// The settings in a document of that shape.
pub fn settings(document: &Value) -> Option<Entries> {
    let roots = ["omnitrace", "rocprofiler-systems", "rocprofsys", "rocprof-sys"];
    let root = roots.iter().find_map(|name| member(document, name))?;
    let settings = member(member(root, "metadata").unwrap_or(root), "settings")?.as_object()?;
    let entries = settings.iter().filter(|(name, _)| *name != "cereal_class_version");
    Some(entries.map(|(name, entry)| (name.clone(), text(member(entry, "value").unwrap_or(entry)))).collect())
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
