//! Samples of the call stacks of every thread and every forked child.
//!
//! A timer or a counter sends a thread a signal, which makes it unwind its own stack into a queue. A service moves the
//! queues to the journal. Symbols are left to replay.
//!
//! | Module | Job |
//! |---|---|
//! | `sampler` | The state of one recording |
//! | `threads`, `children`, `waiting`, `blocked` | Who is sampled, and the CPU time that is not |
//! | `experiments`, `targets` | Causal profiling: its rounds, and the code that seems faster |
//! | `first_use` | Under which function a region stands |
//! | `handler`, `weight`, `queue` | What happens in a signal |
//! | `stack`, `python_functions` | A stack with Python's frames among the native ones, and their names |
//! | `plan`, `timer`, `counter` | What sends it |
//! | `modules`, `unwind`, `signal` | The code that is mapped, the registers, and the signal itself |

#![allow(unsafe_code)]

mod blocked;
mod children;
mod counter;
mod experiments;
pub mod first_use;
mod handler;
mod modules;
mod plan;
mod python_functions;
mod queue;
mod rest;
mod sampler;
mod signal;
mod stack;
mod targets;
mod threads;
mod timer;
mod unwind;
mod waiting;
mod weight;

use std::collections::hash_map::{Entry, HashMap};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use omnitrace_journal::format::name::{Merge, Name, Origin, USER};
use omnitrace_journal::format::python;
use omnitrace_journal::format::record::{Frame, Kind};
use omnitrace_journal::format::tally::Tally;
use omnitrace_recorder::os::{self, ForkMutex};
use omnitrace_recorder::{current, tallies, virtual_time};
use omnitrace_settings::Settings;

use self::experiments::Experimenter;
use self::modules::{Described, PYTHON};
use self::plan::Plan;
use self::python_functions::Functions;
use self::queue::TakenSample;
use self::sampler::Sampler;
use super::interface::{Occasion, Service, Source};
use crate::link::{self, Handle};
use crate::marking::site::define;

/// A kill loses the samples of no more than this time.
const PERIOD: Duration = Duration::from_millis(10);

/// Nothing is recorded while it is locked, since that may wait for a disk.
static SAMPLER: ForkMutex<Option<Sampler>> = ForkMutex::new(None);

pub struct Samples;

impl Source for Samples {
    fn wants_recording(&self, settings: &Settings, _: Occasion) -> bool {
        settings.use_sampling
    }

    fn attach(&self, settings: &Settings, _: Occasion) {
        if settings.use_sampling {
            stack::look_for_python();
            SAMPLER.lock().iter_mut().for_each(|it| it.modules.refresh_after_load());
        }
    }

    fn thread_starts(&self) {
        if os::Worker::are_all_named() {
            SAMPLER.lock().iter_mut().for_each(Sampler::thread_starts);
        } else {
            // It may be one of ours, for which the holder of the lock is waiting.
            sampler::NEEDS_SEARCH.store(true, Relaxed);
        }
    }

    fn services(&self, settings: &Settings) -> Vec<Box<dyn Service>> {
        children::leave_parent();
        let recording = current::published().current.as_ref().map(|current| current.recording.clone());
        let Some(recording) = recording.filter(|_| settings.use_sampling) else { return Vec::new() };
        if os::sanitizers::watch_signal_handlers() {
            os::say_for_job(
                "stacks are not sampled in a program that has ThreadSanitizer or MemorySanitizer",
            );
            return Vec::new();
        }
        let Some(plan) = Some(Plan::of(settings)).filter(Plan::takes_samples) else { return Vec::new() };
        let mut sampler = SAMPLER.lock();
        *sampler = None;
        *sampler = Some(Sampler::start(settings, recording, plan));
        let sample_ns = if plan.has_fast_clock { plan.period_ns } else { plan.timer_ns() };
        let experimenter = settings.use_causal.then(|| Experimenter::new(sample_ns)).flatten();
        let (modules, python_functions, first_uses, metric, located) = Default::default();
        vec![Box::new(Recorder {
            plan,
            modules,
            python_functions,
            first_uses,
            metric,
            experimenter,
            located,
        })]
    }

    fn forked(&self, child: os::NewChild) {
        SAMPLER.reset(child, None);
        virtual_time::forget_parent();
        threads::forget_parent(child);
        children::join_parent();
    }
}

/// Moves the sampler's work to the journal.
struct Recorder {
    plan: Plan,
    /// By number, each with the id of its name once it has one.
    modules: Vec<(Described, Option<u32>)>,
    /// By number, the id of each one's name.
    python_functions: HashMap<u32, u32>,
    first_uses: first_use::Recorded,
    /// The name of what overflows count.
    metric: Option<Handle>,
    experimenter: Option<Experimenter>,
    /// The round for which the targets were last located, and how many modules and functions were known then.
    located: (u32, usize),
}

