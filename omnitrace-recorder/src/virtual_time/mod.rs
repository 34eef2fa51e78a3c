//! Virtual time: what the clock would show if one target were faster. Causal profiling measures progress by it.
//!
//! A thread's virtual time is real time less its *offset*. The offset grows in three ways:
//!
//! - The thread runs the target, and saves a part of that time.
//! - It pauses, since another thread's offset has taken the *lead*. So all threads keep to one virtual time.
//! - It is let go after a wait, and takes the offset of the thread that has let it go.
//!
//! | Module | Job |
//! |---|---|
//! | `hooks` | What regions, marks, waits and samples do |
//! | `points` | The progress, in virtual time |
//! | `clock`, `pause` | One thread's offset, and how it keeps up |
//! | `selection` | The running experiment, and the lead |
//!
//! Nothing here allocates or blocks on a lock, so a signal handler may call it.

mod clock;
mod hooks;
mod pause;
mod points;
mod selection;

pub use hooks::{Meeting, leave, mark, meet, region, sample, span_begins, span_ends, take_paused_ns};
pub use points::{Passes, passes};
pub use selection::{Selection, Watched, lead_ns, select, watch};

/// The child has a new thread id, and no experiment yet.
pub fn forget_parent() {
    hooks::forget_thread_id();
    points::forget_parent();
    selection::forget_parent();
}
