//! x86-64: a jump of five bytes replaces a function's first instructions, which move to its trampoline.
//!
//! | Module | Job |
//! |---|---|
//! | `safety` | Which stretches of code are functions, and which of those can be patched |
//! | `survey` | One pass over all instructions |
//! | `moving` | Moves instructions |

mod moving;
mod safety;
mod survey;

pub use moving::{JUMP_BYTES, REACH, TRAMPOLINE_BYTES, bypass, jump, origin, trampoline};
pub(crate) use safety::{is_idle, judge};
