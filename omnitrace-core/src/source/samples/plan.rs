//! How threads are sampled, by the settings and by what the kernel allows.

use omnitrace_recorder::os;
use omnitrace_settings::{CausalBackend, Settings};

use super::counter::{self, Switches};
use crate::component::perf::{self, Event, SOFTWARE};
use crate::component::{named_event, selection};

const USUAL_HERTZ: f64 = 300.0;
/// The handler's own events must not make the counter overflow again.
const LEAST_CYCLES: u64 = 100_000;

#[derive(Clone, Copy, Default)]
pub struct Plan {
    /// A timer on CPU time fires no more often.
    pub tick_ns: u64,
    /// The timer's period; 0 if there is none.
    pub period_ns: u64,
    /// The timer runs on elapsed time, and so interrupts waits.
    pub is_real_time: bool,
    /// The period is below the tick, so a perf counter samples user code, and the timer only what the kernel does.
    pub has_fast_clock: bool,
    /// How often the threads that wait are looked at from outside; 0 for never.
    pub waiting_ns: u64,
    /// In place of that, each turn looks for blocked threads in `/proc`.
    pub looks_in_proc: bool,
    /// With the number of its events that a sample stands for.
    pub overflow: Option<(Event, u64)>,
    /// The samples drive the experiments of causal profiling.
    pub is_causal: bool,
}

impl Plan {
    /// Says what it cannot do as asked.
    pub fn of(settings: &Settings) -> Self {
        let period_ns = |own: f64| {
            (1e9 / [own, settings.sampling_freq.0].into_iter().find(|&it| it > 0.0).unwrap_or(USUAL_HERTZ))
                as u64
        };
        let (real_ns, tick_ns) = (period_ns(settings.sampling_realtime_freq.0), tick_ns());
        let has_cpu_rate = settings.sampling_cputime_freq.0 > 0.0;
        let mut plan =
            Self { tick_ns, overflow: overflow(settings), is_causal: settings.use_causal, ..Self::default() };
        if settings.sampling_realtime && Switches::open(0).is_none() {
            return Self { period_ns: real_ns, is_real_time: true, ..plan };
        } else if settings.sampling_realtime {
            plan.period_ns = if has_cpu_rate { period_ns(settings.sampling_cputime_freq.0) } else { real_ns };
            plan.waiting_ns = real_ns;
        } else if settings.sampling_cputime != Some(false) || !settings.sampling_overflow {
            // Omnitrace's config files turn all three off, and mean this one.
            plan.period_ns = period_ns(settings.sampling_cputime_freq.0);
            plan.looks_in_proc = settings.sampling_waits && !plan.is_causal;
        }
        let wants_timer = plan.is_causal && settings.causal_backend == CausalBackend::Timer;
        if (1..tick_ns * 3 / 4).contains(&plan.period_ns) && !wants_timer {
            let works = perf::availability(counter::CPU_CLOCK);
            plan.has_fast_clock = works.is_ok();
            // The usual rate is above some kernels' ticks, and nobody has asked for it.
            if let Some(reason) = works.err().filter(|_| plan.period_ns != (1e9 / USUAL_HERTZ) as u64) {
                let hertz = 1_000_000_000 / tick_ns;
                os::say_for_job(format_args!(
                    "stacks are sampled at the kernel's tick, {hertz} Hz; more needs perf, and {reason}"
                ));
            }
        }
        plan
    }

    pub fn takes_samples(&self) -> bool {
        self.period_ns > 0 || self.overflow.is_some()
    }

    /// What the timer alone achieves.
    pub fn timer_ns(&self) -> u64 {
        if self.is_real_time { self.period_ns } else { self.period_ns.max(self.tick_ns) }
    }
}

fn tick_ns() -> u64 {
    let mut tick = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a local value.
    unsafe { libc::clock_getres(libc::CLOCK_MONOTONIC_COARSE, &mut tick) };
    (tick.tv_nsec as u64).max(1)
}

fn overflow(settings: &Settings) -> Option<(Event, u64)> {
    let text = Some(&settings.sampling_overflow_event).filter(|_| settings.sampling_overflow)?;
    let event = selection::event_name(text)
        .ok_or("it is no perf event".into())
        .and_then(|it| named_event::event(&it));
    let checked = event.and_then(|event| match event {
        Event(_, SOFTWARE, [3 | 4, ..]) => {
            Err("it happens in the kernel; --sampling-waits shows where threads wait".into())
        }
        _ => perf::availability(event).map(|()| event),
    });
    let event =
        checked.map_err(|reason| os::say_for_job(format_args!("{text} is not sampled: {reason}"))).ok()?;
    let (usual, least) =
        if event.1 == SOFTWARE && !event.is_clock() { (100, 1) } else { (1_000_000, LEAST_CYCLES) };
    let asked = settings.sampling_overflow_freq as u64;
    Some((event, if asked == 0 { usual } else { asked.clamp(least, u32::MAX.into()) }))
}
