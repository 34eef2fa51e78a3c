//! Descriptors that stay open while the host runs.
//!
//! A daemon closes every descriptor, and its next files get the same numbers. Ours must never be written, read
//! or closed once they are the host's.

use std::fs::File;
use std::io;
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::MetadataExt;

/// Above the numbers that programs count on getting, and below the usual limit of 1,024.
const LOWEST: libc::c_int = 600;

/// An open file, and what tells it from one that took its number.
#[derive(Debug)]
pub struct Descriptor {
    file: ManuallyDrop<File>,
    identity: (u64, u64),
}

impl Descriptor {
    pub fn new(mut file: File) -> io::Result<Self> {
        // SAFETY: the call takes only numbers.
        let copy =
            |lowest: libc::c_int| unsafe { libc::fcntl(file.as_raw_fd(), libc::F_DUPFD_CLOEXEC, lowest) };
        if let Some(number) = [LOWEST, 3].into_iter().map(copy).find(|&number| number >= 0) {
            // SAFETY: the descriptor is new, and ours.
            file = unsafe { File::from_raw_fd(number) };
        }
        let facts = file.metadata()?;
        Ok(Self { file: ManuallyDrop::new(file), identity: (facts.dev(), facts.ino()) })
    }

    /// The file, unless the host has closed it.
    pub fn get(&self) -> Option<&File> {
        self.file
            .metadata()
            .is_ok_and(|facts| (facts.dev(), facts.ino()) == self.identity)
            .then_some(&self.file)
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        if self.get().is_some() {
            // SAFETY: the file is not used again.
            unsafe { ManuallyDrop::drop(&mut self.file) };
        }
    }
}
