//! Samples of blocked threads, through `/proc`, which takes no privileges and sends no signal.
//!
//! Idle threads would drown those that matter. So a wait on a futex is left to the thread hooks, and a thread that lies
//! still counts only if it is the main one, or while that waits for other threads.

use omnitrace_recorder::os;
use omnitrace_recorder::os::tasks::{self, BlockedAt};
use omnitrace_recorder::shadow::Shadow;

use super::queue::TakenSample;
use super::unwind::{self, Cache};
use super::waiting::{PIECE_NS, clocks, sample_of};

/// One thread, as it was at the last look.
pub struct Blocking {
    /// The monotonic clock less the thread's CPU time, up to where samples stand for that.
    paid_ns: u64,
    clocks: [u64; 2],
    /// The time that this look can stand for, and whether the thread has run in it.
    owed_ns: u64,
    has_run: bool,
    /// Where it is blocked, if it has been found so and has not run since.
    place: Option<BlockedAt>,
    /// Its last sample, with the time that is not yet given. It has a place if its stack is whole.
    last: Option<(Option<BlockedAt>, TakenSample)>,
}

/// Looks at these threads, each with its tid.
pub fn look(
    threads: &mut [(u32, &mut Blocking, &Shadow)],
    cache: &mut Cache,
    samples: &mut Vec<TakenSample>,
) {
    threads.iter_mut().for_each(|(tid, it, _)| it.read_clocks(*tid, samples));
    let main = threads.iter().find(|it| it.2.number == 0);
    let all_are_awaited = main.is_none_or(|it| it.1.waits_for_threads());
    let is_awaited = |shadow: &Shadow| all_are_awaited || shadow.number == 0;
    let mut unknown = threads.iter_mut().filter(|it| it.1.needs_finding(is_awaited(it.2))).peekable();
    if unknown.peek().is_some() {
        os::with_private_files(|| unknown.for_each(|(tid, it, shadow)| it.find(*tid, shadow, cache)));
    }
    threads.iter_mut().for_each(|(_, it, shadow)| it.count(is_awaited(shadow), samples));
}

impl Blocking {
    pub fn start(tid: u32) -> Self {
        let clocks @ [cpu_ns, now_ns] = clocks(tid);
        let paid_ns = now_ns.saturating_sub(cpu_ns);
        Self { paid_ns, clocks, owed_ns: 0, has_run: true, place: None, last: None }
    }

    /// Begins a look. A thread that only lacks a CPU is off it too, so no look stands for more than the time since the last.
    fn read_clocks(&mut self, tid: u32, samples: &mut Vec<TakenSample>) {
        let [cpu_ns, now_ns] = clocks(tid);
        let [earlier_cpu_ns, earlier_ns] = std::mem::replace(&mut self.clocks, [cpu_ns, now_ns]);
        let (off_ns, passed_ns) =
            (now_ns.saturating_sub(cpu_ns).saturating_sub(self.paid_ns), now_ns - earlier_ns);
        self.owed_ns = if cpu_ns == 0 || off_ns < passed_ns / 2 { 0 } else { off_ns.min(passed_ns) };
        self.has_run = cpu_ns != earlier_cpu_ns;
        if self.has_run {
            self.place = None;
            self.flush(samples);
        }
    }

    /// Whether this look must read a file.
    fn needs_finding(&self, is_awaited: bool) -> bool {
        self.owed_ns > 0 && self.place.is_none() && (self.has_run || is_awaited)
    }

    fn waits_for_threads(&self) -> bool {
        self.place.is_some_and(|it| it.call == libc::SYS_futex)
    }

    /// A short wait may be over before its stack is read. Then it has the stack that the same place had last, or only its
    /// innermost frame.
    fn find(&mut self, tid: u32, shadow: &Shadow, cache: &mut Cache) {
        let cpu_ns = clocks(tid)[0];
        self.place = tasks::blocked_at(tid);
        let Some(place) = self.place.filter(|_| !self.waits_for_threads()) else { return };
        let sample = sample_of(tid, unwind::bare_registers(place.stack, place.code), shadow, cache);
        if clocks(tid)[0] == cpu_ns {
            self.last = Some((Some(place), sample));
        } else if self.last.as_ref().is_none_or(|it| it.0 != Some(place)) {
            let mut sample = sample;
            sample.places.truncate(1);
            self.last = Some((None, sample));
        }
    }

    /// Ends the look.
    fn count(&mut self, is_awaited: bool, samples: &mut Vec<TakenSample>) {
        let counts = self.place.is_some() && !self.waits_for_threads() && (self.has_run || is_awaited);
        match &mut self.last {
            Some((_, TakenSample { head, .. })) if counts => {
                (head.ns, head.wall_ns) = (self.clocks[1], head.wall_ns + self.owed_ns);
                self.paid_ns += self.owed_ns;
                if head.wall_ns >= PIECE_NS {
                    self.flush(samples);
                }
            }
            // Time that is known to be no sample's must not go to a later one.
            _ if self.place.is_some() || !self.has_run => {
                self.paid_ns += self.owed_ns;
                self.flush(samples);
            }
            _ => {}
        }
    }

    pub fn flush(&mut self, samples: &mut Vec<TakenSample>) {
        if let Some((_, sample)) = self.last.as_mut().filter(|it| it.1.head.wall_ns > 0) {
            samples.push(sample.clone());
            sample.head.wall_ns = 0;
        }
    }
}
