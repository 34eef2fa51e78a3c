//! Files and frames. Every journal file but the rings is a preamble and a series of frames.
//!
//! ```text
//! preamble   "OMNITRJ\n", version: u32, 4 zero bytes
//! frame      word 0   kind: u32, payload words: u32
//!            word 1   ring        (events only)
//!            word 2   position    (events only: words that the ring held before these)
//!            word 3   XXH3-64 of words 0 to 2, xor XXH3-64 of the payload
//!            payload
//! ```
//!
//! A reader skips frames of a kind that it does not know.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;

use serde::Serialize;
use twox_hash::XxHash3_64;

use super::{FRAME_LIMIT, VERSION, codec};
use crate::Error;

const MAGIC: [u8; 8] = *b"OMNITRJ\n";

/// What a frame holds. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind(pub u32);

impl Kind {
    /// The [`Header`](super::header::Header).
    pub const HEADER: Self = Self(1);
    /// Records of one ring, [packed](super::packing).
    pub const EVENTS: Self = Self(2);
    /// Ticks and monotonic nanoseconds, read together after the events that follow were recorded.
    pub const CLOCK: Self = Self(3);
    /// The [`Tallies`](super::tally::Tallies) so far.
    pub const TALLIES: Self = Self(4);
    /// The current names of running threads, by ring.
    pub const THREAD_NAMES: Self = Self(5);
    /// The session was finished. No payload.
    pub const FINISH: Self = Self(6);
    /// Sampled frames, each with the names of its functions from the outermost. Only release 1.0 writes it.
    pub const SYMBOLS: Self = Self(7);
    /// Stands for records of one ring: how many words those were, then fewer records, packed. They give the same profile
    /// and no timeline, unless an [`Outage`](super::outage::Outage) counts what they lack.
    pub const CONDENSED: Self = Self(8);
    /// The same for the frame of events that follows, for a reader that wants no timeline.
    pub const CONDENSED_COPY: Self = Self(9);
    /// A monotonic time. The frames so far account for every event before it.
    pub const FLUSHED: Self = Self(10);
    /// An [`Outage`](super::outage::Outage).
    pub const OUTAGE: Self = Self(11);
    /// The [`Holder`](super::header::Holder), after the header.
    pub const HOLDER: Self = Self(12);
    /// The monotonic time at which the program was done, and the recorder began to finish.
    pub const STOPPED: Self = Self(13);
    /// Sampled frames, each with its [functions](super::function::Function) from the outermost.
    pub const FUNCTIONS: Self = Self(14);
    /// A [`SlowCall`](super::slow_call::SlowCall).
    pub const SLOW_CALL: Self = Self(15);
}

/// The bytes that start a file.
pub fn preamble() -> [u8; 16] {
    let mut bytes = [0; 16];
    bytes[..8].copy_from_slice(&MAGIC);
    bytes[8..12].copy_from_slice(&VERSION.to_le_bytes());
    bytes
}

/// One frame.
#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    /// What it holds.
    pub kind: Kind,
    /// The ring that its events come from.
    pub ring: u32,
    /// How many words that ring held before these.
    pub position: u64,
    /// Depends on the kind.
    pub payload: &'a [u64],
}

/// The four words that go before a payload of whole words.
pub fn head(kind: Kind, ring: u32, position: u64, payload: &[u8]) -> [u64; 4] {
    let head = [(payload.len() as u64 / 8) << 32 | u64::from(kind.0), ring.into(), position];
    let hash = XxHash3_64::oneshot(bytemuck::cast_slice(&head)) ^ XxHash3_64::oneshot(payload);
    [head[0], head[1], head[2], hash]
}

/// Writes `value` as one frame, and returns the bytes written.
pub fn write(out: &mut impl Write, kind: Kind, value: &(impl Serialize + ?Sized)) -> io::Result<u64> {
    let payload = codec::to_words(value);
    let words = [&head(kind, 0, 0, bytemuck::cast_slice(&payload))[..], &payload].concat();
    out.write_all(bytemuck::cast_slice(&words))?;
    Ok(8 * words.len() as u64)
}

/// Replaces the file at `path` in one step: a reader sees all of the old frames or all of the new.
pub fn commit(path: &Path, frames: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> io::Result<()> {
    let draft = path.with_extension("draft");
    let mut out = BufWriter::new(File::create(&draft)?);
    let written = out.write_all(&preamble()).and_then(|()| frames(&mut out)).and_then(|()| out.flush());
    written.and_then(|()| fs::rename(&draft, path)).inspect_err(|_| _ = fs::remove_file(&draft))
}

/// Reads the frames of one file in turn.
pub struct Frames<R> {
    source: BufReader<R>,
    payload: Vec<u64>,
    offset: u64,
}

impl<R: Read> Frames<R> {
    /// Checks the preamble.
    pub fn new(source: R) -> Result<Self, Error> {
        let mut frames = Self::after(source, preamble().len() as u64);
        let mut words = [0u64; 2];
        frames.source.read_exact(bytemuck::cast_slice_mut(&mut words))?;
        match words[1] as u32 {
            _ if words[0].to_le_bytes() != MAGIC => Err(Error::NotAJournal),
            0 => Err(Error::NotAJournal),
            1..=VERSION => Ok(frames),
            version => Err(Error::NewerFormat(version)),
        }
    }

    /// For a source that starts this many bytes into its file: at the preamble, or at a frame.
    pub(crate) fn at(source: R, offset: u64) -> Result<Self, Error> {
        if offset == 0 { Self::new(source) } else { Ok(Self::after(source, offset)) }
    }

    fn after(source: R, offset: u64) -> Self {
        Self { source: BufReader::with_capacity(64 << 10, source), payload: Vec::new(), offset }
    }

    /// Where the next frame starts in the file.
    pub(crate) fn offset(&self) -> u64 {
        self.offset
    }

    /// The next frame, or `None` at the end of the file.
    pub fn read(&mut self) -> Result<Option<Frame<'_>>, Error> {
        if self.source.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let mut head = [0u64; 4];
        self.source.read_exact(bytemuck::cast_slice_mut(&mut head))?;
        let words = (head[0] >> 32) as usize;
        if words > FRAME_LIMIT / 8 {
            return Err(Error::Damaged("a frame has an impossible length"));
        }
        if self.payload.len() < words {
            self.payload.resize(words, 0);
        }
        let payload = &mut self.payload[..words];
        self.source.read_exact(bytemuck::cast_slice_mut(payload))?;
        let payload = &*payload;
        let frame = Frame { kind: Kind(head[0] as u32), ring: head[1] as u32, position: head[2], payload };
        // A fuzzer cannot guess checksums.
        if cfg!(fuzzing)
            || self::head(frame.kind, frame.ring, frame.position, bytemuck::cast_slice(payload)) == head
        {
            self.offset += 8 * (head.len() + words) as u64;
            Ok(Some(frame))
        } else {
            Err(Error::Damaged("a checksum does not match"))
        }
    }
}
