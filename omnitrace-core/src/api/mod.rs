//! What stands above the sessions: their public face, and what the other crates of omnitrace are built from.

#[cfg(records)]
pub mod avail;
pub mod call_tree;
pub mod error;
pub mod foreign;
pub mod session;
