//! The files behind the rings.

use std::ffi::CString;
use std::fs::File;
use std::io;
use std::mem::zeroed;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

/// Creates a file that only this user can read, for reading and writing.
pub fn create_private(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create_new(true).mode(0o600).open(path)
}

/// Whether a mapped file in this folder can be written without the network and, once its blocks are
/// reserved, without more space. Copy-on-write file systems fail the second test, with SIGBUS.
pub fn suits_mapping(folder: &Path) -> bool {
    const TYPES: [i64; 5] = [0xef53, 0x5846_5342, 0x0102_1994, 0x794c_7630, 0xf2f5_2010]; // ext4 xfs tmpfs overlay f2fs
    let Ok(path) = CString::new(folder.as_os_str().as_bytes()) else { return false };
    // SAFETY: all zeros are a valid `statfs`, and the path ends in NUL.
    unsafe {
        let mut facts: libc::statfs = zeroed();
        libc::statfs(path.as_ptr(), &mut facts) == 0 && TYPES.contains(&(facts.f_type as _))
    }
}
