//! Components: what a region measures besides its own time.
//!
//! A [`Component`] takes a reading when a region starts, and gives a value when it stops. A tuple of components
//! is a [`Bundle`]. There are three ways to run one:
//!
//! | Way | Applies to |
//! |---|---|
//! | `#[instrument(components(ThreadCpuClock, PageRss))]` | That region |
//! | `OMNITRACE_TIMEMORY_COMPONENTS=thread_cpu_clock,memory` | Every other region, of any language |
//! | [`Stopwatch`] | No region, and no session |

pub(crate) mod builtin;
pub(crate) mod bundle;
pub(crate) mod catalog;
pub(crate) mod event_name;
pub(crate) mod heap;
mod interface;
#[cfg(records)]
pub(crate) mod named_event;
#[cfg(records)]
pub(crate) mod perf;
#[cfg(records)]
mod pmu;
#[cfg(records)]
pub(crate) mod readings;
pub(crate) mod selection;
mod stopwatch;
mod tag;
pub(crate) mod tracker;

pub use builtin::types::*;
pub use bundle::Bundle;
pub use catalog::register;
pub use heap::CountingAllocator;
pub use interface::{Component, Merge};
pub use stopwatch::{Readings, Stopwatch};
pub use tag::Tag;
pub use tracker::DataTracker;

pub use crate::markers::{NvtxMarker, RoctxMarker};
