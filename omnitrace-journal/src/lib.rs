//! The journal: what a recording leaves on disk, and the replay that gives it meaning.
//!
//! [`mod@format`] has the byte layouts, a [`Batch`] encodes frames for a journal, and [`Journal`] opens one, whether it
//! is finished, killed or still growing. [`replay`] turns its records into a call tree and a timeline.
//!
//! This crate is internal to `omnitrace`. The stored format is stable; this API is not.

#![forbid(unsafe_code)]

mod batch;
mod calls;
mod compactor;
mod condenser;
#[cfg(feature = "kernel-names")]
pub mod demangle;
mod error;
mod follower;
pub mod format;
mod liveness;
pub mod orders;
mod reader;
pub mod replay;
mod skipped;
mod slow_files;
mod source;

pub use batch::{Batch, Form, Piece, Scratch};
pub use calls::SlowCalls;
pub use compactor::Compactor;
pub use error::Error;
pub use follower::Follower;
pub use liveness::Liveness;
pub use reader::Journal;
pub use replay::Status;
pub use skipped::Skipped;
pub use slow_files::SLOW_CALL_BYTES;
pub use source::{Opener, Source};
