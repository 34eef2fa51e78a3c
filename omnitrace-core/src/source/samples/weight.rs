//! How much of a thread's time each of its samples stands for.

use super::plan::Plan;

/// So many ticks' worth of the kernel's time waits for a sample of the timer's.
const CARRIED_TICKS: u64 = 8;

/// What has sent a signal.
#[derive(Clone, Copy, PartialEq)]
pub enum Trigger {
    /// `kernel_ns` is the thread's time in the kernel so far, where a fast clock runs too.
    Timer { is_after_system_call: bool, kernel_ns: u64 },
    /// With the periods that have passed since its last sample.
    FastClock { periods: u64 },
}

/// A thread's CPU time and the monotonic clock.
pub type Clocks = [u64; 2];

#[derive(Default)]
pub struct Scales {
    /// Up to where samples stand for the time.
    paid: Clocks,
    /// The CPU time at the last signal.
    seen_ns: u64,
    /// The time in the kernel at the timer's last signal.
    kernel_ns: Option<u64>,
    has_sampled: bool,
}

impl Scales {
    pub fn starting_at(now: Clocks) -> Self {
        Self { paid: now, seen_ns: now[0], ..Self::default() }
    }

    /// So much of the CPU time since the last signal was none of the program's.
    pub fn skip(&mut self, cpu_ns: u64) {
        (self.paid[0], self.seen_ns) = (self.paid[0] + cpu_ns, self.seen_ns + cpu_ns);
    }

    /// The CPU time and the elapsed time of a sample that is taken now; none if no sample is due.
    pub fn weigh(&mut self, plan: &Plan, trigger: Trigger, now: Clocks) -> Option<Clocks> {
        let [owed_ns, passed_ns] = [0, 1].map(|at| now[at].saturating_sub(self.paid[at]));
        let unseen_ns = now[0].saturating_sub(std::mem::replace(&mut self.seen_ns, now[0]));
        let cpu_ns = match trigger {
            _ if plan.is_real_time => owed_ns,
            // The counter is silent in the kernel. What the timer does not claim of that time goes to the code nearby.
            Trigger::FastClock { periods } => owed_ns
                .min(periods * plan.period_ns)
                .max(owed_ns.saturating_sub(CARRIED_TICKS * plan.tick_ns)),
            Trigger::Timer { is_after_system_call, kernel_ns } if plan.has_fast_clock => {
                // Most kernels count a whole tick for the mode that it finds, so this tells a page fault from user code.
                let new_ns = kernel_ns.saturating_sub(self.kernel_ns.replace(kernel_ns).unwrap_or(kernel_ns));
                match is_after_system_call {
                    true => owed_ns.min(unseen_ns.max(plan.tick_ns)),
                    false if new_ns >= plan.tick_ns / 2 => owed_ns.min(new_ns),
                    false => return None,
                }
            }
            // The first sample comes at a random moment of its period, and so also stands for the thread's end. That
            // makes up for the short threads that get none.
            Trigger::Timer { .. } if !self.has_sampled => owed_ns.max(plan.timer_ns()),
            Trigger::Timer { .. } => owed_ns,
        };
        (self.paid, self.has_sampled) = ([self.paid[0] + cpu_ns.min(owed_ns), now[1]], true);
        // A timer on CPU time sees no waits, so their time must not go to the stack that follows them.
        Some([cpu_ns, if plan.is_real_time { passed_ns } else { cpu_ns }])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: u64 = 1_000_000;
    const ONE_PERIOD: Trigger = Trigger::FastClock { periods: 1 };

    #[test]
    fn a_long_system_call_keeps_its_time_and_no_other_time_is_lost() {
        let plan = Plan { tick_ns: 4 * MS, period_ns: MS, has_fast_clock: true, ..Plan::default() };
        let mut scales = Scales::default();
        let mut weigh = |trigger, ms| scales.weigh(&plan, trigger, [ms * MS; 2]).map(|it| it[0] / MS);
        let [in_call, in_code] =
            [true, false].map(|is_after_system_call| Trigger::Timer { is_after_system_call, kernel_ns: 0 });
        assert_eq!(
            [weigh(ONE_PERIOD, 1), weigh(in_code, 1), weigh(in_call, 101)],
            [Some(1), None, Some(100)]
        );
        assert_eq!((1..=100).filter_map(|step| weigh(ONE_PERIOD, 101 + 3 * step)).sum::<u64>(), 300 - 32);
    }

    #[test]
    fn a_tick_in_a_page_fault_claims_the_time_that_the_counter_has_missed() {
        let plan = Plan { tick_ns: 4 * MS, period_ns: MS, has_fast_clock: true, ..Plan::default() };
        let mut scales = Scales::default();
        let mut weigh = |kernel_ms: u64, ms| {
            let timer = Trigger::Timer { is_after_system_call: false, kernel_ns: kernel_ms * MS };
            scales.weigh(&plan, timer, [ms * MS; 2]).map(|it| it[0] / MS)
        };
        assert_eq!([weigh(0, 4), weigh(4, 8), weigh(4, 12)], [None, Some(4), None]);
    }
}
