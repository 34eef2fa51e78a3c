//! Samples of forked children, which their parent records like those of threads.
//!
//! Most children exec at once, so none may get a thread, a file or an allocation from us. Each only starts a timer, and
//! writes to a queue in memory that it shares with its parent. So its samples survive `_exit` and any signal. That ends
//! when it starts a recording of its own.

use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr, AtomicU32, AtomicU64};

use omnitrace_journal::format::tally::Tally;
use omnitrace_recorder::current::Recording;
use omnitrace_recorder::tallies;

use super::handler::Target;
use super::plan::Plan;
use super::queue::{Queue, TakenSample};
use super::timer::Timer;

const SLOTS: usize = 512;

/// All zeros are valid. Only the queues that are used take memory.
#[repr(C)]
struct Shared {
    is_closed: AtomicBool,
    turned_away: AtomicU64,
    /// Whose each queue is, or 0.
    pids: [AtomicU32; SLOTS],
    /// That child records by itself now.
    has_left: [AtomicBool; SLOTS],
    queues: [Queue; SLOTS],
}

/// What a child finds.
struct Legacy {
    shared: &'static Shared,
    target: &'static Target,
    plan: Plan,
}

static LEGACY: AtomicPtr<Legacy> = AtomicPtr::new(ptr::null_mut());
/// In a child that is sampled for its parent: its slot and its timer. Otherwise -1.
static OWN: [AtomicI32; 2] = [const { AtomicI32::new(-1) }; 2];

fn legacy() -> Option<&'static Legacy> {
    // SAFETY: it is never freed.
    unsafe { LEGACY.load(Acquire).as_ref() }
}

/// In the fork hook of a new child.
pub fn join_parent() {
    OWN[0].store(-1, Relaxed);
    let Some(&Legacy { shared, target, plan }) = legacy().filter(|it| !it.shared.is_closed.load(Relaxed))
    else {
        return;
    };
    let pid = std::process::id();
    let slot = shared.pids.iter().position(|it| it.compare_exchange(0, pid, Acquire, Relaxed).is_ok());
    let timer = slot.and_then(|slot| {
        // SAFETY: this is the only thread, and the handler does not fork.
        unsafe { target.give_to(pid, plan, &shared.queues[slot], None) };
        Timer::start(pid, &plan)
    });
    let Some((slot, timer)) = slot.zip(timer) else {
        shared.turned_away.fetch_add(1, Relaxed);
        return;
    };
    OWN[0].store(slot as i32, Relaxed);
    OWN[1].store(std::mem::ManuallyDrop::new(timer).0, Relaxed);
}

/// In a child that starts a recording.
pub fn leave_parent() {
    if let (Ok(slot), Some(legacy)) = (usize::try_from(OWN[0].swap(-1, Relaxed)), legacy()) {
        drop(Timer(OWN[1].load(Relaxed)));
        legacy.target.take_back();
        legacy.shared.has_left[slot].store(true, Release);
    }
    LEGACY.store(ptr::null_mut(), Release);
}

/// The parent's side.
pub struct Children {
    shared: &'static Shared,
    /// The thread number of each slot's child, once it has a sample.
    numbers: Vec<Option<u32>>,
}

impl Children {
    pub fn admit(plan: &Plan) -> Option<Self> {
        let (access, flags) = (
            libc::PROT_READ | libc::PROT_WRITE,
            libc::MAP_SHARED | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE,
        );
        let target = (plan.period_ns > 0).then(Target::new)??;
        // SAFETY: the kernel picks an unused address. The mapping stays, since a fork may be under way at any time.
        let shared = unsafe {
            let start = libc::mmap(ptr::null_mut(), size_of::<Shared>(), access, flags, -1, 0);
            (start != libc::MAP_FAILED).then(|| &*start.cast::<Shared>())?
        };
        let plan = Plan { tick_ns: plan.tick_ns, period_ns: plan.period_ns, ..Plan::default() };
        LEGACY.store(Box::into_raw(Box::new(Legacy { shared, target, plan })), Release);
        Some(Self { shared, numbers: vec![None; SLOTS] })
    }

    fn pids(&self) -> impl Iterator<Item = (usize, u32)> + use<> {
        self.shared.pids.iter().map(|it| it.load(Acquire)).enumerate().filter(|it| it.1 != 0)
    }

    pub fn drain(&mut self, recording: &Recording, mut take: impl FnMut(TakenSample)) {
        for (slot, pid) in self.pids() {
            // SAFETY: signal 0 only asks whether the process is there.
            let is_gone = unsafe { libc::kill(pid as _, 0) != 0 && *libc::__errno_location() == libc::ESRCH };
            let is_over = self.shared.has_left[slot].swap(false, Acquire) || is_gone;
            self.shared.queues[slot].drain(|mut sample| {
                sample.head.thread =
                    (*self.numbers[slot].get_or_insert_with(|| recording.new_number(pid))).into();
                take(sample);
            });
            if is_over {
                self.numbers[slot] = None;
                self.shared.pids[slot].store(0, Release);
            }
        }
        tallies::add(Tally::UNSAMPLED_CHILDREN, self.shared.turned_away.swap(0, Relaxed));
    }

    /// Counts those that go on with our program.
    pub fn close(self) {
        self.shared.is_closed.store(true, Relaxed);
        let program = |process: String| std::fs::read_link(format!("/proc/{process}/exe")).ok();
        let own = program("self".into());
        let left_behind = self.pids().filter(|it| own.is_some() && program(it.1.to_string()) == own);
        tallies::add(Tally::UNSAMPLED_CHILDREN, left_behind.count() as u64);
    }
}
