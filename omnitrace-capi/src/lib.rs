//! The C ABI of omnitrace.
//!
//! `types`, `categories`, `user` and `direct` each become one header in `include/omnitrace`; the test
//! `headers` generates them. The doc comments in those modules are written for C programmers.
//!
//! Every pointer from C is read in `boundary`. C promises what the headers ask: a name is NULL or a C
//! string, and an array has the length that is passed with it.

#![allow(unsafe_code, non_camel_case_types, non_upper_case_globals, clippy::missing_safety_doc)]

mod boundary;
mod callbacks;
pub mod categories;
pub mod direct;
mod record;
mod rocprofsys;
mod signature;
#[cfg(all(feature = "tools", target_os = "linux"))]
mod tools;
pub mod types;
pub mod user;
