//! What the process's environment says.

use omnitrace_settings::{Environment, Launch, Settings};

/// The settings of the environment and the config files.
pub fn settings() -> Settings {
    let environment = Environment::current();
    omnitrace_settings::load(&[], &environment, &Launch::current(&environment)).settings
}

/// Whether `omnitrace run` started this very process.
#[cfg(records)]
pub fn is_first_of_run() -> bool {
    std::env::var("OMNITRACE_RUN_PID") == Ok(std::os::unix::process::parent_id().to_string())
}
