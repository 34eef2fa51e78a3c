//! Where the quick forms find things, for their twin in assembly.
//!
//! A patched function's caller may keep values in any register, so those calls cannot go through compiled code cheaply.
//! The twin is in `omnitrace-preload/src/functions/x86.rs`, and must follow any change to the quick forms.

use std::mem::offset_of;

use omnitrace_journal::format::chunk;

use crate::local::Local;
use crate::names::Name;
use crate::ring::{Chunk, Producer};
use crate::stack::{Open, Stack, flag};
use crate::thread::Thread;

// From the thread's state.
pub const ENTRY: usize = Local::ENTRY;
pub const QUICK: usize = Local::THREAD + Thread::QUICK;
pub const HIGH: usize = Local::THREAD + Thread::HIGH;
pub const CHUNK: usize = Local::THREAD + Thread::RING + Producer::CHUNK;
pub const USED: usize = Local::THREAD + Thread::RING + Producer::USED;
pub const TOP: usize = Local::THREAD + Thread::STACK + Stack::TOP;
pub const LAST: usize = Local::THREAD + Thread::STACK + Stack::LAST;
pub const SERIAL: usize = Local::THREAD + Thread::STACK + Stack::SERIAL;

// From an open region.
pub const TOKEN: usize = offset_of!(Open, token);
pub const NAME: usize = offset_of!(Open, name);
pub const CALL: usize = Open::CALL;
pub const FRAME_END: usize = Open::FRAME_END;
pub const OPEN_BYTES: usize = size_of::<Open>();

// From a chunk, and from a name.
pub const COMMITTED: usize = offset_of!(Chunk, committed);
pub const FIRST_WORD: usize = offset_of!(Chunk, words);
pub const BEGIN: usize = offset_of!(Name, begin);

/// What the twin stores in the 8 bytes at [`ENTRY`] while it runs.
pub const BUSY: i64 = crate::local::BUSY as i32 as i64;
pub const WORDS: usize = chunk::WORDS;
pub const RECORDED: u64 = flag::RECORDED;
pub const SERIAL_STEP: u64 = 1 << flag::BITS;
