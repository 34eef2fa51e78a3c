//! Marks a library's regions for [omnitrace](https://docs.rs/omnitrace), at no cost to those who do not profile.
//!
//! ```
//! #[omnitrace_marks::instrument(fields(rows))]
//! pub fn factor(rows: usize) {
//!     let _region = omnitrace_marks::region!("pivot", level = "debug");
//! }
//! ```
//!
//! By itself this crate is `no_std`, and every mark compiles to nothing. In a program that also depends on `omnitrace`,
//! the same marks record, just as that crate's do. Only then are the types of fields checked, so have `omnitrace` among
//! the library's `dev-dependencies`.

#![no_std]
#![forbid(unsafe_code)]

#[cfg(not(feature = "record"))]
mod empty;

#[cfg(not(feature = "record"))]
pub use empty::{Region, counter, mark, region};
#[cfg(feature = "record")]
pub use omnitrace_core::{Region, counter, mark, region};
/// Makes each call of a function a region. It is `#[omnitrace::instrument]`, without `components`.
pub use omnitrace_macros::instrument_for_marks as instrument;

/// Begins a region with a constant name, and gives its [`Region`] guard.
///
/// It takes `category`, `level`, `fields` and `components` as [`#[instrument]`](instrument) does. For a name that is made at run
/// time there is [`region()`].
///
/// ```
/// # use omnitrace_marks as omnitrace;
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

/// Marks an instant on this thread's timeline. It takes `category`, `level` and `fields`.
///
/// ```
/// # use omnitrace_marks as omnitrace;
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
/// # use omnitrace_marks as omnitrace;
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
    #[cfg(feature = "record")]
    pub use omnitrace_core::expansion::*;
    pub use omnitrace_macros::{mark, region};

    #[cfg(not(feature = "record"))]
    pub use crate::empty::{Call, Fields, Inert, Key, Number, Site, wants_level};
}
