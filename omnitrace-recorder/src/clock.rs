//! The source of time stamps.

#![allow(unsafe_code)]

use omnitrace_journal::replay::Pair;
use omnitrace_settings::ClockChoice;

use crate::os;

/// Where a recording's ticks come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Clock {
    Counter,
    Monotonic,
}

#[cfg(target_arch = "x86_64")]
mod cpu {
    use std::arch::x86_64::{__cpuid, _mm_lfence};

    pub const NAME: &str = "tsc";
    pub const CLOCK_SOURCE: &str = "tsc";

    #[inline(always)]
    pub fn counter() -> (u32, u32) {
        let (high, low);
        // SAFETY: every x86-64 CPU has the instruction.
        unsafe {
            std::arch::asm!("rdtsc", out("edx") high, out("eax") low, options(readonly, nostack, preserves_flags))
        };
        (high, low)
    }

    pub fn barrier() {
        // SAFETY: every x86-64 CPU has the instruction.
        unsafe { _mm_lfence() }
    }

    /// Whether the counter runs at one rate in every power state.
    #[allow(unused_unsafe, reason = "newer compilers make `__cpuid` safe")]
    pub fn invariant() -> bool {
        // SAFETY: every x86-64 CPU has the instruction.
        unsafe { __cpuid(0x8000_0000).eax >= 0x8000_0007 && __cpuid(0x8000_0007).edx & 1 << 8 != 0 }
    }
}

#[cfg(target_arch = "aarch64")]
mod cpu {
    use std::arch::asm;

    pub const NAME: &str = "cntvct";
    pub const CLOCK_SOURCE: &str = "arch_sys_counter";

    #[inline(always)]
    pub fn counter() -> (u32, u32) {
        let ticks: u64;
        // SAFETY: Linux lets programs read this register.
        unsafe { asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nostack, preserves_flags)) };
        ((ticks >> 32) as u32, ticks as u32)
    }

    pub fn barrier() {
        // SAFETY: the instruction only orders others.
        unsafe { asm!("isb", options(nostack, preserves_flags)) }
    }

    /// The architecture demands one rate.
    pub fn invariant() -> bool {
        true
    }
}

/// The high and the low half of the CPU's counter.
pub use cpu::counter;

impl Clock {
    /// The kernel stops using a counter that it has seen drift between cores, so its choice is the test.
    pub fn choose(choice: ClockChoice) -> Self {
        let source = || os::read_trimmed("/sys/devices/system/clocksource/clocksource0/current_clocksource");
        let trusted = choice == ClockChoice::Auto && cpu::invariant() && source() == cpu::CLOCK_SOURCE;
        if trusted { Self::Counter } else { Self::Monotonic }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Counter => cpu::NAME,
            Self::Monotonic => "monotonic",
        }
    }

    #[inline]
    pub fn ticks(self) -> u64 {
        match self {
            Self::Counter => {
                let (high, low) = counter();
                u64::from(high) << 32 | u64::from(low)
            }
            Self::Monotonic => os::clock_ns(libc::CLOCK_MONOTONIC),
        }
    }

    /// What one reading costs, in nanoseconds. Reports estimate the overhead from it.
    pub fn cost_ns(self) -> f64 {
        self.cost_on(Self::Monotonic)
    }

    /// The same in its own ticks.
    pub fn cost_ticks(self) -> f64 {
        self.cost_on(self)
    }

    fn cost_on(self, other: Self) -> f64 {
        const READS: u64 = 100;
        let attempt = |_| {
            let start = other.ticks();
            (0..READS).for_each(|_| _ = std::hint::black_box(self.ticks()));
            other.ticks().wrapping_sub(start)
        };
        (0..3).map(attempt).min().unwrap_or_default() as f64 / READS as f64
    }

    /// Ticks and nanoseconds at one moment: the tightest of a few tries, since one may be interrupted.
    pub fn pair(self) -> Pair {
        let attempt = |_| {
            cpu::barrier();
            let before = self.ticks();
            let ns = os::clock_ns(libc::CLOCK_MONOTONIC);
            cpu::barrier();
            let width = self.ticks().wrapping_sub(before);
            (width, if self == Self::Counter { before.wrapping_add(width / 2) } else { ns }, ns)
        };
        let (_, ticks, ns) = (0..3).map(attempt).min().unwrap_or_default();
        Pair { ticks, ns }
    }
}
