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
//! The file starts with a [cover](super::cover). Its version is that of the journal's header.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use super::cover;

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

/// A copy of the rings file.
#[derive(Debug, Default)]
pub(crate) struct Rings {
    pub bytes: u64,
    pub cover: Option<[u64; cover::WORDS]>,
    /// Names first, and each ring in order.
    pub leftovers: Vec<Leftover>,
}

impl Rings {
    /// The recorder may be running. A chunk that it reuses during the copy is in a segment by then, so replay
    /// skips the torn copy by its position. Names are read last, so they cover every event that was copied.
    pub fn read(path: &Path) -> io::Result<Self> {
        // A header can name anything, and a pipe would never answer.
        if !path.metadata()?.is_file() {
            return Ok(Self::default());
        }
        let (mut file, mut rings) = (File::open(path)?, Self::default());
        let mut chunk = vec![0u64; BYTES / 8];
        for names in [false, true] {
            rings.bytes = file.metadata()?.len();
            file.rewind()?;
            for index in 0..rings.bytes / BYTES as u64 {
                file.read_exact(bytemuck::cast_slice_mut(&mut chunk))?;
                // In a chunk, the word of the identity is a ring's number.
                if index == 0 && chunk[0] == 0 && chunk[cover::IDENTITY] > u32::MAX.into() {
                    rings.cover = chunk.first_chunk().copied();
                }
                let ring = chunk[1] as u32;
                if let Some(words @ [_, ..]) = chunk[HEAD_WORDS..].get(..chunk[0] as usize)
                    && (ring == NAME_RING) == names
                {
                    rings.leftovers.push(Leftover { ring, position: chunk[2], words: words.to_vec() });
                }
            }
        }
        rings.leftovers.sort_by_key(|chunk| (chunk.ring, chunk.position));
        Ok(rings)
    }
}
