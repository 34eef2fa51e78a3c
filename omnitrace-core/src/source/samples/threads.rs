//! The threads that are sampled, and the CPU time of those that are not.

use std::collections::BTreeMap;
use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use omnitrace_journal::format::tally::Tally;
use omnitrace_recorder::current::Recording;
use omnitrace_recorder::os::{self, ForkMutex, NewChild};
use omnitrace_recorder::shadow::Shadow;
use omnitrace_recorder::tallies;
use omnitrace_settings::Ranges;

use super::blocked::{self, Blocking};
use super::counter::{self, CPU_CLOCK, Mapping};
use super::handler::Target;
use super::plan::Plan;
use super::queue::{Queue, TakenSample};
use super::signal;
use super::timer::Timer;
use super::unwind::Cache;
use super::waiting::Waiting;

/// A thread that has run for so many of the timer's periods without a sample may have blocked the signal.
const SILENT_PERIODS: u64 = 5;

/// Those that can be used again.
static SPARE: ForkMutex<Vec<(&'static Target, &'static Queue)>> = ForkMutex::new(Vec::new());

pub fn forget_parent(child: NewChild) {
    SPARE.reset(child, Vec::new());
}

struct Sampled {
    target: &'static Target,
    queue: &'static Queue,
    shadow: Arc<Shadow>,
    _timer: Option<Timer>,
    counters: Vec<Mapping>,
    waiting: Option<Waiting>,
    blocking: Option<Blocking>,
    has_new_samples: bool,
}

impl Sampled {
    fn flush_waits(&mut self, samples: &mut Vec<TakenSample>) {
        self.waiting.iter_mut().for_each(|it| it.flush(samples));
        self.blocking.iter_mut().for_each(|it| it.flush(samples));
    }
}

impl Drop for Sampled {
    fn drop(&mut self) {
        self.target.take_back();
        SPARE.lock().push((self.target, self.queue));
    }
}

enum Part {
    Sampled(Box<Sampled>),
    /// With the tally of the reason.
    Unsampled(Tally),
    Ours,
}

struct Thread {
    part: Part,
    /// Its CPU time as far as it is accounted for.
    counted_ns: u64,
}

pub struct Threads {
    plan: Plan,
    recording: Arc<Recording>,
    chosen: Ranges,
    by_tid: BTreeMap<u32, Thread>,
    /// The CPU time of the process, as far as it is counted or is that of our own threads.
    counted_ns: u64,
    cache: Cache,
}

fn cpu_ns(tid: u32) -> u64 {
    os::clock_ns(os::tasks::cpu_clock(tid))
}

