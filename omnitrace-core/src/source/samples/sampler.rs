//! The sampler of one recording. Its service and the program's threads, as they start or load code, share it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use omnitrace_journal::format::tally::Tally;
use omnitrace_recorder::current::Recording;
use omnitrace_recorder::{os, tallies};
use omnitrace_settings::Settings;

use super::children::Children;
use super::modules::{Modules, UNPLACED};
use super::plan::Plan;
use super::queue::TakenSample;
use super::threads::Threads;
use super::{first_use, handler};

/// Where threads announce themselves, a search is only for those that have ended, or were made in another way.
const SEARCH_PERIOD: Duration = Duration::from_millis(100);

/// A thread has started that could not announce itself.
pub static NEEDS_SEARCH: AtomicBool = AtomicBool::new(false);

#[derive(PartialEq)]
enum Phase {
    Before,
    Sampling,
    After,
}

pub struct Sampler {
    settings: Settings,
    recording: Arc<Recording>,
    plan: Plan,
    start: Instant,
    phase: Phase,
    threads: Threads,
    children: Option<Children>,
    pub modules: Modules,
    /// How many threads have announced themselves since the last search; none if no thread ever has.
    announced: Option<u32>,
    accounted: Instant,
}

impl Sampler {
    /// The calling thread is sampled at once, unless there is a delay.
    pub fn start(settings: &Settings, recording: Arc<Recording>, plan: Plan) -> Self {
        let threads = Threads::new(plan, recording.clone(), settings.sampling_tids.clone());
        let (start, (children, modules, announced)) = (Instant::now(), Default::default());
        let (settings, phase) = (settings.clone(), Phase::Before);
        let mut sampler = Self {
            settings,
            recording,
            plan,
            start,
            phase,
            threads,
            children,
            modules,
            announced,
            accounted: start,
        };
        sampler.modules.refresh();
        first_use::IS_WANTED.store(true, Relaxed);
        sampler.follow_schedule(&mut Vec::new());
        sampler.add_this_thread();
        sampler
    }

    fn add_this_thread(&mut self) {
        if self.phase == Phase::Sampling && !os::Worker::is_calling() {
            self.threads.add(os::tid());
        }
    }

    pub fn thread_starts(&mut self) {
        self.announced = Some(self.announced.unwrap_or(0) + 1);
        self.add_this_thread();
    }

    fn follow_schedule(&mut self, samples: &mut Vec<TakenSample>) {
        let Some(running) = self.start.elapsed().checked_sub(self.settings.sampling_delay.0) else { return };
        let duration = self.settings.sampling_duration.0;
        match self.phase {
            Phase::After => return,
            _ if !duration.is_zero() && running > duration => {}
            Phase::Sampling if handler::is_installed() => return,
            Phase::Sampling => os::say_for_job("sampling stops: the program has taken over its signal"),
            Phase::Before if !handler::install() => {
                os::say_for_job("stacks are not sampled: the system refuses the signal's handler")
            }
            Phase::Before => {
                self.threads.account(self.settings.sampling_delay.0.is_zero());
                (self.phase, self.children) = (Phase::Sampling, Children::admit(&self.plan));
                // The first turn finds the other threads.
                self.accounted = self.start.checked_sub(SEARCH_PERIOD).unwrap_or(self.start);
                return;
            }
        }
        self.stop(samples);
    }

    fn stop(&mut self, samples: &mut Vec<TakenSample>) {
        if std::mem::replace(&mut self.phase, Phase::After) == Phase::Sampling {
            self.threads.search(samples);
            self.threads.stop(samples);
            self.drain_children(samples);
            self.children.take().into_iter().for_each(Children::close);
        }
    }

    fn drain_children(&mut self, samples: &mut Vec<TakenSample>) {
        let Some(children) = &mut self.children else { return };
        children.drain(&self.recording, |mut sample| {
            tallies::add(Tally::CPU_NS, sample.head.cpu_ns);
            // What the child has mapped since, we have not.
            sample.places.iter_mut().filter(|it| **it & UNPLACED != 0).for_each(|it| *it = 0);
            match self.settings.sampling_tids.contains(sample.head.thread as usize) {
                true => samples.push(sample),
                false => tallies::add(Tally::CPU_LEFT_OUT_NS, sample.head.cpu_ns),
            }
        });
    }

    /// The samples since the last turn, by time.
    pub fn turn(&mut self, is_last: bool) -> Vec<TakenSample> {
        let (mut samples, is_due) = (Vec::new(), self.accounted.elapsed() >= SEARCH_PERIOD);
        if is_last {
            self.stop(&mut samples)
        } else {
            self.follow_schedule(&mut samples)
        }
        if self.phase == Phase::Sampling {
            self.modules.refresh_in_turn();
            self.threads.look_at_waits(&mut samples);
            if NEEDS_SEARCH.swap(false, Relaxed) || is_due || self.announced.is_none_or(|count| count > 64) {
                self.threads.search(&mut samples);
                self.announced = self.announced.map(|_| 0);
            }
            self.threads.drain(&mut samples);
            self.drain_children(&mut samples);
        }
        if is_due || is_last {
            self.threads.account(self.phase == Phase::Sampling);
            self.accounted = Instant::now();
        }
        samples
            .iter_mut()
            .flat_map(|it| &mut it.places)
            .for_each(|place| *place = self.modules.settle(*place));
        samples.sort_by_key(|it| it.head.ns);
        samples
    }
}
