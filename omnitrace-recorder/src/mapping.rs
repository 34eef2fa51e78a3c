//! The memory of the rings: a shared mapping of a file, which the kernel keeps when the process is killed.

#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::ptr::{self, NonNull};

use omnitrace_journal::format::chunk::BYTES;
use omnitrace_journal::format::tally::Tally;

use crate::os::{self, KeptFile};
use crate::ring::{Chunk, Store};
use crate::tallies;

const _: () = assert!(size_of::<Chunk>() == BYTES);

/// The file grows by this many chunks at a time: a whole number of pages of any size.
const STEP: usize = 16;

pub struct Mapping {
    /// `None` once the file has refused to grow.
    file: Option<KeptFile>,
    extents: Vec<NonNull<Chunk>>,
}

// SAFETY: the pointers are only kept to unmap them.
unsafe impl Send for Mapping {}

impl Mapping {
    pub fn new(file: KeptFile) -> Self {
        Self { file: Some(file), extents: Vec::new() }
    }

    fn extent(&mut self) -> io::Result<NonNull<Chunk>> {
        let offset = self.extents.len() * STEP * BYTES;
        if let Some(Ok(extent)) = self.file.as_mut().map(|file| extend(file.get()?, offset)) {
            return Ok(extent);
        }
        self.file = None;
        tallies::add(Tally::UNSAVED_CHUNKS, STEP as u64);
        map(libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0)
    }
}

/// Reserves the blocks first: a store to a mapped hole on a full disk is SIGBUS.
fn extend(file: &File, offset: usize) -> io::Result<NonNull<Chunk>> {
    loop {
        // SAFETY: the call takes no pointers.
        match unsafe { libc::posix_fallocate(file.as_raw_fd(), offset as _, (STEP * BYTES) as _) } {
            0 => return map(libc::MAP_SHARED, file.as_raw_fd(), offset),
            libc::EINTR => {}
            error => return Err(io::Error::from_raw_os_error(error)),
        }
    }
}

fn map(flags: libc::c_int, file: libc::c_int, offset: usize) -> io::Result<NonNull<Chunk>> {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: the kernel picks an unused address.
    let start = unsafe { libc::mmap(ptr::null_mut(), STEP * BYTES, access, flags, file, offset as _) };
    NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED).ok_or_else(io::Error::last_os_error)
}

// SAFETY: each extent is new, zeroed memory, and stays mapped until the drop.
unsafe impl Store for Mapping {
    fn grow(&mut self) -> Vec<NonNull<Chunk>> {
        let Some(Ok(start)) = os::protect_host(|| os::with_file_io(|| self.extent())) else {
            return Vec::new();
        };
        self.extents.push(start);
        // SAFETY: the extent holds `STEP` chunks.
        (0..STEP).map(|index| unsafe { start.add(index) }).collect()
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        for extent in &self.extents {
            // SAFETY: the pool that used these chunks is gone.
            unsafe { libc::munmap(extent.as_ptr().cast(), STEP * BYTES) };
        }
    }
}
