//! The client of the process's one recorder, which every call goes through. `serve` is the other half.

pub(crate) mod copies;
mod election;
mod events;
mod handle;
mod idle;
mod request;
pub(crate) mod table;

pub use copies::stay_loaded;
pub use election::{is_recorder, table};
pub use events::*;
pub use handle::{Handle, Slot};
pub use omnitrace_recorder::by_address;
pub use omnitrace_recorder::gate::GATE;
pub use omnitrace_recorder::local::Local;
pub use omnitrace_recorder::os::{at_exit, is_our_work, protect_host, say, with_file_io};
pub use request::request;
