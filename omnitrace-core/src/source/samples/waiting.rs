//! Samples of a thread that is off its CPU, taken from outside so that no signal ends its wait.

use omnitrace_journal::format::record::Sample;
use omnitrace_recorder::os;
use omnitrace_recorder::shadow::Shadow;

use super::counter::Switches;
use super::modules::Code;
use super::queue::TakenSample;
use super::stack::{self, Thread};
use super::unwind::{Cache, Registers};
use crate::source::memory;

/// A wait that goes on is recorded in pieces of this length.
pub const PIECE_NS: u64 = 100_000_000;

pub struct Waiting {
    switches: Switches,
    /// The monotonic clock less the thread's CPU time, up to where samples stand for that.
    paid_ns: u64,
    /// The wait in which the thread was found last: its count of switches, and its sample that is not yet given.
    last: Option<(u64, TakenSample)>,
}

/// A thread's CPU time, which is 0 once it has ended, and the monotonic clock.
pub fn clocks(tid: u32) -> [u64; 2] {
    [os::tasks::cpu_clock(tid), libc::CLOCK_MONOTONIC].map(os::clock_ns)
}

impl Waiting {
    pub fn start(tid: u32) -> Option<Self> {
        let [cpu_ns, now_ns] = clocks(tid);
        Some(Self { switches: Switches::open(tid)?, paid_ns: now_ns.saturating_sub(cpu_ns), last: None })
    }

    /// If the thread waits now, that wait stands for all its time off the CPU since the last that was found.
    pub fn look(&mut self, tid: u32, shadow: &Shadow, cache: &mut Cache, samples: &mut Vec<TakenSample>) {
        let ([cpu_ns, now_ns], count) = (clocks(tid), self.switches.count());
        if self.last.as_ref().is_none_or(|it| it.0 != count) {
            self.flush(samples);
            self.last = self.switches.registers(count).map(|it| (count, sample_of(tid, it, shadow, cache)));
        }
        if cpu_ns == 0 || clocks(tid)[0] != cpu_ns || self.switches.count() != count {
            self.flush(samples);
            self.last = None;
        } else if let Some((_, TakenSample { head, .. })) = &mut self.last {
            let owed_ns = now_ns.saturating_sub(cpu_ns).saturating_sub(self.paid_ns);
            (head.ns, head.wall_ns, self.paid_ns) = (now_ns, head.wall_ns + owed_ns, self.paid_ns + owed_ns);
            if head.wall_ns >= PIECE_NS {
                self.flush(samples);
            }
        }
    }

    pub fn flush(&mut self, samples: &mut Vec<TakenSample>) {
        if let Some((_, sample)) = self.last.as_mut().filter(|it| it.1.head.wall_ns > 0) {
            samples.push(sample.clone());
            sample.head.wall_ns = 0;
        }
    }
}

/// The sample of a thread that stands still, without its times.
pub fn sample_of(tid: u32, registers: Registers, shadow: &Shadow, cache: &mut Cache) -> TakenSample {
    let (mut sample, mut read) = (TakenSample::default(), memory::copying_reader());
    stack::capture((Thread::Waiting(tid), registers), cache, &mut read, Code::place, |it| {
        sample.places.push(it)
    });
    shadow.names(
        |address| read(address as u64).ok().map(|it| it as usize),
        |name| sample.regions.push(name.into()),
    );
    let (thread, regions) = (shadow.number.into(), sample.regions.len() as u64);
    TakenSample { head: Sample { thread, tid: tid.into(), regions, ..Sample::default() }, ..sample }
}
