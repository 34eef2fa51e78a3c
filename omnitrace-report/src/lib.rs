//! From a journal to its outputs: the Perfetto trace, the profile as text and JSON, and the metadata.
//!
//! [`Report::write`] replays a journal once and writes whichever standard files are missing. The process
//! that recorded calls it at its end, and `omnitrace report` calls it for a process that never got there.
//!
//! This crate is internal to `omnitrace`. The files' formats are stable; this API is not.

#![forbid(unsafe_code)]

pub mod closing;
mod content;
mod draft;
mod early;
mod escaped;
mod files;
mod find;
mod json;
mod latency;
mod layouts;
mod longest;
mod metadata;
mod notes;
mod paths;
mod perfetto;
mod profile;
mod provisional;
mod report;
mod sampled;
mod spool;
mod standing;
mod summary;
mod symbols;
mod table;
mod text;
mod units;
#[cfg(feature = "xml")]
mod xml;

pub use content::{Content, content};
pub use early::EarlyTrace;
pub use escaped::Escaped;
pub use find::{Found, find, find_except};
pub use json::Ranks;
pub use latency::{Durations, Latency, SlowestCall, fields};
pub use notes::{Loss, Part};
pub use perfetto::{Lanes, Perfetto};
pub use profile::{Profile, Row, View};
pub use report::Report;
pub use sampled::{HotLine, SampleRows, Stacks, is_called, is_system_source};
pub use spool::Sink;
pub use summary::Summary;
pub use symbols::Symbols;
#[cfg(feature = "symbols")]
pub use symbols::{keep_binary, search_for_binaries_in};
pub use table::with_merge_rule;
pub use units::{duration, estimated, size};
#[cfg(feature = "xml")]
pub use xml::{write_xml, xml_text};