impl Recorder {
    fn experiment(&mut self, is_last: bool) -> Option<()> {
        self.experimenter.as_mut()?.turn(is_last);
        let (round, code) = self.experimenter.as_ref()?.code()?;
        let now = (round, self.modules.len() + self.python_functions.len());
        (std::mem::replace(&mut self.located, now) != now).then_some(())?;
        let native = (1..).zip(&self.modules).map(|(number, it)| (Frame::new(number, 0).0, it.0.clone()));
        let in_python =
            |&number| Some((PYTHON | Frame::new(number, 0).0, Functions::shared()?.describe(number)?));
        targets::locate(code, native.chain(self.python_functions.keys().filter_map(in_python)));
        Some(())
    }

    fn record_new(&mut self, is_last: bool) -> Option<()> {
        let mut first_uses = self.first_uses.take_new();
        let mut shared = SAMPLER.lock();
        let sampler = shared.as_mut()?;
        let samples = sampler.turn(is_last);
        first_uses
            .iter_mut()
            .flat_map(|it| &mut it.1)
            .for_each(|place| *place = sampler.modules.settle(*place));
        self.modules
            .extend(sampler.modules.described.iter().skip(self.modules.len()).map(|it| (it.clone(), None)));
        shared.take_if(|_| is_last);
        drop(shared);

        for (name, places) in first_uses {
            link::event(Kind::FIRST_USE, name, &Vec::from_iter(self.frames(&places)));
        }
        if current::published().current.as_ref().is_some_and(|it| it.paused || it.outside_window) {
            tallies::add(Tally::CPU_OUTSIDE_SAMPLING_NS, samples.iter().map(|it| it.head.cpu_ns).sum());
            return None;
        }
        let name = link::intern(USER, b"user")?;
        for TakenSample { head, events, regions, places } in samples {
            let metric = (events > 0).then(|| self.metric()).flatten();
            let words = metric
                .map(|_| events)
                .into_iter()
                .chain(head.words())
                .chain(regions)
                .chain(self.frames(&places));
            let (kind, name) = metric.map_or((Kind::SAMPLE, name), |metric| (Kind::OVERFLOW, metric));
            link::event(kind, name, &Vec::from_iter(words));
        }
        Some(())
    }

    /// From the outermost.
    fn frames(&mut self, places: &[u64]) -> impl Iterator<Item = u64> {
        places.iter().rev().map(|&place| {
            if place & PYTHON != 0 {
                return self.python_frame(Frame(place & !PYTHON)).map_or(0, |it| it.0);
            }
            let module =
                Frame(place).module().checked_sub(1).and_then(|at| self.modules.get_mut(at as usize));
            let Some((described, id)) = module else { return 0 };
            *id = id.or_else(|| Some(define(b"module", || described.clone())?.id()));
            id.map_or(0, |id| Frame::new(id, Frame(place).address()).0)
        })
    }

    fn python_frame(&mut self, place: Frame) -> Option<Frame> {
        let describe = || {
            let known = Functions::shared().and_then(|it| it.describe(place.module()));
            known.unwrap_or_else(|| ("(unknown Python code)".into(), Origin::default()))
        };
        let id = match self.python_functions.entry(place.module()) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => *new.insert(define(python::CATEGORY.as_bytes(), describe)?.id()),
        };
        Some(Frame::new(id, place.address()))
    }

    fn metric(&mut self) -> Option<Handle> {
        let (event, _) = self.plan.overflow?;
        let (source, unit) = (format!("sampling_{}", event.0), if event.is_clock() { "ns" } else { "" });
        let name = || {
            Some(Name::of_quantity(
                event.0,
                &source,
                "Events of a perf counter, from stack samples.",
                unit,
                Merge::Sum,
            ))
        };
        self.metric = self.metric.or_else(|| link::define(name));
        self.metric
    }
}

impl Service for Recorder {
    fn turn(&mut self) -> Duration {
        self.record_new(false);
        self.experiment(false);
        let waiting = Some(Duration::from_nanos(self.plan.waiting_ns)).filter(|it| !it.is_zero());
        waiting.map_or(PERIOD, |it| it.clamp(Duration::from_millis(1), 10 * PERIOD))
    }

    fn detach(&mut self) {
        first_use::IS_WANTED.store(false, Relaxed);
        self.experiment(true);
        self.record_new(true);
    }
}
