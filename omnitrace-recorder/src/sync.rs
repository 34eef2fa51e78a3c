//! What `ring` is built from. The loom test puts its own types and sizes here.

#![allow(unsafe_code)]

pub use std::sync::atomic::AtomicU64;
pub use std::sync::{Arc, Condvar, Mutex, MutexGuard};

pub use omnitrace_journal::format::chunk::{NAME_RING, WORDS};

pub use crate::sharing::{Encoded, Sharing};

/// Asks for the cache line that will be written some 60 words after this one. The keeper's core may have it.
#[inline(always)]
pub fn prefetch<T>(_chunk: &T, _at: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: it is a hint, which never faults.
    unsafe {
        std::arch::asm!("prefetchw [{} + 8 * {} + 512]", in(reg) _chunk, in(reg) _at, options(nostack, preserves_flags, readonly))
    };
}

/// Chunks beyond one for each ring: 8 MiB, or about 10 ms of the fastest recording.
pub const SPARE_CHUNKS: usize = 256;
/// And so many more for each of the first 32 rings, since many threads fill them sooner.
pub const SPARE_CHUNKS_PER_RING: usize = 16;
/// With more full chunks than this, the keeper is behind.
pub const BEHIND_CHUNKS: u64 = 128;
/// This many full chunks wake the keeper.
pub const WAKE_CHUNKS: usize = 64;
