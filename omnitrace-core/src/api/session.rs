//! Sessions: a recording that the program starts and finishes itself.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use super::call_tree::CallTree;
use super::error::Error;
use crate::finished::Finished;
use crate::link;
use crate::wire::{Reply, Request};

/// A recording, which ends when it is finished or dropped, or when the process exits.
///
/// One runs at a time, and another may follow it. If the environment has already started a recording, a
/// session takes it over with all its events. With `OMNITRACE_ENABLED=0` a session records nothing.
///
/// ```
/// # use omnitrace_core as omnitrace;
/// # let folder = std::env::temp_dir().join(format!("omnitrace-example-{}", std::process::id()));
/// let session = omnitrace::Session::builder().output_path(&folder).start()?;
/// for _ in 0..3 {
///     let _region = omnitrace::region("work");
/// }
/// let run = session.finish()?;
/// assert_eq!(run.call_tree().find(&["work"]).map(|node| node.count()), Some(3));
/// # std::fs::remove_dir_all(folder).unwrap();
/// # Ok::<(), omnitrace::Error>(())
/// ```
#[must_use = "the recording ends when the session is dropped"]
#[derive(Debug)]
pub struct Session {
    number: Option<u32>,
}

impl Session {
    /// Starts a session with the settings of the environment and the config files.
    pub fn start() -> Result<Self, Error> {
        Self::builder().start()
    }

    /// Prepares a session with settings of its own.
    pub fn builder() -> Builder {
        Builder { overrides: Vec::new(), refusal: None }
    }

    /// Ends the recording and writes its files. Regions that are still open are marked incomplete.
    pub fn finish(mut self) -> Result<Run, Error> {
        Ok(self.end()?.map(Run::new).unwrap_or_default())
    }

    fn end(&mut self) -> Result<Option<Finished>, Error> {
        match self.number.take() {
            #[cfg(records)]
            Some(number) => crate::session::finish(number).map_err(Error::Output),
            _ => Ok(None),
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Err(error) = self.end() {
            link::say(error);
        }
    }
}

/// The session of `#[omnitrace::main]`. The program runs whether or not it starts.
pub fn main_session() -> Option<Session> {
    Session::start().inspect_err(|error| link::say(format_args!("{error}; nothing is recorded"))).ok()
}

/// The settings of a [`Session`]. They beat the environment and the config files.
#[must_use = "call `start`"]
#[derive(Clone, Debug)]
pub struct Builder {
    overrides: Vec<(String, String)>,
    refusal: Option<String>,
}

impl Builder {
    /// The output folder. It may hold placeholders such as `%pid%`, and must be UTF-8.
    pub fn output_path(mut self, path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        self.refusal = path.to_str().is_none().then(|| format!("the output path {path:?} is not UTF-8"));
        self.set("OUTPUT_PATH", path.display())
    }

    /// Whether the files go into a subfolder named after the time. They do by default.
    pub fn time_output(self, on: bool) -> Self {
        self.set("TIME_OUTPUT", on)
    }

    /// Whether to write the Perfetto trace. Turning on only this turns the profile off.
    pub fn trace(self, on: bool) -> Self {
        self.set("TRACE", on)
    }

    /// Whether to write the profile. Turning on only this turns the trace off.
    pub fn profile(self, on: bool) -> Self {
        self.set("PROFILE", on)
    }

    /// Any setting, by its key with or without `OMNITRACE_`. [`Self::start`] checks it.
    pub fn set(mut self, key: &str, value: impl Display) -> Self {
        self.overrides.push((key.into(), value.to_string()));
        self
    }

    /// Starts the session.
    pub fn start(self) -> Result<Session, Error> {
        if let Some(message) = self.refusal {
            return Err(Error::Setting(message));
        }
        match link::request(&Request::Start(self.overrides)) {
            Reply::Started(number) => Ok(Session { number: Some(number) }),
            Reply::Busy => Err(Error::SessionRunning),
            Reply::BadSetting(message) => Err(Error::Setting(message)),
            Reply::Failed(message) => Err(Error::Output(message)),
            _ => Ok(Session { number: None }),
        }
    }
}

/// What a finished session leaves.
#[derive(Clone, Debug, Default)]
pub struct Run {
    folder: Option<PathBuf>,
    files: Vec<PathBuf>,
    call_tree: CallTree,
}

impl Run {
    fn new(finished: Finished) -> Self {
        let folder = finished.journal.parent().map(Into::into);
        match finished.report {
            #[cfg(feature = "reports")]
            Some(report) => Self { folder, call_tree: CallTree::new(&report), files: report.files },
            _ => Self { folder, ..Self::default() },
        }
    }

    /// The folder that holds the journal and the reports; `None` if nothing was recorded.
    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// The reports. Without the feature `reports` there are none.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The profile, with all threads together. Without the feature `reports` it is empty.
    pub fn call_tree(&self) -> &CallTree {
        &self.call_tree
    }
}
