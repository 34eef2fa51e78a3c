//! The start of the rings file: whose it is, and how far the journal has come.
//!
//! The recorder keeps it in a mapping, so it is current after a kill, and can name an error when no file can be
//! written. It tells a reader whether the rings and the segments that it has found are all that there were.
//!
//! ```text
//! word 0       0, as in a free chunk
//! words 1-6    see the constants
//! words 8-39   the error that keeps the journal from being written: UTF-8, padded with zeros
//! ```

use super::header::Header;

/// The room that it takes in the file: a whole number of chunks, and of pages of any size.
pub const BYTES: usize = 64 << 10;
/// The words that are in use.
pub const WORDS: usize = 40;

/// The index of the word that holds [`identity`].
pub const IDENTITY: usize = 1;
/// The size of the rings file.
pub const FILE_BYTES: usize = 2;
/// The index of the segment that is being written.
pub const SEGMENT: usize = 3;
/// How much of it has been written.
pub const SEGMENT_BYTES: usize = 4;
/// How many chunks are in plain memory, since the file could not grow.
pub const UNSAVED_CHUNKS: usize = 5;
/// Not 0 once the session has ended.
pub const ENDED: usize = 6;
/// The first word of the error.
pub const ERROR: usize = 8;

/// What tells one recording's rings from another's.
pub fn identity(header: &Header) -> u64 {
    (header.start_unix_ns ^ header.start_ns.rotate_left(32) ^ u64::from(header.pid)) | 1 << 63
}

/// The error in a cover, if there is one.
pub(crate) fn error(cover: &[u64; WORDS]) -> Option<String> {
    let text = String::from_utf8_lossy(bytemuck::cast_slice(&cover[ERROR..]));
    Some(text.trim_end_matches('\0').to_owned()).filter(|text| !text.is_empty())
}
