//! Finds the functions of an ELF file, and how each can be patched or why not. It changes no process: the patches are
//! applied by `libomnitrace-preload.so`. Each row uses only those below it.
//!
//! | Module | Job |
//! |---|---|
//! | `coverage`, `lists` | The files that say what was patched, and what has run |
//! | `marks` | What the processes of a run note about a binary's functions |
//! | `plan`, `reading` | A binary's functions, each with its patch or the reason for none; and the same before any filter |
//! | `rewrite` | A copy of a binary that loads our libraries |
//! | `selection`, `runtimes` | What the settings want, and the binaries that are left alone |
//! | `machine` | One CPU's instructions: which functions are safe, and their trampolines |
//! | `inventory` | The functions, from the unwind tables and the symbols |
//! | `binary`, `function` | The file, and what is known of one function |
//!
//! This crate is internal to `omnitrace`.

mod binary;
pub mod coverage;
mod function;
mod inventory;
pub mod lists;
#[cfg_attr(target_arch = "x86_64", path = "x86/mod.rs")]
#[cfg_attr(not(target_arch = "x86_64"), path = "arm.rs")]
pub mod machine;
pub mod marks;
mod plan;
mod reading;
pub mod rewrite;
mod runtimes;
mod selection;

pub use binary::{Binary, Unfit};
pub use function::{Function, Patch, Reason};
pub use plan::Plan;
pub use reading::Reading;
pub use selection::Selection;
