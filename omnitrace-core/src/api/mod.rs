//! What stands above the sessions: their public face, and what the other crates of omnitrace are built from.

#[cfg(records)]
pub mod avail;
pub mod call_tree;
#[cfg(feature = "reports")]
pub mod capture;
pub mod error;
pub mod foreign;
pub mod session;
