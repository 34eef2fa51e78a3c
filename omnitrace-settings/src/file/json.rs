//! The JSON form: `omnitrace > settings > KEY > value`, or a run's metadata file.

use std::path::Path;

use serde_json::Value;

use super::Files;
use crate::Origin;

impl Files<'_> {
    pub(super) fn read_json(&mut self, path: &Path, content: &str) {
        let origin = |line| Origin::File(path.into(), line);
        let document: Value = match serde_json::from_str(content) {
            Ok(document) => document,
            Err(error) => {
                return self.loaded.complain(&origin(Some(error.line())), format!("not JSON: {error}"));
            }
        };
        let root = ["omnitrace", "rocprofiler-systems", "rocprofsys"]
            .iter()
            .find_map(|name| member(&document, name));
        let settings = root.and_then(|root| member(member(root, "metadata").unwrap_or(root), "settings"));
        let Some(settings) = settings.and_then(Value::as_object) else {
            let message = r#"expected {"omnitrace": {"settings": {"OMNITRACE_KEY": {"value": ...}}}}"#;
            return self.loaded.complain(&origin(None), message.into());
        };
        for (name, entry) in settings.iter().filter(|(name, _)| *name != "cereal_class_version") {
            let problems = self.loaded.problems.len();
            match text(member(entry, "value").unwrap_or(entry)) {
                Some(text) => self.assign(name, &text, path, None),
                None => self.loaded.complain(&origin(None), format!("{name:?} has no \"value\"")),
            }
            // The parser keeps no positions, so a fault's line is looked for, for as many as a person would read.
            if let Some(problem) = self.loaded.problems.get_mut(problems).filter(|_| problems < 100)
                && problem.origin == origin(None)
            {
                let at = content.find(&format!("\"{name}\""));
                problem.origin = origin(at.map(|at| content[..at].matches('\n').count() + 1));
            }
        }
    }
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
