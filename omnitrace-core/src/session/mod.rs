//! Sessions: when the process records, and who may end that.

mod active;
mod background;
mod bundle;
mod control;
#[cfg(feature = "reports")]
mod early;
mod plan;
mod process;
mod reports;
mod requests;
mod waking;

pub use requests::{finish, handle};
pub use waking::{lend_thread, wake};
