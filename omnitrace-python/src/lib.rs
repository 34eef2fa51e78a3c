//! `omnitrace._native`, the native half of the Python package in `python/omnitrace`.
//!
//! It is a copy of the SDK without features. It loads the library that the wheel carries, which wins the election, so
//! Python, its extensions and the GPU tracers share one recorder.
//!
//! Each row uses only those below it.
//!
//! | Module | Job |
//! |---|---|
//! | `monitoring`, `profile_hook` | The interpreter's two ways to report each call |
//! | `calls` | What a call and a return do |
//! | `block`, `decorated`, `resumable`, `torch` | Regions that the program or PyTorch marks |
//! | `functions`, `events`, `session` | What is known of each function; marks and counters; recordings |
//! | `stack`, `name`, `fields`, `interpreter` | A thread's open regions, their names and their fields; calls into Python |

mod block;
mod calls;
mod decorated;
mod events;
mod fields;
mod functions;
mod interpreter;
mod monitoring;
mod name;
mod profile_hook;
mod resumable;
mod session;
mod stack;
mod torch;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<block::Block>()?;
    module.add_class::<name::Name>()?;
    module.add_class::<resumable::Call>()?;
    session::export(module)?;
    events::export(module)?;
    decorated::export(module)?;
    calls::export(module)?;
    monitoring::export(module)?;
    profile_hook::export(module)?;
    torch::export(module)
}
