//! Why a journal, or a part of one, cannot be read.

use std::{fmt, io};

use crate::format::VERSION;

/// Why a journal file cannot be read further.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The file system refused.
    Io(io::Error),
    /// The file does not start with the journal's magic number.
    NotAJournal,
    /// A later release wrote the file, in this format version.
    NewerFormat(u32),
    /// The file is not there, though others follow it.
    Missing,
    /// The file ends inside a frame.
    CutOff,
    /// The bytes are not what a writer produces.
    Damaged(&'static str),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) => error.fmt(f),
            Self::NotAJournal => f.write_str("not an omnitrace journal file"),
            Self::NewerFormat(version) => {
                write!(f, "journal format {version} needs a newer omnitrace; this one reads up to {VERSION}")
            }
            Self::Missing => f.write_str("missing"),
            Self::CutOff => f.write_str("cut off"),
            Self::Damaged(what) => write!(f, "damaged ({what})"),
        }
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::UnexpectedEof { Self::CutOff } else { Self::Io(error) }
    }
}
