//! What programs call.

mod call_tree;
mod error;
mod fields;
mod function_name;
mod region;
mod session;
mod site;

pub use call_tree::{CallTree, Node};
pub use error::Error;
pub use region::{Region, counter, mark, region};
pub use session::{Builder, Run, Session};

/// What the macros expand to. Not for programs: it changes with the macros.
#[doc(hidden)]
pub mod expansion {
    pub use super::fields::{Field, Fields, Number};
    pub use super::session::main_session;
    pub use super::site::{Key, Site};
}

/// What the C ABI is built from. Not for programs.
#[doc(hidden)]
pub mod foreign {
    pub use super::fields::push_argument;
    pub use super::site::define;
    pub use crate::link::*;
    pub use crate::message::{Reply, Request, Status, Token};
}
