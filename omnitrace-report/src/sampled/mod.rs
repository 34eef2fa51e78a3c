//! The profile of the stack samples.
//!
//! | Module | Job |
//! |---|---|
//! | `stack` | From one sample's frames and regions to what its reader sees |
//! | `stacks` | All of those, by function and line |
//! | `views` | Their rows: functions, lines or callers |
//! | `unsampled` | The CPU time that they lack |

pub mod stack;
mod stacks;
pub mod unsampled;
mod views;

pub use stack::is_called;
pub use stacks::{HotLine, Sampled, Stacks, is_system_source};
pub use views::SampleRows;
