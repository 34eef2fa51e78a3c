//! AMD's GPUs. `roctracer` and `rocprofiler` have the callbacks, and the others hold what is known of HIP and of the devices.

mod drain;
mod functions;
mod pairing;
mod pool;
pub mod rocprofiler;
pub mod roctracer;
mod streams;
pub mod topology;
