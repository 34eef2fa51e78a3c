//! Records code that is instrumented with `tracing`.
//!
//! Each time that a span is entered is a region, and each event a mark. The target becomes the category. A span that is entered
//! again, as a future's is, counts as one call, with a life from its first entry to its close and with all the fields that were
//! recorded by then. One that is entered outside its parent, as a spawned task's is, counts below the spans that it descends from.
//!
//! Beside other layers, use the [`Layer`]:
//!
//! ```
//! use tracing_subscriber::prelude::*;
//!
//! tracing_subscriber::registry().with(omnitrace::tracing::Layer::default()).init();
//! ```
//!
//! If nothing else needs the spans, the [`Subscriber`] records the same for less than half the cost:
//!
//! ```
//! use tracing_subscriber::{filter::LevelFilter, prelude::*};
//!
//! omnitrace::tracing::Subscriber::default().with(LevelFilter::INFO).init();
//! ```

mod fields;
mod layer;
mod recording;
mod slots;
mod subscriber;
mod thread;

pub use layer::Layer;
pub use subscriber::Subscriber;
