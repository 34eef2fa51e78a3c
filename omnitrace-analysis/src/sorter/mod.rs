//! Keeps and sorts any amount of data in a fixed amount of memory.
//!
//! What does not fit goes to a [`Scratch`] file, which many can share. A [`Sorter`] takes values of any type. A
//! [`Table`] takes rows of numbers, and is several times as fast. [`Mailboxes`] bring rows from one process's part of
//! the work to another's.

mod mail;
mod packing;
mod scratch;
mod table;
mod values;

pub use mail::{Mailboxes, Outbox};
pub use scratch::Scratch;
pub use table::{Reader, Rows, Table};
pub use values::{Merge, Sorted, Sorter};
