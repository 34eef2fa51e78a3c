//! Byte layouts, from the smallest unit to the largest. Everything is little-endian.

pub mod attachment;
pub(crate) mod bucket;
pub mod chunk;
pub mod codec;
pub mod cover;
pub mod device_collective;
pub mod device_order;
pub mod experiment;
pub mod fact;
pub mod frame;
pub mod function;
pub mod header;
pub mod layout;
pub mod name;
pub mod outage;
pub mod packing;
pub mod python;
pub mod record;
pub mod slow_call;
pub mod tally;
pub mod thread;
pub(crate) mod totals;

/// The format version that this release writes, and the newest that it reads.
pub const VERSION: u32 = 1;
/// The most payload bytes in a frame, and so in an encoded value.
pub const FRAME_LIMIT: usize = 16 << 20;