/// Only the bare system call can do that.
fn blocks_signal(tid: u32) -> bool {
    let status = os::read_trimmed(format!("/proc/self/task/{tid}/status"));
    let mask = status.lines().find_map(|it| u64::from_str_radix(it.strip_prefix("SigBlk:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal::NUMBER - 1) & 1 != 0)
}

impl Threads {
    pub fn new(plan: Plan, recording: Arc<Recording>, chosen: Ranges) -> Self {
        let counted_ns = os::clock_ns(libc::CLOCK_PROCESS_CPUTIME_ID);
        Self { plan, recording, chosen, by_tid: BTreeMap::new(), counted_ns, cache: Cache::new_in() }
    }

    /// Starts to sample one of the program's threads, unless that has been done.
    pub fn add(&mut self, tid: u32) {
        // The id may be that of a thread which has ended since the last search.
        if self.by_tid.get(&tid).is_none_or(|it| it.counted_ns > cpu_ns(tid)) {
            self.by_tid.remove(&tid);
            let shadow = self.recording.shadow(tid);
            let part = match self.chosen.contains(shadow.number as usize) {
                true => self
                    .start(tid, shadow)
                    .map_or(Part::Unsampled(Tally::CPU_WITHOUT_TIMER_NS), Part::Sampled),
                false => Part::Unsampled(Tally::CPU_LEFT_OUT_NS),
            };
            self.by_tid.insert(tid, Thread { part, counted_ns: cpu_ns(tid) });
        }
    }

    fn start(&self, tid: u32, shadow: Arc<Shadow>) -> Option<Box<Sampled>> {
        let spare = SPARE.lock().pop_if(|it| it.0.is_free());
        let (target, queue) = spare.or_else(|| Target::new().zip(Queue::leaked()))?;
        queue.clear();
        let mut plan = self.plan;
        let mut open = || {
            // Both are open at once, so that their signals carry different numbers.
            let clock =
                plan.has_fast_clock.then(|| counter::open(tid, (CPU_CLOCK, plan.period_ns))).flatten();
            let overflow = plan.overflow.and_then(|it| counter::open(tid, it));
            let clock = clock.and_then(|file| Some((counter::arm(&file, tid)?, file)));
            plan.has_fast_clock = clock.is_some();
            // SAFETY: it is free, and has left the spares.
            unsafe { target.give_to(tid, plan, queue, Some(shadow.clone())) };
            target.overflow_number.store(overflow.as_ref().map_or(-1, AsRawFd::as_raw_fd), Relaxed);
            let counters = Vec::from_iter(
                overflow.and_then(|it| counter::arm(&it, tid)).into_iter().chain(clock.map(|it| it.0)),
            );
            (counters, (plan.waiting_ns > 0).then(|| Waiting::start(tid)).flatten())
        };
        let has_files = self.plan.has_fast_clock || self.plan.overflow.is_some() || self.plan.waiting_ns > 0;
        let (counters, waiting) = if has_files { os::with_private_files(open) } else { open() };
        let timer = (plan.period_ns > 0).then(|| Timer::start(tid, &plan));
        let has_failed = matches!(timer, Some(None));
        let sampled = Sampled {
            target,
            queue,
            shadow,
            _timer: timer.flatten(),
            counters,
            waiting,
            blocking: plan.looks_in_proc.then(|| Blocking::start(tid)),
            has_new_samples: false,
        };
        (!has_failed).then_some(Box::new(sampled))
    }

    /// Brings the list up to date. `samples` gets the last ones of the threads that have ended.
    pub fn search(&mut self, samples: &mut Vec<TakenSample>) {
        let Some(tids) = os::tasks::tids().filter(|_| os::Worker::are_all_named()) else { return };
        self.drain(samples);
        self.sampled()
            .filter(|it| tids.binary_search(&it.0).is_err())
            .for_each(|it| it.1.flush_waits(samples));
        self.by_tid.retain(|tid, _| tids.binary_search(tid).is_ok());
        os::lock(&self.recording.shadows)
            .retain(|tid, it| Arc::strong_count(it) > 1 || tids.binary_search(tid).is_ok());
        for tid in tids {
            match self.by_tid.contains_key(&tid) {
                true => {}
                false if os::tasks::our_role(tid).is_none() => self.add(tid),
                false => _ = self.by_tid.insert(tid, Thread { part: Part::Ours, counted_ns: 0 }),
            }
        }
    }

    fn sampled(&mut self) -> impl Iterator<Item = (u32, &mut Sampled)> {
        self.by_tid.iter_mut().filter_map(|(&tid, it)| {
            if let Part::Sampled(it) = &mut it.part { Some((tid, &mut **it)) } else { None }
        })
    }

    pub fn drain(&mut self, samples: &mut Vec<TakenSample>) {
        for (_, thread) in self.sampled() {
            thread.queue.drain(|sample| (samples.push(sample), thread.has_new_samples = true).0);
        }
    }

    pub fn look_at_waits(&mut self, samples: &mut Vec<TakenSample>) {
        let mut watched = Vec::new();
        for (&tid, thread) in &mut self.by_tid {
            let Part::Sampled(it) = &mut thread.part else { continue };
            if let Some(waiting) = &mut it.waiting {
                waiting.look(tid, &it.shadow, &mut self.cache, samples);
            }
            watched.extend(it.blocking.as_mut().map(|blocking| (tid, blocking, &*it.shadow)));
        }
        blocked::look(&mut watched, &mut self.cache, samples);
    }

    /// Counts the CPU time since the last call, with the reasons why no sample stands for some of it.
    pub fn account(&mut self, is_sampling: bool) {
        let (process_ns, timer_ns) = (os::clock_ns(libc::CLOCK_PROCESS_CPUTIME_ID), self.plan.timer_ns());
        for (&tid, thread) in &mut self.by_tid {
            let new_ns = cpu_ns(tid).saturating_sub(thread.counted_ns);
            match &mut thread.part {
                Part::Ours => self.counted_ns += new_ns,
                Part::Unsampled(reason) => tallies::add(*reason, new_ns),
                Part::Sampled(it) if it.has_new_samples => it.has_new_samples = false,
                Part::Sampled(_) if new_ns < SILENT_PERIODS * timer_ns => continue,
                Part::Sampled(it) if blocks_signal(tid) => {
                    // Their signals would pile up, and past a limit the kernel sends one that kills.
                    it.counters.clear();
                    it.target.was_blocked.store(true, Relaxed);
                    tallies::add(Tally::CPU_BLOCKING_NS, new_ns);
                }
                Part::Sampled(_) => continue,
            }
            thread.counted_ns += new_ns;
        }
        let new_ns = process_ns.saturating_sub(self.counted_ns);
        self.counted_ns += new_ns;
        if self.plan.period_ns > 0 {
            tallies::add(Tally::CPU_NS, new_ns);
            tallies::add(Tally::CPU_OUTSIDE_SAMPLING_NS, if is_sampling { 0 } else { new_ns });
        }
    }

    /// Only our own threads stay known.
    pub fn stop(&mut self, samples: &mut Vec<TakenSample>) {
        self.drain(samples);
        self.sampled().for_each(|it| it.1.flush_waits(samples));
        self.account(true);
        self.by_tid.retain(|_, it| matches!(it.part, Part::Ours));
    }
}
