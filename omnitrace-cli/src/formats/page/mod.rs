//! The HTML page: one file that works offline. Its script and its style are in the crate's folder `page`.

mod bundle;
mod examination;
mod excerpts;
mod report;

pub use bundle::write;
pub use report::{Request, write_report};
