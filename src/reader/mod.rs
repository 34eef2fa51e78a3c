//! Reads what was recorded: the call tree, the slices of the timeline with their fields, and the counters.
//!
//! ```no_run
//! use omnitrace::reader::Recording;
//!
//! let recording = Recording::open("omnitrace-output")?;
//! for node in recording.call_tree().nodes() {
//!     println!("{}{} {:?}", "  ".repeat(node.depth()), node.name(), node.inclusive_time());
//! }
//! for slice in recording.slices()? {
//!     let slice = slice?;
//!     if slice.name() == "solve" {
//!         println!("{:?} for n = {:?}", slice.duration(), slice.field("n"));
//!     }
//! }
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! It reads the journals of this release and of every earlier one, whether they are finished, killed or still growing,
//! and changes nothing in them. Memory does not grow with the length of a run: a long timeline is sorted in `TMPDIR`.

mod place;
mod reading;
mod recent;
mod recording;
mod slice;

pub use reading::Reading;
pub use recent::save_last;
pub use recording::Recording;
pub use slice::{Slice, SliceKind, Value};
