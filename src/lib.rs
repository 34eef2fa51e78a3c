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

#[cfg(feature = "criterion")]
pub mod criterion;
#[cfg(feature = "reader")]
pub mod reader;
#[cfg(feature = "tracing")]
pub mod tracing;

#[cfg(feature = "capi")]
use omnitrace_capi as _;
pub use omnitrace_core::{
    Builder, CallTree, Error, Flow, Node, Region, Run, Session, Span, component, counter, gauge, mark, region,
};
/// Makes each call of a function a region.
///
/// It goes on a function or a method, or on an `impl` block or an inline module, where it applies to every
/// function that is not `const` and has no `#[instrument]` of its own.
///
/// On an `async fn`, each poll is a region and the future's life is a slice on a track of its own. The profile
/// counts one call, with the time in polls as `wall_clock` and the whole life as `elapsed`.
///
/// | Argument | Meaning |
/// |---|---|
/// | `name = "cg"` | The region's name. By default it is the function's path without its crate |
/// | `category = "solver"` | Its category in the trace and in filters. By default `user` |
/// | `fields(n, ?mode, %path, size = data.len())` | Values for the trace: numbers, booleans and strings as they are, `?` through `Debug`, `%` through `Display`. They are evaluated only while recording |
/// | `components(ThreadCpuClock, Option<PageRss>)` | What it [measures](component), in place of `OMNITRACE_TIMEMORY_COMPONENTS` |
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
/// [`#[instrument]`](instrument) to make the function a region too.
pub use omnitrace_macros::main;

/// Begins a region with a constant name, and gives its [`Region`] guard.
///
/// It takes `category`, `fields` and `components` as [`#[instrument]`](instrument) does. For a name that is made at run
/// time there is [`region()`].
///
/// ```
/// # let rows = 3;
/// let _region = omnitrace::region!("assemble");
/// let _inner = omnitrace::region!("factor", category = "solver", fields(rows));
/// ```
#[macro_export]
macro_rules! region {
    ($($arguments:tt)+) => {
        $crate::__private::region!($crate $($arguments)+)
    };
}

/// Marks an instant on this thread's timeline. It takes `category` and `fields`.
///
/// ```
/// omnitrace::mark!("checkpoint", fields(step = 7));
/// ```
#[macro_export]
macro_rules! mark {
    ($($arguments:tt)+) => {
        $crate::__private::mark!($crate $($arguments)+)
    };
}

/// Sets a counter of the process to a number, which is evaluated only while recording.
///
/// ```
/// # let queue = [1, 2];
/// omnitrace::counter!("queue length", queue.len());
/// omnitrace::counter!("residual", 0.5, category = "solver");
/// ```
#[macro_export]
macro_rules! counter {
    ($name:expr, $value:expr $(,)?) => {
        $crate::counter!($name, $value, category = "user")
    };
    ($name:expr, $value:expr, category = $category:expr $(,)?) => {{
        static __OMNITRACE_SITE: $crate::__private::Site =
            $crate::__private::Site::named($name, $category, ::core::file!(), ::core::line!());
        if let ::core::option::Option::Some(set) = __OMNITRACE_SITE.counter() {
            set($crate::__private::Number::to_f64(&$value))
        }
    }};
}

/// What the macros expand to. Not for programs: it changes with the macros.
#[doc(hidden)]
pub mod __private {
    pub use omnitrace_core::expansion::*;
    pub use omnitrace_macros::{mark, region};
}
