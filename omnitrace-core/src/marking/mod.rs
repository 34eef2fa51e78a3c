//! What programs mark their code with: guards, call sites, fields, futures, contexts, spans and flows.

pub mod adapter;
pub mod context;
pub mod fields;
mod function_name;
pub mod future;
#[cfg(records)]
pub mod handover;
pub mod label;
pub mod level;
pub mod mark;
pub mod ranges;
pub mod region;
mod relay;
pub mod roctx;
pub mod site;
pub mod span;
