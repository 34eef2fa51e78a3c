//! Takes a chunk out of the CPU's caches once the keeper has read it.
//!
//! AMD's larger processors have several groups of cores, each with its own cache. A line that the keeper has read in
//! another group is shared, and the thread that fills the chunk again must take it back at each first store. That costs
//! it about 150 ns a line, which a prefetch does not hide. A line that is in no cache is prefetched as usual.

#![allow(unsafe_code)]

/// Exists only on a processor that gains by it.
#[derive(Clone, Copy)]
pub struct Evictor(());

#[cfg(target_arch = "x86_64")]
impl Evictor {
    #[allow(unused_unsafe)]
    pub fn of_this_cpu() -> Option<Self> {
        use std::arch::x86_64::{__cpuid, __cpuid_count};
        const CLFLUSHOPT: u32 = 1 << 23;
        // SAFETY: every x86-64 CPU has the instruction.
        let (first, features) = unsafe { (__cpuid(0), || __cpuid_count(7, 0).ebx) };
        let is_amd = first.ebx.to_le_bytes() == *b"Auth";
        (is_amd && first.eax >= 7 && features() & CLFLUSHOPT != 0).then_some(Self(()))
    }

    pub fn evict(self, words: &[u64]) {
        for line in words.iter().step_by(8) {
            // SAFETY: the CPU has the instruction, and it changes no memory.
            unsafe { std::arch::asm!("clflushopt [{}]", in(reg) line, options(nostack, preserves_flags)) };
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
impl Evictor {
    pub fn of_this_cpu() -> Option<Self> {
        None
    }

    pub fn evict(self, _: &[u64]) {}
}
