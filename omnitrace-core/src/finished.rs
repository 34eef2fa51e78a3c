//! What the end of a session hands to the program.

#[cfg(feature = "reports")]
pub use omnitrace_report::Report;

/// Without the feature there is never a report.
#[cfg(not(feature = "reports"))]
pub enum Report {}

/// A finished recording, as the copy that asked for its end gets it.
pub struct Finished {
    /// The journal's folder.
    pub journal: std::path::PathBuf,
    /// What it holds.
    pub report: Option<Report>,
}
