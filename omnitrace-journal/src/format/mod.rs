//! Byte layouts, from the smallest unit to the largest. Everything is little-endian.

pub mod attachment;
pub mod chunk;
pub mod codec;
pub mod frame;
pub mod header;
pub mod layout;
pub mod name;
pub mod packing;
pub mod record;
pub mod tally;
