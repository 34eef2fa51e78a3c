//! Makes regions of the functions of binaries that were built without us.
//!
//! A jump at a function's start leads through its trampoline to our entry. That begins the region, and has the function
//! called from a *return stub* that stands for the place that it was called from. The stub ends the region, and returns
//! there. A stub never changes and has unwind tables, so nothing has to be undone when a call is left in another way.
//!
//! | Module | Job |
//! |---|---|
//! | `loads` | Learns of each binary before its constructors run, and has it patched |
//! | `wishes` | What the environment or an instrumented binary asks for |
//! | `thunks` | The entry and the exit in assembly, and the stubs' unwind tables |
//! | `calls`, `throttle` | Their general forms |
//! | `unwinding` | Where the program would be without us, for unwinders and the sampler |
//! | `patches` | Writes the jumps and the trampolines, and takes a jump out again |
//! | `stubs` | The return stubs |
//! | `handlers` | Whether a call has come in a signal handler |
//! | `objects`, `memory` | Where the loaded files are, and memory for code |

mod calls;
mod handlers;
mod loads;
mod memory;
mod objects;
mod patches;
mod stubs;
mod throttle;
#[cfg_attr(target_arch = "x86_64", path = "x86.rs")]
#[cfg_attr(not(target_arch = "x86_64"), path = "arm.rs")]
mod thunks;
mod unwinding;
mod wishes;

pub use calls::restore;
pub use loads::{prepare, start};
pub use stubs::original;
