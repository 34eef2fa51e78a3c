//! What is known of one function.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A function, at the addresses of its file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    /// Its address.
    pub start: u64,
    /// Its bytes, without those of a part that the compiler has split off.
    pub size: u64,
    /// How many instructions those are.
    pub instructions: u32,
    /// Its name as the linker knows it, unless the binary is stripped.
    pub symbol: Option<Box<str>>,
    /// Its source file and line, if they were asked for and are known.
    pub place: Option<(Box<str>, u32)>,
    /// It is never throttled.
    pub is_kept: bool,
    /// What a jump to its trampoline replaces, or why there is none.
    pub patch: Result<Patch, Reason>,
}

/// The first instructions of a function, which a jump can replace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Patch {
    /// Where the jump goes. That is after a mark for indirect branches.
    pub at: u64,
    length: u8,
    bytes: [u8; 19],
}

impl Patch {
    pub(crate) fn new(at: u64, original: &[u8]) -> Self {
        let mut bytes = [0; _];
        bytes[..original.len()].copy_from_slice(original);
        Self { at, length: original.len() as u8, bytes }
    }

    /// What the file has there: whole instructions, and padding if the function is shorter than the jump.
    pub fn original(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }
}

/// Under this name, serde does not take it for a part of its input.
type Text = &'static str;

/// Why a function is not patched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each has its text below")]
pub enum Reason {
    Filtered,
    Small,
    Marks,
    NoUnwindTable,
    NotCalled,
    Resolver,
    Undecodable,
    TooShort,
    Entered,
    Loops,
    Overlaps,
    Unmovable,
    ReadsReturnAddress,
    JumpsToReader,
    Flags,
    RedZone,
    NoSite,
    Changed,
    OutOfReach,
    ServesSampler,
    /// It holds for the whole binary. It is the last, since it is never stored.
    #[serde(skip)]
    Binary(Text),
}

impl Reason {
    /// Whether the user has asked for it.
    pub fn is_wanted(self) -> bool {
        matches!(self, Self::Filtered | Self::Small)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Filtered => "a filter leaves it out",
            Self::Small => "it is below the least size",
            Self::Binary(text) => text,
            Self::Marks => "it begins or ends regions for its caller",
            Self::NoUnwindTable => "it has no unwind table",
            Self::NotCalled => "it is not entered by a call",
            Self::Resolver => "the loader calls it to resolve a symbol",
            Self::Undecodable => "it has bytes that are no instructions",
            Self::TooShort => "it is shorter than a jump",
            Self::Entered => "a jump lands in its first bytes",
            Self::Loops => "a loop starts at its first instruction",
            Self::Overlaps => "it overlaps another function",
            Self::Unmovable => "one of its first instructions cannot be moved",
            Self::ReadsReturnAddress => "it uses its return address",
            Self::JumpsToReader => "it jumps to a function that uses its return address",
            Self::Flags => "it takes or gives a value in the CPU's flags",
            Self::RedZone => "it may use data below the stack pointer",
            Self::NoSite => "it was built without -fpatchable-function-entry",
            Self::Changed => "its code in memory is not that of the file",
            Self::OutOfReach => "there is no free memory near it",
            Self::ServesSampler => "the stack sampler calls it in a signal handler",
        })
    }
}
