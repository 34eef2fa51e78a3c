//! Appends frames to a journal's newest segment.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::format::frame::{self, Kind};
use crate::format::{layout, packing};

/// Whole records from one ring.
#[derive(Clone, Copy, Debug)]
pub struct Piece<'a> {
    /// The ring.
    pub ring: u32,
    /// How many words the ring held before these.
    pub position: u64,
    /// The records.
    pub words: &'a [u64],
}

/// The writing end of a journal.
#[derive(Debug)]
pub struct Writer<F> {
    journal: PathBuf,
    segment: u64,
    file: F,
    bytes: u64,
    frames: Vec<u8>,
}

impl<F: Write> Writer<F> {
    /// Creates the segment with this index in the folder `journal`. `keep` makes a handle of the file and its path.
    pub fn create(
        journal: &Path,
        segment: u64,
        keep: fn(File, PathBuf) -> io::Result<F>,
    ) -> io::Result<Self> {
        let path = layout::segment(journal, segment);
        let mut file = keep(File::options().append(true).create_new(true).open(&path)?, path)?;
        file.write_all(&frame::preamble())?;
        Ok(Self { journal: journal.into(), segment, file, bytes: 0, frames: Vec::new() })
    }

    /// The journal's folder.
    pub fn journal(&self) -> &Path {
        &self.journal
    }

    /// The index of the segment being written.
    pub fn segment(&self) -> u64 {
        self.segment
    }

    /// The bytes of frames in that segment, as if none were packed. So a limit on them bounds the trace too.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Appends a frame that holds `value`.
    pub fn value(&mut self, kind: Kind, value: &(impl Serialize + ?Sized)) -> io::Result<()> {
        self.bytes += frame::write(&mut self.file, kind, value)?;
        Ok(())
    }

    /// Appends one frame for each piece, in one write.
    pub fn events(&mut self, pieces: &[Piece<'_>]) -> io::Result<()> {
        const HEAD: usize = size_of::<[u64; 4]>();
        self.frames.clear();
        for piece in pieces {
            let start = self.frames.len();
            self.frames.extend([0; HEAD]);
            packing::pack(piece.words, &mut self.frames);
            let (head, payload) = self.frames[start..].split_at_mut(HEAD);
            head.copy_from_slice(bytemuck::cast_slice(&frame::head(
                Kind::EVENTS,
                piece.ring,
                piece.position,
                payload,
            )));
            self.bytes += (HEAD + payload.len().max(size_of_val(piece.words))) as u64;
        }
        self.file.write_all(&self.frames)
    }
}
