//! NVIDIA's GPUs.

mod allocations;
mod buffers;
pub mod cupti;
mod devices;
pub mod flusher;
pub mod nvml;
mod occupancy;
mod records;
mod streams;
