//! The service that reads the gauges.

#![allow(unsafe_code)]

use std::time::{Duration, Instant};

use omnitrace_settings::Settings;

use super::{Reader, process};
use crate::background::Service;
use crate::chain::Chain;

/// The program's own gauges, from any copy of this crate: a function's address and its argument.
static ADDED: Chain<[usize; 2]> = Chain::new();

pub fn add(gauge: [usize; 2]) {
    ADDED.find_or_add(|known| *known == gauge, |_| gauge);
}

pub struct Sampler {
    gauges: Vec<Reader>,
    period: Duration,
    until: Option<Instant>,
}

impl Sampler {
    pub fn start(settings: &Settings) -> Option<Box<dyn Service>> {
        let hertz = Some(settings.process_sampling_freq.0).filter(|&hertz| hertz > 0.0).unwrap_or(10.0);
        let duration = Duration::try_from_secs_f64(settings.process_sampling_duration).ok();
        let until = duration.filter(|it| !it.is_zero()).and_then(|it| Instant::now().checked_add(it));
        let period = Duration::from_secs_f64(1.0 / hertz);
        #[allow(unused_mut)]
        let mut gauges = settings.use_process_sampling.then(|| process::all(settings))?;
        #[cfg(feature = "gpu")]
        gauges.push(crate::gpu::gauges::reader(settings));
        Some(Box::new(Self { gauges, period, until }))
    }
}

impl Service for Sampler {
    fn turn(&mut self) -> Duration {
        if self.until.is_some_and(|until| Instant::now() > until) {
            return Duration::MAX;
        }
        self.gauges.iter_mut().for_each(|read| read());
        for &[function, argument] in ADDED.iter() {
            // SAFETY: `register` gave the address of such a function, whose library stays loaded.
            unsafe { std::mem::transmute::<usize, extern "C" fn(usize)>(function)(argument) };
        }
        self.period
    }
}
