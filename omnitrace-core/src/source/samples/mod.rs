//! Samples of every thread's call stack.
//!
//! Each thread gets a timer, whose signal makes it unwind its own stack into a queue. This service finds the
//! threads, and moves the queues to the journal. Symbols are left to replay.

#![allow(unsafe_code)]

mod handler;
mod modules;
mod signal;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use omnitrace_journal::format::name::USER;
use omnitrace_journal::format::record::{Kind, Sample};
use omnitrace_settings::Settings;

use self::handler::Timer;
use self::modules::Modules;
use super::interface::{Occasion, Service, Source};
use omnitrace_recorder::current::{self, Recording};
use omnitrace_recorder::os;

use crate::link;

/// A new thread is found within this time, and a kill loses the samples of no more.
const PERIOD: Duration = Duration::from_millis(10);

pub struct Samples;

impl Source for Samples {
    fn wants_recording(&self, settings: &Settings, _: Occasion) -> bool {
        settings.use_sampling
    }

    fn services(&self, settings: &Settings) -> Vec<Box<dyn Service>> {
        let has_timer = settings.sampling_cputime != Some(false) || settings.sampling_realtime;
        let recording = current::published().current.as_ref().map(|current| current.recording.clone());
        let Some(recording) = recording.filter(|_| settings.use_sampling && has_timer) else {
            return Vec::new();
        };
        if os::sanitizers::watch_signal_handlers() {
            os::say("stacks are not sampled in a program that has ThreadSanitizer or MemorySanitizer");
            return Vec::new();
        }
        let (settings, start, timers) = (settings.clone(), Instant::now(), HashMap::new());
        vec![Box::new(StackSampler {
            settings,
            recording,
            start,
            has_signal: false,
            timers,
            modules: Modules::default(),
        })]
    }

    fn forked(&self, child: os::NewChild) {
        handler::forget_parent(child);
    }
}

struct StackSampler {
    settings: Settings,
    recording: Arc<Recording>,
    start: Instant,
    has_signal: bool,
    /// By tid. A thread that is not sampled has none.
    timers: HashMap<u32, Option<Timer>>,
    modules: Modules,
}

impl StackSampler {
    fn find_threads(&mut self) {
        let Some(tids) = os::tasks::tids().filter(|_| os::Worker::are_all_named()) else { return };
        self.drain();
        self.timers.retain(|tid, _| tids.binary_search(tid).is_ok());
        os::lock(&self.recording.shadows)
            .retain(|tid, it| Arc::strong_count(it) > 1 || tids.binary_search(tid).is_ok());
        let Self { settings, recording, timers, .. } = self;
        let hertz = Some(settings.sampling_freq.0).filter(|&hertz| hertz > 0.0).unwrap_or(300.0);
        for tid in tids {
            timers.entry(tid).or_insert_with(|| {
                let shadow = os::tasks::our_role(tid).is_none().then(|| recording.shadow(tid))?;
                let period = Duration::from_secs_f64(1.0 / hertz);
                let chosen = settings.sampling_tids.contains(shadow.number as usize);
                chosen.then(|| Timer::start(tid, shadow, period, settings.sampling_realtime))?
            });
        }
    }

    fn drain(&mut self) {
        let Some(name) = link::intern(USER, b"user") else { return };
        for timer in self.timers.values_mut().flatten() {
            timer.drain(|sample: Sample, regions: &[u64], addresses: &[u64]| {
                let frames = addresses.iter().rev().map(|&address| self.modules.frame(address).0);
                let payload =
                    Vec::from_iter(sample.words().into_iter().chain(regions.iter().copied()).chain(frames));
                link::event(Kind::SAMPLE, name, &payload);
            });
        }
    }
}

impl Service for StackSampler {
    fn turn(&mut self) -> Duration {
        let (delay, duration) = (self.settings.sampling_delay.0, self.settings.sampling_duration.0);
        let Some(running) = self.start.elapsed().checked_sub(delay) else { return delay };
        self.modules.refresh_if_old();
        let message = match self.has_signal {
            _ if !duration.is_zero() && running > duration => "",
            true if !handler::is_installed() => "sampling stops: the program has taken over its signal",
            false if !handler::install() => "stacks are not sampled: the system refuses the signal's handler",
            _ => {
                self.has_signal = true;
                self.find_threads();
                return PERIOD;
            }
        };
        (!message.is_empty()).then(|| os::say(message));
        self.detach();
        Duration::MAX
    }

    fn detach(&mut self) {
        self.drain();
        self.timers.clear();
    }
}
