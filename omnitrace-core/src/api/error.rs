//! Why a session cannot start or finish.

use std::fmt;

/// Why a [`Session`](crate::Session) cannot start or finish. Recording itself never fails.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// Another session is running in this process.
    SessionRunning,
    /// A key or a value that was given to the builder is wrong.
    Setting(String),
    /// The files cannot be written.
    Output(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::SessionRunning => "another omnitrace session is running; finish it first",
            Self::Setting(message) | Self::Output(message) => message,
        })
    }
}

impl std::error::Error for Error {}
