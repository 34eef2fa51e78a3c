//! Why a question has no answer.

use std::path::PathBuf;
use std::{env, fmt, io};

/// Why a question has no answer.
#[derive(Debug)]
pub enum Error {
    /// The folder cannot be listed.
    Folder(PathBuf, io::Error),
    /// The path is that of a file.
    NotAFolder(PathBuf),
    /// The folder holds nothing.
    Empty(PathBuf),
    /// It holds other things than journals.
    NoJournal(PathBuf),
    /// A journal is there, but cannot be opened.
    Journal(PathBuf, omnitrace_journal::Error),
    /// The filter leaves no process.
    NoSuchRank,
    /// The temporary file that holds what does not fit into memory has failed.
    Scratch(io::Error),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(path, error) => write!(f, "cannot read {}: {error}", path.display()),
            Self::NotAFolder(path) => {
                write!(f, "{} is a file; give the folder that holds the journal", path.display())
            }
            Self::Empty(path) => {
                write!(f, "{} is empty: there is no omnitrace journal in it", path.display())
            }
            Self::NoJournal(path) => write!(
                f,
                "there is no omnitrace journal in or below {}; traces and profiles alone cannot be read",
                path.display()
            ),
            Self::Journal(path, error) => write!(f, "{}: {error}", path.display()),
            Self::NoSuchRank => f.write_str("the run has no such rank"),
            Self::Scratch(error) => {
                write!(f, "cannot sort the events in {} (TMPDIR): {error}", env::temp_dir().display())
            }
        }
    }
}

impl std::error::Error for Error {}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        let kind = match &error {
            Error::Folder(_, cause) | Error::Scratch(cause) => cause.kind(),
            Error::NotAFolder(_) => io::ErrorKind::NotADirectory,
            Error::Empty(_) | Error::NoJournal(_) | Error::NoSuchRank => io::ErrorKind::NotFound,
            Error::Journal(..) => io::ErrorKind::InvalidData,
        };
        Self::new(kind, error)
    }
}
