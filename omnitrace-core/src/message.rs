//! What passes between a copy of this crate and the recorder. Later releases only add variants.

use serde::{Deserialize, Serialize};

/// Stands for one open region of one thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Token(pub u64);

impl Token {
    /// No region was opened.
    pub const NONE: Self = Self(0);
}

/// How a recording call went. The numbers are those of the C API.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Status(pub i32);

impl Status {
    /// It was taken.
    pub const DONE: Self = Self(0);
    /// No session runs.
    pub const DORMANT: Self = Self(1);
    /// An argument was wrong.
    pub const BAD_VALUE: Self = Self(2);
}

/// A rare request to the recorder.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// Start a session that the caller owns, with these settings.
    Start(Vec<(String, String)>),
    /// Finish the session with this number.
    Finish(u32),
    /// Start a session as if the environment had asked, unless one runs.
    Init,
    /// Finish the session that the environment or [`Request::Init`] started.
    Finalize,
    /// The environment has changed, and may now ask.
    Reconsider,
    /// Pause or resume new regions on all threads.
    Pause(bool),
    /// Pause or resume new regions on this thread.
    PauseThread(bool),
}

/// The recorder's answer.
#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    /// Nothing is being recorded.
    Dormant,
    /// The request was met.
    Done,
    /// The session with this number runs.
    Started(u32),
    /// The session is finished, and its journal is here.
    Finished(Vec<u8>),
    /// Another session runs.
    Busy,
    /// A setting is wrong.
    BadSetting(String),
    /// The system refused.
    Failed(String),
}

#[cfg(feature = "reports")]
pub use omnitrace_report::Report;

/// Without the feature there is never a report.
#[cfg(not(feature = "reports"))]
pub enum Report {}

/// A finished recording, as the copy that asked for its end gets it.
pub struct Finished {
    /// The journal's folder.
    pub journal: std::path::PathBuf,
    /// What it holds.
    pub report: Option<Report>,
}
