//! A call that was slow, with all that was done for it. A file of these takes the place of a folded segment.

use std::fs::File;
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::codec;
use super::frame::{self, Frames, Kind};
use crate::Error;

/// A call and what was inside it, on any thread.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SlowCall {
    /// The call itself, and then each slice followed by those inside it.
    pub slices: Vec<Slice>,
    /// It held too much, and what was inside it counts as calls of their own.
    pub is_hollow: bool,
}

/// One part of a [`SlowCall`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Slice {
    /// What it is.
    pub role: Role,
    /// The id of its name.
    pub name: u32,
    /// How many slices of the call are around it.
    pub depth: u32,
    /// Its begin.
    pub begin_ns: u64,
    /// Its end.
    pub end_ns: u64,
    /// Its first arguments and, for a life, the time that it was runnable.
    pub attachments: Box<[u64]>,
}

/// What a [`Slice`] is. The order is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// A region on a thread.
    Region,
    /// The life of a future, or a span.
    Life,
    /// A poll of the future around it. The regions in that poll stand beside it.
    Poll,
}

impl Slice {
    /// How long it lasted.
    pub fn ns(&self) -> u64 {
        self.end_ns.saturating_sub(self.begin_ns)
    }
}

/// Appends the frame of a call.
pub(crate) fn encode(call: &SlowCall, frames: &mut Vec<u8>) {
    frame::write(frames, Kind::SLOW_CALL, call).expect("a vector takes any bytes");
}

/// Gives each call in a file. The recorder may have removed it.
pub(crate) fn read(path: &Path, mut take: impl FnMut(&SlowCall)) -> Result<(), Error> {
    let mut frames = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        file => Frames::new(file?)?,
    };
    while let Some(frame) = frames.read()? {
        if frame.kind == Kind::SLOW_CALL {
            take(&codec::from_words(frame.payload)?);
        }
    }
    Ok(())
}
