//! What programs mark their code with: guards, call sites, fields, spans and flows.

pub mod fields;
mod function_name;
pub mod future;
#[cfg(records)]
pub mod handover;
pub mod mark;
pub mod ranges;
pub mod region;
pub mod site;
pub mod span;
