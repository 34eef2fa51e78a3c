//! The API, the sources and the sessions of omnitrace. Use the `omnitrace` crate, which re-exports what is meant for
//! users.
//!
//! Each row uses only those below it, and `omnitrace-recorder` is below all of them.
//!
//! | Module | Job |
//! |---|---|
//! | `api` | Sessions as programs see them, and what the C ABI is built from |
//! | `serve` | The table through which every copy of this crate reaches the recorder |
//! | `session` | Starts and finishes recordings, also at exit and after `fork` |
//! | `source`, `markers` | What produces events besides regions: gauges, GPUs, stack samples, function hooks |
//! | `marking` | Guards, call sites, fields, futures, contexts, spans and flows |
//! | `component`, `gauge` | What can be measured besides time |
//! | `link` | Finds the process's one recorder, which may be another copy's, and calls it |
//! | `wire`, `finished`, `environment` | Requests and their results, and the settings |

mod api;
pub mod component;
mod environment;
mod finished;
pub mod gauge;
#[cfg_attr(not(records), path = "link/nowhere.rs")]
mod link;
mod markers;
mod marking;
#[cfg(records)]
mod serve;
#[cfg(records)]
mod session;
#[cfg(records)]
mod source;
mod wire;

#[doc(hidden)]
#[cfg(records)]
pub use api::avail;
#[doc(hidden)]
pub use api::call_tree::call_tree_of;
pub use api::call_tree::{CallTree, Node};
#[cfg(feature = "reports")]
pub use api::capture::capture;
pub use api::error::Error;
#[doc(hidden)]
pub use api::foreign;
pub use api::session::{Builder, Run, Session};
pub use marking::adapter::{Instrumented, in_region};
pub use marking::context::{Context, Entered};
pub use marking::region::{Region, counter, mark, region};
pub use marking::span::{Flow, Span};

/// What the macros expand to. Not for programs: it changes with the macros.
#[doc(hidden)]
pub mod expansion {
    pub use crate::api::session::main_session;
    pub use crate::component::bundle::{Bundles, Measured};
    pub use crate::marking::fields::{Field, Fields, Key, Number};
    pub use crate::marking::future::Call;
    pub use crate::marking::level::{Inert, wants_level};
    pub use crate::marking::site::Site;
}
