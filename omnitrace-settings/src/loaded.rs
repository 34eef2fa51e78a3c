//! Settings as they are gathered, and what is wrong with them.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use crate::declared::{Setting, Settings};
use crate::foreign::{self, Translation};
use crate::key::{self, PREFIX};
use crate::lookup::nearest_key;

/// Where a value was given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// In code, or as a flag.
    Override,
    /// In the environment.
    Environment,
    /// In a config file, at this line if one can be named.
    File(PathBuf, Option<usize>),
}

/// A fault in the settings. The value that it is about was left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// Where the fault is.
    pub origin: Origin,
    /// What is wrong, and what would be right.
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.origin {
            Origin::Override => {}
            Origin::Environment => f.write_str("environment: ")?,
            Origin::File(path, None) => write!(f, "{}: ", path.display())?,
            Origin::File(path, Some(line)) => write!(f, "{}:{line}: ", path.display())?,
        }
        f.write_str(&self.message)
    }
}

/// Settings, and what came up while they were read.
#[derive(Clone, Debug, Default)]
pub struct Loaded {
    /// The result.
    pub settings: Settings,
    /// The faults.
    pub problems: Vec<Problem>,
    /// Variables that config files ask to have in the program's environment.
    pub exports: Vec<(String, String)>,
    /// By key: the part of its value that has no effect, or nothing for all of it.
    ignored: BTreeMap<String, String>,
}

impl Loaded {
    /// One line about the keys that were given and have no effect, if there are any.
    pub fn note(&self) -> Option<String> {
        let keys: Vec<_> = self.ignored.iter().map(|(key, part)| format!("{PREFIX}{key}{part}")).collect();
        (!keys.is_empty()).then(|| format!("these settings have no effect here: {}", keys.join(", ")))
    }

    pub(crate) fn complain(&mut self, origin: &Origin, message: String) {
        self.problems.push(Problem { origin: origin.clone(), message });
    }

    fn set(&mut self, setting: &'static Setting, name: &str, text: &str, origin: &Origin) {
        if !self.settings.assign(setting, text) {
            self.complain(origin, format!("{name}={text:?} is not valid: expected {}", setting.expected()));
        }
    }

    pub(crate) fn assign(&mut self, name: &str, text: &str, origin: &Origin) {
        let key = key::bare(name).0;
        self.ignored.remove(&key);
        if let Some(Translation { settings, lacking }) = foreign::translate(&key, text) {
            let ours = settings.iter().filter_map(|(key, value)| Some((Setting::find(key)?, value)));
            ours.for_each(|(setting, value)| self.set(setting, name, value, origin));
            (!lacking.is_empty()).then(|| self.ignored.insert(key, format!("={}", lacking.join("+"))));
            return;
        }
        if let Some(setting) = Setting::find(name) {
            return self.set(setting, name, text, origin);
        }
        if *origin == Origin::Environment && key::is_no_setting(&key) {
            return;
        }
        // A family such as `SAMPLING_*` must not hide a slip in one of our own keys.
        let nearest = nearest_key(&key).filter(|&nearest| nearest != key);
        let near_ours = nearest.is_some_and(|nearest| Setting::find(nearest).is_some());
        match nearest {
            _ if key::is_unsupported(&key) && !near_ours => {
                foreign::asks(&key, text).then(|| self.ignored.insert(key, String::new()));
            }
            Some(nearest) => {
                self.complain(origin, format!("unknown setting {name:?}: did you mean {PREFIX}{nearest}?"))
            }
            // Scripts and module files make up variables of their own.
            None if *origin == Origin::Environment => drop(self.ignored.insert(key, String::new())),
            None => {
                self.complain(origin, format!("unknown setting {name:?}: `omnitrace avail -S` lists them"))
            }
        }
    }
}
