//! Frames on their way to a segment.

use serde::Serialize;

use crate::condenser::Condenser;
use crate::format::frame::{self, Kind};
use crate::format::{chunk, packing};
use crate::skipped::Skipped;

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

/// How events are stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// Each one, for the timeline.
    #[default]
    Whole,
    /// As totals, which is enough for the profile.
    Condensed,
    /// Each one, and the totals too, so that folding them later costs next to nothing.
    Both,
}

/// Encoded frames.
#[derive(Debug, Default)]
pub struct Batch {
    /// What is to be written.
    pub bytes: Vec<u8>,
    /// Their size as if none were packed. So a limit on this bounds the trace too.
    pub weight: u64,
}

/// The memory that encoding needs.
#[derive(Debug, Default)]
pub struct Scratch {
    condenser: Option<Box<Condenser>>,
    words: Vec<u64>,
}

const HEAD: usize = size_of::<[u64; 4]>();

impl Scratch {
    /// One that needs no more memory for any chunk.
    pub fn for_a_chunk() -> Self {
        Self { condenser: Some(Box::default()), words: Vec::with_capacity(chunk::WORDS) }
    }
}

impl Batch {
    /// One that has room for any chunk in any form.
    pub fn for_a_chunk() -> Self {
        Self { bytes: Vec::with_capacity(chunk::BYTES * 3 / 2 + 1024), weight: 0 }
    }

    /// An empty one with the same room.
    pub fn cleared(mut self) -> Self {
        self.bytes.clear();
        Self { weight: 0, ..self }
    }

    /// Adds a frame that holds `value`.
    pub fn value(&mut self, kind: Kind, value: &(impl Serialize + ?Sized)) {
        self.weight += frame::write(&mut self.bytes, kind, value).expect("a vector takes any bytes");
    }

    /// Adds a piece. One that cannot be condensed stays whole in any form.
    pub fn events(&mut self, piece: Piece<'_>, form: Form, scratch: &mut Scratch) {
        if form != Form::Whole {
            scratch.words.clear();
            scratch.condenser.get_or_insert_default().condense(piece.words, &mut scratch.words);
            let (condensed, length) = (Piece { words: &scratch.words, ..piece }, piece.words.len());
            if form == Form::Condensed && condensed.words.len() < length {
                self.weight += self.packed(Kind::CONDENSED, condensed, Some(length as u64));
                return;
            }
            if condensed.words.len() < length / 2 {
                self.packed(Kind::CONDENSED_COPY, condensed, Some(length as u64));
            }
        }
        self.weight += self.packed(Kind::EVENTS, piece, None);
    }

    /// Adds what is left of a stretch of a ring that could not be kept.
    pub fn skipped(&mut self, ring: u32, skipped: &Skipped) {
        let piece = Piece { ring, position: skipped.position, words: &skipped.records() };
        self.weight += self.packed(Kind::CONDENSED, piece, Some(skipped.length));
    }

    /// Moves the frames of another batch to the end of this one.
    pub fn append(&mut self, other: &mut Self) {
        self.bytes.append(&mut other.bytes);
        self.weight += std::mem::take(&mut other.weight);
    }

    /// Returns the frame's weight.
    fn packed(&mut self, kind: Kind, piece: Piece<'_>, stands_for: Option<u64>) -> u64 {
        let start = self.bytes.len();
        self.bytes.extend([0; HEAD]);
        self.bytes.extend(stands_for.iter().flat_map(|words| words.to_le_bytes()));
        packing::pack(piece.words, &mut self.bytes);
        let (head, payload) = self.bytes[start..].split_at_mut(HEAD);
        head.copy_from_slice(bytemuck::cast_slice(&frame::head(kind, piece.ring, piece.position, payload)));
        (HEAD + payload.len().max(size_of_val(piece.words))) as u64
    }
}
