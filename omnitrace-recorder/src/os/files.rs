//! The files behind the rings.

use std::ffi::CString;
use std::fs::File;
use std::io;
use std::mem::zeroed;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::ptr::{self, NonNull};

/// Creates a file that only this user can read, for reading and writing.
pub fn create_private(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create_new(true).mode(0o600).open(path)
}

/// Maps a part of a file, shared. It reserves the blocks first: a store to a mapped hole on a full disk is SIGBUS.
pub fn map_reserved(file: &File, offset: usize, bytes: usize) -> io::Result<NonNull<u8>> {
    loop {
        // SAFETY: the call takes no pointers.
        match unsafe { libc::posix_fallocate(file.as_raw_fd(), offset as _, bytes as _) } {
            0 => return map(libc::MAP_SHARED, file.as_raw_fd(), offset, bytes),
            libc::EINTR => {}
            error => return Err(io::Error::from_raw_os_error(error)),
        }
    }
}

/// Maps zeroed memory that is in no file.
pub fn map_memory(bytes: usize) -> io::Result<NonNull<u8>> {
    map(libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0, bytes)
}

fn map(flags: libc::c_int, file: libc::c_int, offset: usize, bytes: usize) -> io::Result<NonNull<u8>> {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: the kernel picks an unused address.
    let start = unsafe { libc::mmap(ptr::null_mut(), bytes, access, flags, file, offset as _) };
    NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED).ok_or_else(io::Error::last_os_error)
}

/// Whether a mapped file in this folder can be written without the network and, once its blocks are
/// reserved, without more space. Copy-on-write file systems fail the second test, with SIGBUS.
pub fn suits_mapping(folder: &Path) -> bool {
    const TYPES: [i64; 5] = [0xef53, 0x5846_5342, 0x0102_1994, 0x794c_7630, 0xf2f5_2010]; // ext4 xfs tmpfs overlay f2fs
    file_system(folder).is_some_and(|facts| TYPES.contains(&(facts.f_type as _)))
}

/// The space that is left for files in this folder; 0 if that is not known.
pub fn free_bytes(folder: &Path) -> u64 {
    file_system(folder).map_or(0, |facts| facts.f_bavail.saturating_mul(facts.f_bsize as _))
}

fn file_system(folder: &Path) -> Option<libc::statfs> {
    let path = CString::new(folder.as_os_str().as_bytes()).ok()?;
    // SAFETY: all zeros are a valid `statfs`, and the path ends in NUL.
    unsafe {
        let mut facts: libc::statfs = zeroed();
        (libc::statfs(path.as_ptr(), &mut facts) == 0).then_some(facts)
    }
}
