//! The settings of omnitrace.
//!
//! Each setting is declared once, in `declared.rs`. Parsing, `omnitrace avail`, the table in the docs and a
//! run's metadata all come from [`ALL`]. [`load`] stacks the sources: overrides from code or flags, then the
//! environment, then config files, then the defaults.
//!
//! This crate is internal to `omnitrace`. The keys and their values are stable; this API is not.

mod declared;
mod environment;
#[cfg(feature = "files")]
mod file;
mod foreign;
mod job;
mod key;
mod launch;
mod load;
mod loaded;
mod local_time;
mod lookup;
mod noticeboard;
mod placeholder;
mod process;
mod settings;
mod value;

pub use declared::{ALL, Setting, Settings};
pub use environment::{Environment, Wish};
pub use key::{PREFIX, UNSUPPORTED, nearest};
pub use launch::{Launch, TEST_RUN};
pub use load::load;
pub use loaded::{Loaded, Origin, Problem};
pub use local_time::local_time;
pub use noticeboard::Noticeboard;
pub use value::{
    CausalBackend, CausalMode, ClockChoice, FillPolicy, FunctionLabel, GpuMetric, Interval, Level,
    MemoryUnit, Period, Ranges, Seconds, TimeUnit, Unit, is_off,
};
