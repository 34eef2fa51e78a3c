//! Answers about a whole run. Nothing here reads a flag or prints.
//!
//! A [`Run`] is the journals of one launch, on one clock, and a [`Filter`] chooses a part of it. There are two ways to
//! look at that:
//!
//! - [`merged`] adds the processes' profiles up to one call tree. It is exact even where the timeline was cut, and
//!   [`diff`] compares such trees.
//! - [`stream`] puts the timelines of all threads and processes into one order, with each wait as a typed event that
//!   names its cause. [`critical_path`] follows those.
//!
//! This crate is internal to `omnitrace`. What programs may rely on is `omnitrace::reader`.

#![forbid(unsafe_code)]

pub mod critical_path;
mod cut;
pub mod diff;
mod error;
mod filter;
pub mod merged;
pub mod plots;
mod run;
mod sorter;
pub mod stream;

pub use cut::{Cut, distinct_id};
pub use error::Error;
pub use filter::Filter;
pub use run::{Process, Run, Runs};
