//! Raw bindings to the libraries of GPU vendors and other tools, which are loaded at run time. No policy is here.
//!
//! Names are the vendors'. A structure is declared only as far as it is read, since its end differs between
//! versions. `examples/layout.rs` prints what is assumed as C assertions, which the tests compile against the
//! vendors' headers.
//!
//! This crate is internal to `omnitrace`.

#![cfg(target_os = "linux")]
#![allow(unsafe_code, missing_docs, non_snake_case, non_camel_case_types, non_upper_case_globals)]

#[macro_use]
mod declare;
pub mod amd_smi;
pub mod cuda;
pub mod cupti;
pub mod hip;
pub mod itt;
pub mod loader;
pub mod nccl;
pub mod nvml;
pub mod nvtx;
pub mod nvtx_extensions;
pub mod otf2;
pub mod profilers;
pub mod rocm_smi;
pub mod rocprofiler;
pub mod roctracer;
pub mod roctx;
