//! Appends frames to a journal's newest segment.

use std::fs::File;
use std::io::{self, IoSlice, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::format::frame::{self, Frame, Kind};
use crate::format::layout;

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
pub struct Writer {
    journal: PathBuf,
    segment: u64,
    file: File,
    bytes: u64,
}

impl Writer {
    /// Creates the segment with this index in the folder `journal`.
    pub fn create(journal: &Path, segment: u64) -> io::Result<Self> {
        let mut file =
            File::options().append(true).create_new(true).open(layout::segment(journal, segment))?;
        file.write_all(&frame::preamble())?;
        Ok(Self { journal: journal.into(), segment, file, bytes: 0 })
    }

    /// The journal's folder.
    pub fn journal(&self) -> &Path {
        &self.journal
    }

    /// The index of the segment being written.
    pub fn segment(&self) -> u64 {
        self.segment
    }

    /// The bytes of frames in that segment.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// The open segment, for a caller that must check or replace the descriptor.
    pub fn file_mut(&mut self) -> &mut File {
        &mut self.file
    }

    /// Appends a frame that holds `value`.
    pub fn cold(&mut self, kind: Kind, value: &(impl Serialize + ?Sized)) -> io::Result<()> {
        self.bytes += frame::write(&mut self.file, kind, value)?;
        Ok(())
    }

    /// Appends one frame for each piece, without copying the records in user space.
    pub fn events(&mut self, pieces: &[Piece<'_>]) -> io::Result<()> {
        let head = |piece: &Piece| {
            Frame { kind: Kind::EVENTS, ring: piece.ring, position: piece.position, payload: piece.words }
                .head()
        };
        let heads: Vec<_> = pieces.iter().map(head).collect();
        let parts = heads.iter().zip(pieces).flat_map(|(head, piece)| [&head[..], piece.words]);
        let mut slices: Vec<_> = parts.map(|words| IoSlice::new(bytemuck::cast_slice(words))).collect();
        let mut rest = &mut slices[..];
        while !rest.is_empty() {
            match self.file.write_vectored(rest) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(written) => {
                    self.bytes += written as u64;
                    IoSlice::advance_slices(&mut rest, written);
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
