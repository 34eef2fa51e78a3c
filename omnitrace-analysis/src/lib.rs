//! Answers about a whole run. Nothing here reads a flag or prints.
//!
//! A [`Run`] is the journals of one launch, on one clock, and a [`Filter`] chooses a part of it. There are two ways to
//! look at that:
//!
//! - [`merged`] adds the processes' profiles up to one call tree. It is exact even where the timeline was cut, and
//!   [`diff`] compares such trees.
//! - [`stream`] puts the timelines of all threads and processes into one order, with each wait as a typed event that
//!   names its cause. [`critical_path`] follows those, and the [`findings`] and the [`efficiency`] build on it.
//!   [`what_if`] replays them with some regions shorter.
//!
//! The [`overview`] has the trees of the first by thread and over time, cut down to what one page can hold.
//!
//! This crate is internal to `omnitrace`. What programs may rely on is `omnitrace::reader`.

#![forbid(unsafe_code)]

mod activity;
mod arrows;
pub mod causal;
pub mod collectives;
mod counted;
pub mod critical_path;
mod cut;
mod device;
pub mod diff;
pub mod efficiency;
mod error;
mod filter;
pub mod findings;
pub mod gpus;
mod latencies;
mod main_process;
pub mod merged;
pub mod mpi_calls;
mod outline;
pub mod overview;
mod parallel;
mod per_ring;
mod recent;
mod run;
mod sorter;
pub mod stream;
mod sum;
mod timelines;
pub mod what_if;

pub use arrows::{Arrows, WithArrows};
pub use cut::{Cut, distinct_id};
pub use device::DeviceId;
pub use error::Error;
pub use filter::Filter;
pub use per_ring::PerRing;
pub use recent::save_last;
pub use run::{Process, Run, Runs};
pub use timelines::Timelines;
