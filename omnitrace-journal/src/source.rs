//! How a journal's files are read inside the recording process, whose program may close any descriptor and reuse its number.

use std::io::{self, Read};
use std::path::Path;

/// An open file.
pub type Source = Box<dyn Read + Send>;

/// Opens a file, to be read from this position.
pub type Opener = fn(&Path, u64) -> io::Result<Source>;
