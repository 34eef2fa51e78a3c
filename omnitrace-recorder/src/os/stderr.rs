//! Messages for the user.

use std::{fmt, io};

use super::host::{protect_host, with_file_io};

/// Writes to stderr without the standard library's lock, which a forked child may find held.
pub fn print(text: &str) {
    let write = || {
        let mut rest = text.as_bytes();
        while !rest.is_empty() {
            // SAFETY: the pointer and the length are those of a slice.
            match usize::try_from(unsafe { libc::write(2, rest.as_ptr().cast(), rest.len()) }) {
                Ok(written @ 1..) => rest = &rest[written..],
                _ if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
                _ => break,
            }
        }
    };
    protect_host(|| with_file_io(write));
}

/// Tells the user something, on one line.
pub fn say(message: impl fmt::Display) {
    let message = message.to_string();
    let plain = |c: char| if c.is_control() { c.escape_default().collect() } else { c.to_string() };
    print(&format!("omnitrace: {}\n", message.chars().map(plain).collect::<String>()));
}
