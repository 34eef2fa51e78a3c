//! The wanted part of a process's timeline, for a writer of traces.

use omnitrace_journal::format::record::Sample;
use omnitrace_journal::replay::{Ending, Event, Names, Stretch, Thread, Timeline};
use rustc_hash::FxHashMap;

use crate::filter::{Filter, Window};
use crate::per_ring::PerRing;
use crate::run::{Process, Run};
use crate::stream::Correction;

enum Slice {
    Hidden,
    /// It began before the window, and is shown only if it lasts into it.
    Early(u32, Vec<u64>),
    Shown,
}

#[derive(Default)]
struct Ring {
    hidden: bool,
    stack: Vec<Slice>,
    has_early: bool,
}

/// Hands the wanted part of a process's timeline on, on the run's clock.
pub struct Cut<'a, T> {
    /// What takes the events.
    pub inner: T,
    filter: &'a Filter,
    window: Window,
    process: &'a Process,
    correction: Correction,
    verdicts: FxHashMap<u32, bool>,
    ring: PerRing<Ring>,
}

/// Two hosts may use the same process and thread ids, which are below ten million.
pub fn distinct_id(id: u32, process: &Process) -> u32 {
    id.wrapping_add(process.host % 200 * 10_000_000)
}

impl<'a, T: Timeline> Cut<'a, T> {
    /// For a replay of this process of the run.
    pub fn new(
        inner: T,
        filter: &'a Filter,
        run: &Run,
        process: &'a Process,
        correction: Correction,
    ) -> Self {
        let (verdicts, ring) = Default::default();
        Self { inner, filter, window: filter.window(run, process), process, correction, verdicts, ring }
    }

    fn wants(&mut self, event: &Event<'_>) -> bool {
        *self.verdicts.entry(event.name).or_insert_with(|| self.filter.wants(event.name, event.names))
    }

    fn time(&self, ns: u64) -> u64 {
        self.correction.apply(ns.max(self.window.0).min(self.window.1).wrapping_add(self.process.shift_ns))
    }

    fn moved<'e>(&self, event: Event<'e>) -> Event<'e> {
        Event { ns: self.time(event.ns), ..event }
    }

    /// Begins the early slices once the thread has reached the window.
    fn catch_up(&mut self, event: &Event<'_>) {
        if event.ns >= self.window.0 && std::mem::take(&mut self.ring.has_early) {
            let ns = self.time(0);
            for slice in &mut self.ring.stack {
                if let Slice::Early(name, attachments) = slice {
                    self.inner.begin(Event { ns, name: *name, attachments, names: event.names });
                    *slice = Slice::Shown;
                }
            }
        }
    }
}

impl<T: Timeline> Timeline for Cut<'_, T> {
    fn select(&mut self, ring: u32) {
        self.ring.select(ring, Ring::default);
        self.inner.select(ring);
    }

    fn thread(&mut self, thread: &Thread) {
        self.ring.hidden = !self.filter.wants_thread(thread.number);
        if !self.ring.hidden {
            self.inner.thread(&Thread { tid: distinct_id(thread.tid, self.process), ..thread.clone() });
        }
    }

    fn thread_end(&mut self) {
        self.inner.thread_end();
    }

    fn begin(&mut self, event: Event<'_>) {
        self.catch_up(&event);
        let slice = if self.ring.hidden || event.ns > self.window.1 || !self.wants(&event) {
            Slice::Hidden
        } else if event.ns < self.window.0 {
            self.ring.has_early = true;
            Slice::Early(event.name, event.attachments.into())
        } else {
            self.inner.begin(self.moved(event));
            Slice::Shown
        };
        self.ring.stack.push(slice);
    }

    fn end(&mut self, event: Event<'_>, ending: Ending) {
        self.catch_up(&event);
        if let Some(Slice::Shown) = self.ring.stack.pop() {
            self.inner.end(self.moved(event), ending);
        }
    }

    fn mark(&mut self, event: Event<'_>) {
        self.catch_up(&event);
        let titled = event.title().map(|title| self.filter.wants_text(&title, event.name, event.names));
        let is_wanted = titled.unwrap_or_else(|| self.wants(&event));
        if !self.ring.hidden && self.window.clip(event.ns, event.ns).is_some() && is_wanted {
            self.inner.mark(self.moved(event));
        }
    }

    fn counter(&mut self, event: Event<'_>, value: f64) {
        if self.window.clip(event.ns, event.ns).is_some() && self.wants(&event) {
            self.inner.counter(self.moved(event), value);
        }
    }

    fn stretch(&mut self, stretch: Stretch<'_>) {
        if self.window.clip(stretch.event.ns, stretch.end_ns).is_some() && self.wants(&stretch.event) {
            self.inner.stretch(Stretch {
                event: self.moved(stretch.event),
                end_ns: self.time(stretch.end_ns),
                ..stretch
            });
        }
    }

    fn sample(&mut self, sample: &Sample, frames: &[u64], names: &Names) {
        if self.window.clip(sample.ns, sample.ns).is_some() && self.filter.wants_thread(sample.thread as u32)
        {
            self.inner.sample(&Sample { ns: self.time(sample.ns), ..*sample }, frames, names);
        }
    }

    fn outage(&mut self, from_ns: u64, to_ns: u64, error: &str) {
        if self.window.clip(from_ns, to_ns).is_some() {
            self.inner.outage(self.time(from_ns), self.time(to_ns), error);
        }
    }

    fn gap(&mut self, from_ns: u64, to_ns: u64) {
        if self.window.clip(from_ns, to_ns).is_some() {
            self.inner.gap(self.time(from_ns.max(self.process.header().start_ns)), self.time(to_ns));
        }
    }
}
