//! A flight recorder for programs: mark regions, and get a Perfetto timeline and a call-tree profile.
//!
//! ```no_run
//! #[omnitrace::main]
//! fn main() {
//!     solve(64);
//! }
//!
//! #[omnitrace::instrument(fields(n))]
//! fn solve(n: usize) {
//!     for step in 0..n {
//!         let _region = omnitrace::region!("assemble");
//!         omnitrace::counter!("residual", 1.0 / (step + 1) as f64);
//!     }
//!     omnitrace::mark!("converged");
//! }
//! ```
//!
//! A program records only while it has a [`Session`], or when its environment asks with
//! `OMNITRACE_ENABLED=1`. Otherwise each region costs one load and one branch.
//!
#![doc = include_str!("../docs/cargo-features.md")]
#![forbid(unsafe_code)]

#[cfg(feature = "reports")]
pub mod bench;
#[cfg(feature = "criterion")]
pub mod criterion;
#[cfg(feature = "rayon")]
pub mod rayon;
#[cfg(feature = "reader")]
pub mod reader;
#[cfg(feature = "tokio")]
pub mod tokio;
#[cfg(feature = "tracing")]
pub mod tracing;

#[cfg(feature = "capi")]
use omnitrace_capi as _;
#[cfg(feature = "reports")]
pub use omnitrace_core::capture;
pub use omnitrace_core::{
    Builder, CallTree, Context, Entered, Error, Flow, Instrumented, Node, Region, Run, Session, Span,
    component, gauge, in_region,
};
/// Makes each call of a function a region.
///
/// It goes on a function or a method, or on an `impl` block, a trait or an inline module, where it applies to every
/// function that has a body, is not `const` and has no `#[instrument]` of ours. A macro cannot see imports, so there a
/// bare `#[instrument]` passes for ours unless its arguments are not: write `#[tracing::instrument]` in full.
///
/// On an `async fn`, each poll is a region and the future's life is a slice on a track of its own. The profile
/// counts one call, with the time in polls as `wall_clock` and the whole life as `elapsed`. The same goes for an
/// `async_trait` method, and for any function that ends in an `async` block or in `Box::pin` of one.
///
/// | Argument | Meaning |
/// |---|---|
/// | `name = "cg"` | The region's name. By default it is the function's path without its crate |
/// | `category = "solver"` | Its category in the trace and in filters. By default `user` |
/// | `level = "debug"` | `info`, `debug` or `trace`. `OMNITRACE_LEVEL` leaves the finer ones out, and the features `max-level-info` and `max-level-debug` compile them away. By default `info` |
/// | `fields(n, ?mode, %path, size = data.len())` | Values for the trace: numbers, booleans and strings as they are, `?` through `Debug`, `%` through `Display`. They are evaluated only while recording |
/// | `components(ThreadCpuClock, Option<PageRss>)` | What it [measures](component), in place of `OMNITRACE_TIMEMORY_COMPONENTS` |
/// | `crate = path` | Where this crate is, if it was renamed or re-exported |
/// | `skip` | Leaves this item out of an instrumented block or module |
///
/// ```
/// struct Grid {
///     cells: Vec<f64>,
/// }
///
/// #[omnitrace::instrument(category = "solver")]
/// impl Grid {
///     fn step(&mut self) {}
///
///     #[omnitrace::instrument(name = "refine", fields(factor, cells = self.cells.len()))]
///     fn split_cells(&mut self, factor: u32) {}
///
///     #[omnitrace::instrument(skip)]
///     fn cell(&self, index: usize) -> f64 {
///         self.cells[index]
///     }
/// }
/// ```
pub use omnitrace_macros::instrument;
/// Runs a function, usually `main`, inside a [`Session`].
///
/// If the session cannot start, that is one line on stderr and the function runs all the same. Add
/// [`#[instrument]`](instrument) to make the function a region too. It takes `crate = path` as that does.
pub use omnitrace_macros::main;
#[doc(inline)]
pub use omnitrace_marks::{counter, mark, region};

/// What the macros expand to. Not for programs: it changes with the macros.
#[doc(hidden)]
pub mod __private {
    pub use omnitrace_core::expansion::*;
}
