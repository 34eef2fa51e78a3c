//! Tokio's spawns, in the caller's [`Context`].
//!
//! A task is a call below the regions that were open at its spawn, named after that place, as in `task at main.rs:42`.
//! Its life begins with the spawn, so the time until its first poll counts as waiting to be polled.
//!
//! ```
//! #[omnitrace::instrument]
//! async fn request() {
//!     let audit = omnitrace::tokio::spawn(async { /* ... */ });
//!     omnitrace::tokio::spawn_blocking(|| { /* ... */ }).await.unwrap();
//!     audit.await.unwrap();
//! }
//! ```

use std::panic::Location;

use omnitrace_core::foreign;
use tokio::task::JoinHandle;

use crate::{Context, Instrumented};

/// Makes a future a task of the caller's, for any way to spawn it, such as `JoinSet::spawn` or `spawn_local`.
#[track_caller]
pub fn task<F: Future>(future: F) -> Instrumented<F> {
    let place = Location::caller();
    let file = place.file().rsplit('/').next().unwrap_or_default();
    let name =
        foreign::is_awake().then(|| foreign::wanted(format!("task at {file}:{}", place.line()).as_bytes()));
    foreign::task(name.flatten(), future)
}

/// `tokio::spawn`, with a [`task`].
#[track_caller]
pub fn spawn<F: Future<Output: Send> + Send + 'static>(future: F) -> JoinHandle<F::Output> {
    tokio::spawn(task(future))
}

/// `tokio::task::spawn_blocking`, in the caller's context.
#[track_caller]
pub fn spawn_blocking<R: Send + 'static>(work: impl FnOnce() -> R + Send + 'static) -> JoinHandle<R> {
    let context = Context::current();
    tokio::task::spawn_blocking(move || {
        let _entered = context.enter();
        work()
    })
}
