//! AMD's GPUs. `roctracer` has the callbacks, and the others hold what is known of HIP and of the devices.

mod drain;
mod functions;
mod pairing;
pub mod roctracer;
pub mod topology;
