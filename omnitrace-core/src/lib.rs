//! The recorder of omnitrace. Use the `omnitrace` crate, which re-exports what is meant for users.
//!
//! A region travels down these modules and never back up:
//!
//! | Module | Job |
//! |---|---|
//! | `api` | Guards, call sites, fields and sessions, as programs see them |
//! | `component`, `gauge` | What is measured beside time. `background` is the thread that reads gauges |
//! | `gpu` | Turns the vendors' callbacks into regions and device work |
//! | `sampling` | Samples call stacks, and serves the compilers' function hooks |
//! | `link` | Finds the one recorder of the process, which may belong to another copy of this crate |
//! | `control` | Starts and finishes recordings, also at exit and after `fork` |
//! | `recorder` | Appends a thread's events to its ring |
//! | `keeper` | Moves the rings to the journal, and keeps the journal bounded |
//! | `os` | The system calls behind all that |

mod api;
#[cfg(records)]
mod background;
mod chain;
pub mod component;
#[cfg(records)]
mod control;
pub mod gauge;
#[cfg(all(records, feature = "gpu"))]
mod gpu;
#[cfg(records)]
mod keeper;
#[cfg_attr(not(records), path = "link/nowhere.rs")]
mod link;
mod message;
#[cfg(records)]
mod os;
#[cfg(records)]
mod recorder;
#[cfg(all(records, feature = "sampling"))]
mod sampling;

pub use api::*;
