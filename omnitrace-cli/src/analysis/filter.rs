//! A part of a run: a time window, and some ranks, threads, categories and names.

use anyhow::{Result, bail};
use omnitrace_journal::format::record::Sample;
use omnitrace_journal::replay::{Ending, Event, Names, Stretch, Thread, Timeline};
use omnitrace_report::{Profile, Report, Row, View};
use omnitrace_settings::Ranges;
use regex_lite::Regex;
use rustc_hash::FxHashMap;

use super::run::{Process, Run};

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Filter {
    /// Only from this many seconds after the run's start
    #[arg(long, value_name = "SECONDS", value_parser = nanoseconds)]
    from: Option<u64>,
    /// Only up to then
    #[arg(long, value_name = "SECONDS", value_parser = nanoseconds)]
    to: Option<u64>,
    /// Only these ranks, such as 0,4-7
    #[arg(long, value_name = "RANKS")]
    rank: Option<Ranges>,
    /// Only these threads; the main one is 0
    #[arg(long, value_name = "THREADS")]
    thread: Option<Ranges>,
    /// Only regions of these categories
    #[arg(long, value_delimiter = ',')]
    category: Vec<String>,
    /// Only regions whose names match
    #[arg(long, value_name = "REGEX")]
    name: Option<Regex>,
    /// Take the stack samples in place of the regions
    #[arg(long, conflicts_with = "category")]
    sampled: bool,
}

fn nanoseconds(text: &str) -> Result<u64, &'static str> {
    let time = text.parse().ok().and_then(|seconds| std::time::Duration::try_from_secs_f64(seconds).ok());
    time.and_then(|time| time.as_nanos().try_into().ok()).ok_or("expected seconds, such as 0.5")
}

impl Filter {
    /// Drops the processes that are not wanted.
    pub fn narrow(&self, run: &mut Run) -> Result<()> {
        if self.from >= self.to.or(Some(u64::MAX)) {
            bail!("--from must come before --to");
        }
        run.processes.retain(|it| {
            self.rank.as_ref().is_none_or(|ranks| ranks.contains(it.header().rank.unwrap_or(0) as usize))
        });
        if run.processes.is_empty() { bail!("the run has no such rank") } else { Ok(()) }
    }

    pub fn is_sampled(&self) -> bool {
        self.sampled
    }

    pub fn has_window(&self) -> bool {
        self.from.is_some() || self.to.is_some()
    }

    /// The window on a process's own clock.
    pub fn window(&self, run: &Run, process: &Process) -> Window {
        let own = |ns: u64| {
            u64::try_from(i128::from(run.start_ns) + i128::from(ns) - i128::from(process.shift_ns as i64))
                .unwrap_or(0)
        };
        Window(self.from.map_or(0, own), self.to.map_or(u64::MAX, own))
    }

    fn wants_thread(&self, number: u32) -> bool {
        self.thread.as_ref().is_none_or(|threads| threads.contains(number as usize))
    }

    fn wants(&self, id: u32, names: &Names) -> bool {
        let category = &names.get(names.get(id).category).text;
        self.name.as_ref().is_none_or(|pattern| pattern.is_match(&names.get(id).text))
            && (self.category.is_empty() || self.category.iter().any(|it| it.eq_ignore_ascii_case(category)))
    }

    /// The wanted part of a process's tree.
    pub fn profile(&self, report: &Report) -> Profile {
        let regions = (!self.sampled).then(|| Profile::new(&report.replay, View::default()));
        let profile = regions.as_ref().unwrap_or(&report.sampled[0]);
        // Outside the window a row has neither calls nor time.
        let wanted = |row: &Row| match &self.name {
            _ if !self.wants_thread(row.thread.unwrap_or(0)) || row.inclusive.count == 0 => false,
            pattern if self.sampled => pattern.as_ref().is_none_or(|it| it.is_match(profile.name(row))),
            _ => self.wants(row.label, &report.replay.names),
        };
        profile.filtered(wanted)
    }
}

/// A timeline that only cuts the profile down to these times.
#[derive(Clone, Copy)]
pub struct Window(pub u64, pub u64);

impl Timeline for Window {
    #[inline(always)]
    fn clip(&self, begin_ns: u64, end_ns: u64) -> Option<u64> {
        end_ns.min(self.1).checked_sub(begin_ns.max(self.0))
    }
}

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
    pub inner: T,
    filter: &'a Filter,
    window: Window,
    process: &'a Process,
    verdicts: FxHashMap<u32, bool>,
    ring: (u32, Ring),
    others: FxHashMap<u32, Ring>,
}

/// Two hosts may use the same process and thread ids, which are below ten million.
pub fn distinct_id(id: u32, process: &Process) -> u32 {
    id.wrapping_add(process.host % 200 * 10_000_000)
}

impl<'a, T: Timeline> Cut<'a, T> {
    pub fn new(inner: T, filter: &'a Filter, run: &Run, process: &'a Process) -> Self {
        let (verdicts, ring, others) = Default::default();
        Self { inner, filter, window: filter.window(run, process), process, verdicts, ring, others }
    }

    fn wants(&mut self, event: &Event<'_>) -> bool {
        *self.verdicts.entry(event.name).or_insert_with(|| self.filter.wants(event.name, event.names))
    }

    fn time(&self, ns: u64) -> u64 {
        ns.max(self.window.0).min(self.window.1).wrapping_add(self.process.shift_ns)
    }

    fn moved<'e>(&self, event: Event<'e>) -> Event<'e> {
        Event { ns: self.time(event.ns), ..event }
    }

    /// Begins the early slices once the thread has reached the window.
    fn catch_up(&mut self, event: &Event<'_>) {
        if event.ns >= self.window.0 && std::mem::take(&mut self.ring.1.has_early) {
            let ns = self.time(0);
            for slice in &mut self.ring.1.stack {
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
        if ring != self.ring.0 {
            let (id, previous) =
                std::mem::replace(&mut self.ring, (ring, self.others.remove(&ring).unwrap_or_default()));
            self.others.insert(id, previous);
        }
        self.inner.select(ring);
    }

    fn thread(&mut self, thread: &Thread) {
        self.ring.1.hidden = !self.filter.wants_thread(thread.number);
        if !self.ring.1.hidden {
            self.inner.thread(&Thread { tid: distinct_id(thread.tid, self.process), ..thread.clone() });
        }
    }

    fn thread_end(&mut self) {
        self.inner.thread_end();
    }

    fn begin(&mut self, event: Event<'_>) {
        self.catch_up(&event);
        let slice = if self.ring.1.hidden || event.ns > self.window.1 || !self.wants(&event) {
            Slice::Hidden
        } else if event.ns < self.window.0 {
            self.ring.1.has_early = true;
            Slice::Early(event.name, event.attachments.into())
        } else {
            self.inner.begin(self.moved(event));
            Slice::Shown
        };
        self.ring.1.stack.push(slice);
    }

    fn end(&mut self, event: Event<'_>, ending: Ending) {
        self.catch_up(&event);
        if let Some(Slice::Shown) = self.ring.1.stack.pop() {
            self.inner.end(self.moved(event), ending);
        }
    }

    fn mark(&mut self, event: Event<'_>) {
        self.catch_up(&event);
        if !self.ring.1.hidden && self.window.clip(event.ns, event.ns).is_some() && self.wants(&event) {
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

    fn gap(&mut self, from_ns: u64, to_ns: u64) {
        if self.window.clip(from_ns, to_ns).is_some() {
            self.inner.gap(self.time(from_ns.max(self.process.header().start_ns)), self.time(to_ns));
        }
    }
}
