//! The sources: whatever produces events besides the program's own regions.
//!
//! To add one, write a module that implements [`Source`], and name it in [`SOURCES`]. `cpython` and `memory` are no
//! sources, and any source may use them.

mod components;
mod counted_calls;
#[cfg(any(feature = "sampling", feature = "gpu"))]
mod cpython;
#[cfg(test)]
mod example;
#[cfg(feature = "forwarding")]
mod forwarding;
#[cfg(feature = "sampling")]
pub mod functions;
#[cfg(feature = "gpu")]
pub mod gpu;
pub mod interface;
#[cfg(feature = "forwarding")]
pub mod itt;
#[cfg(any(feature = "sampling", feature = "gpu"))]
mod memory;
#[cfg(feature = "sampling")]
pub mod openmp;
mod polling;
mod process_gauges;
pub mod registered_gauges;
#[cfg(feature = "sampling")]
pub mod samples;
mod scheduling;

use self::interface::Source;

/// In the order of their turns.
pub const SOURCES: &[&dyn Source] = &[
    &components::Components,
    #[cfg(feature = "sampling")]
    &samples::Samples,
    #[cfg(feature = "sampling")]
    &functions::Functions,
    #[cfg(feature = "sampling")]
    &openmp::OpenMp,
    &counted_calls::CountedCalls,
    &scheduling::Scheduling,
    &process_gauges::ProcessGauges,
    &registered_gauges::RegisteredGauges,
    #[cfg(feature = "gpu")]
    &gpu::Gpus,
    #[cfg(feature = "forwarding")]
    &forwarding::Forwarding,
];
