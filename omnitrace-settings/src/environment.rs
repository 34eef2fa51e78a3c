//! The environment, as far as it concerns us.

use std::collections::BTreeMap;

use crate::key::{self, PREFIX};
use crate::value::Value;
use crate::{Setting, Settings};

/// A copy of the environment's variables.
#[derive(Clone, Debug, Default)]
pub struct Environment(BTreeMap<String, String>);

/// What the environment says about recording.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Wish {
    /// It asks for a recording.
    Record,
    /// It forbids one, whatever else asks.
    Never,
    /// It leaves that to the program.
    None,
    /// It would be clear but for a bad value, which this message names.
    Unclear(String),
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(variables: I) -> Self {
        Self(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

impl Environment {
    /// This process's environment.
    pub fn current() -> Self {
        let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect()
    }

    /// The same with these variables too.
    pub fn with(mut self, variables: &[(String, String)]) -> Self {
        self.0.extend(variables.iter().cloned());
        self
    }

    /// A variable's value, unless it is empty.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The variables with our prefixes, weakest first: the other prefix, then old keys, then current ones.
    pub(crate) fn assignments(&self) -> Vec<(&str, &str)> {
        let ours =
            self.0.iter().filter(|(name, _)| key::bare(name).1 && name.starts_with(char::is_uppercase));
        let mut found: Vec<_> = ours.map(|(name, value)| (name.as_str(), value.as_str())).collect();
        found.sort_by_key(|(name, _)| {
            (
                name.starts_with(PREFIX),
                Setting::find(name).is_some_and(|setting| setting.key == key::bare(name).0),
            )
        });
        found
    }

    /// The names of the variables that are Omnitrace's settings, whether or not they have an effect here.
    pub fn setting_names(&self) -> impl Iterator<Item = &str> {
        let names = self.assignments().into_iter().map(|(name, _)| name);
        names.filter(|name| Setting::find(name).is_some() || key::is_unsupported(&key::bare(name).0))
    }

    /// Scripts for Omnitrace record a program by preloading its `-dl` library.
    fn preloads_launcher_library(&self) -> bool {
        let is_it =
            |list: &str| ["libomnitrace-dl.so", "librocprof-sys-dl.so"].iter().any(|it| list.contains(it));
        self.get("LD_PRELOAD").is_some_and(is_it)
    }

    /// What these variables alone say about recording. No file is read.
    pub fn wish(&self) -> Wish {
        let mut settings = Settings::default();
        let mut unclear = None;
        for (name, text) in self.assignments() {
            if let Some(setting) = Setting::find(name)
                && ["ENABLED", "TRACE", "PROFILE"].contains(&setting.key)
                && !settings.assign(setting, text)
            {
                unclear = Some(format!("{name}={text:?} is not valid: expected {}", bool::expected()));
            }
        }
        match settings.enabled {
            Some(false) => Wish::Never,
            _ if [settings.enabled, settings.trace, settings.profile].contains(&Some(true)) => Wish::Record,
            _ if unclear.is_none() && self.preloads_launcher_library() => Wish::Record,
            _ => unclear.map_or(Wish::None, Wish::Unclear),
        }
    }
}
