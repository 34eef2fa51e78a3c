//! The journal: what a recording leaves on disk, and the replay that gives it meaning.
//!
//! [`mod@format`] has the byte layouts, [`Writer`] appends to a journal, and [`Journal`] opens one, whether it
//! is finished, killed or still growing. [`replay`] turns its records into a call tree and a timeline.
//!
//! This crate is internal to `omnitrace`. The stored format is stable; this API is not.

#![forbid(unsafe_code)]

mod compactor;
#[cfg(feature = "kernel-names")]
pub mod demangle;
mod error;
pub mod format;
mod reader;
pub mod replay;
mod writer;

pub use compactor::Compactor;
pub use error::Error;
pub use reader::Journal;
pub use replay::Status;
pub use writer::{Piece, Writer};
