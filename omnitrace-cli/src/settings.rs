//! The settings that a subcommand works with.

use anyhow::{Result, bail};
use omnitrace_settings::{Environment, Launch, Loaded, PREFIX, Settings};

use crate::stderr::say;

/// Names and their values.
pub type Pairs = Vec<(String, String)>;

/// A setting as a variable, whose name is the key with our prefix.
pub fn pair(key: &str, value: impl Into<String>) -> (String, String) {
    (format!("{PREFIX}{key}"), value.into())
}

/// The settings, if nothing is wrong with them.
pub fn load(flags: &[(String, String)], environment: &Environment, launch: &Launch) -> Result<Loaded> {
    checked(omnitrace_settings::load(flags, environment, launch))
}

/// The same for settings that are loaded.
pub fn checked(loaded: Loaded) -> Result<Loaded> {
    if let Some((last, others)) = loaded.problems.split_last() {
        others.iter().for_each(say);
        bail!("{last}");
    }
    loaded.note().into_iter().for_each(say);
    Ok(loaded)
}

/// The settings that were given, as the variables that hand them on to another process.
pub fn variables(settings: &Settings) -> impl Iterator<Item = (String, String)> {
    settings.to_pairs().into_iter().map(|(key, value)| pair(&key, value))
}

/// This process's launch, for the program of these words.
pub fn launch_of<'a>(
    words: impl IntoIterator<Item = &'a std::ffi::OsString>,
    environment: &Environment,
) -> Launch {
    let command = words.into_iter().map(|word| word.to_string_lossy().into_owned()).collect();
    Launch { command, ..Launch::current(environment) }
}
