//! The kernel's text files.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::descriptor::Descriptor;
use super::host::uncancellable;
use super::private_files::with_private_files;

/// The text of a file in `/proc` or `/sys`, without its last newline; empty if it cannot be read.
pub fn read_trimmed(path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    // Such a file gives its size as 0, from which `fs::read` would feel its way up in many small reads.
    let mut bytes = Vec::with_capacity(8 << 10);
    let read = || File::open(path)?.take(u64::MAX).read_to_end(&mut bytes);
    if uncancellable(|| with_private_files(read)).is_err() {
        bytes.clear();
    }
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
        self.held_text().unwrap_or_else(|| read_trimmed(self.0))
    }

    /// The same without opening it again.
    pub(super) fn held_text(&self) -> Option<String> {
        let mut bytes = [0; 4096];
        let length = self.1.as_ref()?.get()?.read_at(&mut bytes, 0).ok()?;
        Some(String::from_utf8_lossy(&bytes[..length]).into())
    }
}
