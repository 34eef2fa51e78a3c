//! Descriptors that stay open while the host runs.
//!
//! A daemon closes every descriptor, and its next files get the same numbers. Ours must never be written, read
//! or closed once they are the host's.

use std::fs::File;
use std::io::{self, Read, Write};
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use omnitrace_journal::Source;
use omnitrace_journal::format::header::Holder;

/// Above the numbers that programs count on getting, and below the usual limit of 1,024.
const LOWEST: libc::c_int = 600;

/// An open file, and what tells it from one that took its number.
#[derive(Debug)]
pub struct Descriptor {
    file: ManuallyDrop<File>,
    identity: Identity,
    /// Gives what tells it from others of its kind.
    serial: fn(&File) -> Option<u64>,
    own_serial: Option<u64>,
}

/// A file's device and inode, and its birth, since a removed file's inode goes to the next new one.
type Identity = (u64, u64, Option<SystemTime>);

fn identity(file: &File) -> io::Result<Identity> {
    file.metadata().map(|facts| (facts.dev(), facts.ino(), facts.created().ok()))
}

impl Descriptor {
    /// For a file that has an inode of its own.
    pub fn new(file: File) -> io::Result<Self> {
        Self::anonymous(file, |_| None)
    }

    /// For one that shares its inode with every eventfd, epoll and timerfd. `serial` may be asked about any of those.
    pub fn anonymous(mut file: File, serial: fn(&File) -> Option<u64>) -> io::Result<Self> {
        // SAFETY: the call takes only numbers.
        let copy =
            |lowest: libc::c_int| unsafe { libc::fcntl(file.as_raw_fd(), libc::F_DUPFD_CLOEXEC, lowest) };
        if let Some(number) = [LOWEST, 3].into_iter().map(copy).find(|&number| number >= 0) {
            // SAFETY: the descriptor is new, and ours.
            file = unsafe { File::from_raw_fd(number) };
        }
        Ok(Self {
            identity: identity(&file)?,
            serial,
            own_serial: serial(&file),
            file: ManuallyDrop::new(file),
        })
    }

    /// The file, unless the host has closed it.
    pub fn get(&self) -> Option<&File> {
        let is_same = identity(&self.file).is_ok_and(|identity| identity == self.identity);
        (is_same && (self.serial)(&self.file) == self.own_serial).then_some(&self.file)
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

/// A file that grows for as long as a recording runs. It is opened again if the host closes it.
#[derive(Debug)]
pub struct KeptFile {
    descriptor: Descriptor,
    path: PathBuf,
    /// Where the next read starts. Writes go to the end.
    position: u64,
}

impl KeptFile {
    pub fn new(file: File, path: PathBuf) -> io::Result<Self> {
        Ok(Self { descriptor: Descriptor::new(file)?, path, position: 0 })
    }

    /// Opens a file of the journal, to be read from this position.
    pub fn source(path: &Path, position: u64) -> io::Result<Source> {
        Ok(Box::new(Self { position, ..Self::new(File::open(path)?, path.into())? }))
    }

    pub fn get(&mut self) -> io::Result<&File> {
        if self.descriptor.get().is_none() {
            self.descriptor = Descriptor::new(File::options().read(true).append(true).open(&self.path)?)?;
        }
        match self.descriptor.file.metadata()?.nlink() {
            0 => Err(io::Error::other("it has been removed")),
            _ => Ok(&self.descriptor.file),
        }
    }
}

impl Read for KeptFile {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let position = self.position;
        let count = std::os::unix::fs::FileExt::read_at(self.get()?, bytes, position)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Write for KeptFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.get()?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A lock on a file. A mapping holds it rather than a descriptor, so the host cannot close it, and a forked child
/// has no share in it. Where the file system has no locks, that mapping shows in `/proc` that the process records.
#[derive(Debug)]
pub struct FileLock {
    page: Option<usize>,
    is_locked: bool,
}

impl FileLock {
    /// Having neither the lock nor the mapping is no reason to stop, as long as readers are told.
    pub fn new(path: &Path) -> io::Result<Self> {
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        let is_locked = file.lock().is_ok();
        // SAFETY: the kernel picks an unused address, which is never touched.
        let map = |flags| unsafe {
            let page = libc::mmap(std::ptr::null_mut(), 1, libc::PROT_NONE, flags, file.as_raw_fd(), 0);
            (page != libc::MAP_FAILED).then(|| {
                libc::madvise(page, 1, libc::MADV_DONTFORK);
                page.expose_provenance()
            })
        };
        Ok(Self { page: [libc::MAP_SHARED, libc::MAP_PRIVATE].into_iter().find_map(map), is_locked })
    }

    /// What a reader may go by.
    pub fn holder(&self) -> Holder {
        let holder = |_| Holder { has_lock: self.is_locked, pid_namespace: Holder::pid_namespace() };
        self.page.map(holder).unwrap_or_default()
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        if let Some(page) = self.page {
            // SAFETY: this is the mapping from `new`.
            unsafe { libc::munmap(std::ptr::with_exposed_provenance_mut(page), 1) };
        }
    }
}
