//! One thread's offset from real time.

use std::mem::{replace, take};
use std::sync::Mutex;

use omnitrace_journal::orders::MOST_POINTS;

use super::pause::{self, Usage, now_ns};
use super::selection::{self, Selection};

/// A thread that owes less goes on.
const LEAST_PAUSE_NS: u64 = 2_000;
/// The lead may grow during a pause, and whoever has it may be waiting for this thread in a way that no hook sees. So one
/// catching up is so many pauses of this length at most.
const MOST_PAUSES: u32 = 16;
const LONGEST_PAUSE_NS: u64 = 50_000_000;
/// A longer time may be that of a thread without a core.
pub const PROMPT_NS: u64 = 300_000;

pub struct Clock {
    tid: u32,
    pub selection: Selection,
    pub now_ns: u64,
    pub offset_ns: u64,
    is_in_target: bool,
    /// Up to when its saving in the selected region is in the offset; 0 unless it is saving.
    saving_from_ns: u64,
    /// When its wait for another thread began; 0 outside one.
    waiting_from_ns: u64,
    usage: Usage,
    /// The CPU time of its pauses that the sampler has yet to learn of, and the end of the last.
    pub paused_cpu_ns: u64,
    pub paused_until_ns: u64,
    /// By progress point: the virtual time at which its region began, or 0.
    pub begins_ns: [u64; MOST_POINTS],
}

/// By tid, since a signal handler may have no thread-locals. Nobody waits for these locks.
static CLOCKS: [Mutex<Clock>; 4096] = [const { Mutex::new(Clock::NONE) }; _];

/// Gives the calling thread's clock as it is now, unless no experiment has begun or the thread is already in here.
pub fn with<R>(tid: u32, work: impl FnOnce(&mut Clock) -> R) -> Option<R> {
    let selection = Some(Selection::now()).filter(|it| it.number != 0)?;
    let mut clock = CLOCKS[tid as usize % CLOCKS.len()].try_lock().ok()?;
    let now_ns = now_ns();
    if clock.tid != tid {
        *clock = Clock { tid, offset_ns: selection.lead_ns(now_ns), ..Clock::NONE };
    }
    if replace(&mut clock.selection, selection) != selection {
        (clock.is_in_target, clock.saving_from_ns) = (false, 0);
        clock.offset_ns = clock.offset_ns.max(selection::floor_ns());
    }
    clock.now_ns = now_ns;
    if clock.saving_from_ns != 0 {
        let from_ns = replace(&mut clock.saving_from_ns, now_ns);
        clock.save(now_ns - from_ns);
    }
    Some(work(&mut clock))
}

impl Clock {
    const NONE: Self = Self {
        tid: 0,
        selection: Selection { number: 0, target: 0, percent: 0 },
        now_ns: 0,
        offset_ns: 0,
        is_in_target: false,
        saving_from_ns: 0,
        waiting_from_ns: 0,
        usage: Usage::UNKNOWN,
        paused_cpu_ns: 0,
        paused_until_ns: 0,
        begins_ns: [0; _],
    };

    pub fn virtual_ns(&self) -> u64 {
        self.now_ns.saturating_sub(self.offset_ns)
    }

    /// The thread has run the target for so long.
    pub fn save(&mut self, ns: u64) {
        self.offset_ns += self.selection.saved_ns(ns);
        selection::raise_lead(self.offset_ns);
    }

    pub fn set_in_target(&mut self, is_in_target: bool) {
        self.is_in_target = is_in_target;
        self.set_saving(is_in_target && self.waiting_from_ns == 0);
    }

    fn set_saving(&mut self, is_saving: bool) {
        if is_saving {
            self.saving_from_ns = self.now_ns;
            self.selection.show_saving(self.tid, self.offset_ns, self.now_ns);
        } else if take(&mut self.saving_from_ns) != 0 {
            Selection::hide_saving(self.tid);
        }
    }

    fn owed_ns(&self) -> u64 {
        self.selection.lead_ns(self.now_ns).saturating_sub(self.offset_ns)
    }

    /// A thread that has had no core has paused already.
    pub fn credit_preemption(&mut self) {
        let earlier = replace(&mut self.usage, Usage::now());
        self.offset_ns += self.usage.preempted_since(earlier).min(self.owed_ns());
    }

    /// Pauses until its offset is the lead.
    pub fn catch_up(&mut self) {
        self.catch_up_in_steps(1);
    }

    /// The same, to the nearest whole number of steps.
    pub fn catch_up_in_steps(&mut self, step_ns: u64) {
        if self.owed_ns() > PROMPT_NS {
            self.credit_preemption();
        }
        let due_ns = |clock: &Self| (clock.owed_ns() + step_ns / 2) / step_ns * step_ns;
        if due_ns(self) < LEAST_PAUSE_NS {
            return;
        }
        self.set_saving(false);
        let (start_ns, cpu_ns) = (self.now_ns, pause::cpu_ns());
        for _ in 0..MOST_PAUSES {
            let owed_ns = due_ns(self);
            if owed_ns < LEAST_PAUSE_NS || Selection::now() != self.selection {
                break;
            }
            pause::until(self.now_ns + owed_ns.min(LONGEST_PAUSE_NS));
            let before_ns = replace(&mut self.now_ns, now_ns());
            self.offset_ns += self.now_ns - before_ns;
        }
        self.paused_cpu_ns += pause::cpu_ns() - cpu_ns;
        self.paused_until_ns = self.now_ns;
        if self.now_ns - start_ns > PROMPT_NS {
            self.usage = Usage::now();
        }
        self.set_in_target(self.is_in_target);
    }

    /// The time since its last pause has gone to a signal that the pause has drawn.
    pub fn extend_pause(&mut self) {
        let ns = self.now_ns - replace(&mut self.paused_until_ns, self.now_ns);
        (self.offset_ns, self.paused_cpu_ns) = (self.offset_ns + ns, self.paused_cpu_ns + ns);
    }

    pub fn begin_wait(&mut self) {
        self.waiting_from_ns = self.now_ns;
        self.set_saving(false);
    }

    /// Takes over the offset of whoever has ended the wait. It cannot end before it began in virtual time either.
    pub fn end_wait(&mut self, offset_ns: u64) {
        let waited_ns =
            Some(take(&mut self.waiting_from_ns)).filter(|&it| it != 0).map_or(0, |it| self.now_ns - it);
        self.offset_ns = offset_ns.clamp(self.offset_ns, self.offset_ns + waited_ns);
        if waited_ns > LEAST_PAUSE_NS {
            self.usage = Usage::now();
        }
        self.set_in_target(self.is_in_target);
    }
}
