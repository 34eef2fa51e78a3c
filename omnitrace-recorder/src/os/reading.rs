//! The kernel's text files.

use std::path::Path;

use super::host::uncancellable;
use super::private_files::with_private_files;

/// The text of a file in `/proc` or `/sys`, without its last newline; empty if it cannot be read.
pub fn read_trimmed(path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    let bytes = uncancellable(|| with_private_files(|| std::fs::read(path))).unwrap_or_default();
    String::from_utf8_lossy(&bytes).trim_end_matches('\n').into()
}
