//! The rings file: equal chunks, each a stretch of one ring.
//!
//! ```text
//! word 0      words committed; 0 in a free chunk
//! word 1      ring
//! word 2      position: words that the ring held before these
//! words 3-7   for the recorder's own use
//! word 8...   whole records
//! ```
//!
//! The file's version is that of the journal's header.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

/// The size of a chunk.
pub const BYTES: usize = 32 << 10;
/// Words before a chunk's records.
pub const HEAD_WORDS: usize = 8;
/// Words of records in a chunk.
pub const WORDS: usize = BYTES / 8 - HEAD_WORDS;
/// The ring that holds the definitions of names.
pub const NAME_RING: u32 = 0;

/// The records found in one chunk.
#[derive(Debug)]
pub(crate) struct Leftover {
    pub ring: u32,
    pub position: u64,
    pub words: Vec<u64>,
}

/// Copies what the rings hold, names first and each ring in order.
///
/// The recorder may be running. A chunk that it reuses during the copy is in a segment by then, so replay
/// skips the torn copy by its position. Names are read last, so they cover every event that was copied.
pub(crate) fn leftovers(path: &Path) -> io::Result<Vec<Leftover>> {
    let mut found = Vec::new();
    let mut chunk = vec![0u64; BYTES / 8];
    for names in [false, true] {
        let file = File::open(path)?;
        let count = file.metadata()?.len() / BYTES as u64;
        let mut file = BufReader::new(file);
        for _ in 0..count {
            file.read_exact(bytemuck::cast_slice_mut(&mut chunk))?;
            let ring = chunk[1] as u32;
            if let Some(words @ [_, ..]) = chunk[HEAD_WORDS..].get(..chunk[0] as usize)
                && (ring == NAME_RING) == names
            {
                found.push(Leftover { ring, position: chunk[2], words: words.to_vec() });
            }
        }
    }
    found.sort_by_key(|chunk| (chunk.ring, chunk.position));
    Ok(found)
}
