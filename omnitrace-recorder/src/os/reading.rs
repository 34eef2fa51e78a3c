//! The kernel's text files.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::descriptor::Descriptor;
use super::host::uncancellable;
use super::private_files::with_private_files;

/// The text of a file in `/proc` or `/sys`, without its last newline; empty if it cannot be read.
pub fn read_trimmed(path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    let bytes = uncancellable(|| with_private_files(|| std::fs::read(path))).unwrap_or_default();
    String::from_utf8_lossy(&bytes).trim_end_matches('\n').into()
}

/// A short one that is read again and again. It stays open, unless the host closes it.
pub struct KernelFile(&'static str, Option<Descriptor>);

impl KernelFile {
    pub fn open(path: &'static str) -> Self {
        Self(path, File::open(path).and_then(Descriptor::new).ok())
    }

    /// Its first 4 KiB at least.
    pub fn text(&self) -> String {
        let mut bytes = [0; 4096];
        match self.1.as_ref().and_then(Descriptor::get).and_then(|file| file.read_at(&mut bytes, 0).ok()) {
            Some(length) => String::from_utf8_lossy(&bytes[..length]).into(),
            None => read_trimmed(self.0),
        }
    }
}
