//! AMD's GPUs. `roctracer` has the callbacks, and the others hold what is known of HIP and of the devices.

mod drain;
mod functions;
mod pairing;
mod pool;
pub mod roctracer;
mod streams;
pub mod topology;
