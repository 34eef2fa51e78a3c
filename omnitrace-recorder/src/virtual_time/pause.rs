//! Pauses that end on time, and the time for which a thread has had no core.

#![allow(unsafe_code)]

use crate::os;

/// A shorter pause keeps its core, as the other cores would be busy too if the target really were faster.
const SPIN_NS: u64 = 1_000_000;
/// A sleep may end this late.
const WAKING_NS: u64 = 200_000;

pub fn now_ns() -> u64 {
    os::clock_ns(libc::CLOCK_MONOTONIC)
}

pub fn cpu_ns() -> u64 {
    os::clock_ns(libc::CLOCK_THREAD_CPUTIME_ID)
}

/// It is no point of cancellation. It sets `errno` only if a signal handler interrupts it.
pub fn until(end_ns: u64) {
    loop {
        match end_ns.saturating_sub(now_ns()) {
            0 => return,
            1..SPIN_NS => std::hint::spin_loop(),
            ns => {
                let time = libc::timespec { tv_sec: 0, tv_nsec: (ns - WAKING_NS).min(999_999_999) as _ };
                // SAFETY: the pointer is to a local value.
                if unsafe { libc::syscall(libc::SYS_nanosleep, &time, 0) } != 0 {
                    return;
                }
            }
        }
    }
}

/// How the calling thread has been scheduled so far.
#[derive(Clone, Copy)]
pub struct Usage {
    off_cpu_ns: u64,
    /// How often it has given up its core.
    sleeps: i64,
}

impl Usage {
    /// No later one is like it.
    pub const UNKNOWN: Self = Self { off_cpu_ns: 0, sleeps: 0 };

    pub fn now() -> Self {
        // SAFETY: all zeros are valid, and the pointer is to a local value.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_THREAD, &mut usage);
            usage
        };
        Self { off_cpu_ns: now_ns().saturating_sub(cpu_ns()), sleeps: 1 + usage.ru_nvcsw }
    }

    /// For how long the thread was kept from running since then; 0 if it has also slept, which cannot be told from that.
    pub fn preempted_since(self, earlier: Self) -> u64 {
        if self.sleeps == earlier.sleeps { self.off_cpu_ns.saturating_sub(earlier.off_cpu_ns) } else { 0 }
    }
}
