//! The service of any source that has gauges.

use std::time::{Duration, Instant};

use omnitrace_recorder::os;
use omnitrace_settings::Settings;

use super::interface::Service;
use crate::gauge::Reader;

/// Reads gauges as often and as long as the settings say.
pub struct Polling {
    gauges: Vec<Reader>,
    period: Duration,
    until: Option<Instant>,
}

impl Polling {
    /// One service, or none if the settings want no gauges.
    pub fn of(settings: &Settings, gauges: Vec<Reader>) -> Vec<Box<dyn Service>> {
        if !settings.use_process_sampling {
            return Vec::new();
        }
        let hertz = Some(settings.process_sampling_freq.0).filter(|&hertz| hertz > 0.0).unwrap_or(10.0);
        let duration = Duration::try_from_secs_f64(settings.process_sampling_duration).ok();
        let until = duration.filter(|it| !it.is_zero()).and_then(|it| Instant::now().checked_add(it));
        vec![Box::new(Self { gauges, period: Duration::from_secs_f64(1.0 / hertz), until })]
    }
}

impl Service for Polling {
    fn turn(&mut self) -> Duration {
        if self.until.is_some_and(|until| Instant::now() > until) {
            return Duration::MAX;
        }
        self.gauges.iter_mut().for_each(|read| read());
        self.period
    }
}

/// Keeps a slow reading to a share of a core, by leaving some out.
pub struct Pace {
    one_part_in: u64,
    next: Instant,
}

impl Pace {
    /// A reading that is due a little later than its turn is still taken, and paid for by the next.
    const SLACK: Duration = Duration::from_millis(100);

    pub fn new(one_part_in: u64) -> Self {
        Self { one_part_in, next: Instant::now() }
    }

    pub fn is_due(&self) -> bool {
        Instant::now() + Self::SLACK >= self.next
    }

    pub fn run(&mut self, read: impl FnOnce()) {
        let now = Instant::now();
        if self.is_due() {
            let start = os::clock_ns(libc::CLOCK_THREAD_CPUTIME_ID);
            read();
            let cost = os::clock_ns(libc::CLOCK_THREAD_CPUTIME_ID) - start;
            self.next = self.next.max(now)
                + Duration::from_nanos(cost * self.one_part_in).min(Duration::from_secs(2));
        }
    }
}
