//! The signal handler, and what it works on. Nothing here allocates or locks in the handler.

use std::cell::UnsafeCell;
use std::ffi::{c_int, c_void};
use std::mem::take;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr, AtomicU32};

use omnitrace_journal::format::record::Sample;
use omnitrace_journal::format::tally::Tally;
use omnitrace_recorder::os::{self, OwnStack};
use omnitrace_recorder::shadow::Shadow;
use omnitrace_recorder::tallies;
use omnitrace_recorder::virtual_time::{self, Selection};

use super::modules::Code;
use super::plan::Plan;
use super::queue::Queue;
use super::rest::Rest;
use super::stack::{self, Thread};
use super::unwind::{self, Cache};
use super::weight::{Clocks, Scales, Trigger};
use super::{signal, targets};
use crate::source::memory::{self, system_call};

/// The handler unwinds on a stack of this size, so the thread needs room only for the kernel's frame.
const STACK_BYTES: usize = 128 << 10;
/// `si_code` of a signal from a counter: `POLL_IN` to `POLL_HUP`.
const FROM_COUNTER: std::ops::RangeInclusive<c_int> = 1..=6;
/// During experiments the rate is high for their sake, and one sample in so many is recorded. It is prime, so that no rhythm of
/// the program matches it.
const THINNING: u64 = 17;

/// Returns whether it worked.
pub fn install() -> bool {
    signal::install(handle)
}

pub fn is_installed() -> bool {
    signal::is_handled_by(handle)
}

/// What a thread is sampled with. It is never freed, since a signal may outlive what has sent it.
pub struct Target {
    /// The thread that may use the cells; 0 while nobody may.
    tid: AtomicU32,
    in_handler: AtomicU32,
    /// The number that signals of the counter for overflows carry.
    pub overflow_number: AtomicI32,
    /// The thread had the signal blocked, and its next sample does not stand for that time.
    pub was_blocked: AtomicBool,
    own: UnsafeCell<HandlerState>,
    stack: UnsafeCell<OwnStack>,
    older: Option<&'static Target>,
}

struct HandlerState {
    plan: Plan,
    queue: Option<&'static Queue>,
    shadow: Option<Arc<Shadow>>,
    scales: Scales,
    rest: Rest,
    /// How many samples have served experiments.
    served: u64,
    cache: Cache,
}

// SAFETY: `tid` and `in_handler` say who may use the cells.
unsafe impl Sync for Target {}

/// All targets are in one list, for the signals that do not carry theirs.
static NEWEST: AtomicPtr<Target> = AtomicPtr::new(ptr::null_mut());
/// By the low bits of a tid, the target that it had last.
static RECENT: [AtomicPtr<Target>; 1024] = [const { AtomicPtr::new(ptr::null_mut()) }; _];

fn load(place: &AtomicPtr<Target>) -> Option<&'static Target> {
    // SAFETY: targets are never freed.
    unsafe { place.load(Acquire).as_ref() }
}

impl Target {
    /// One thread at a time may call this.
    pub fn new() -> Option<&'static Self> {
        let (plan, queue, shadow, scales, rest) = Default::default();
        let (own, stack) = (
            HandlerState { plan, queue, shadow, scales, rest, served: 0, cache: Cache::new_in() }.into(),
            OwnStack::new(STACK_BYTES)?.into(),
        );
        let (tid, in_handler, overflow_number, was_blocked) = Default::default();
        let target = Self { tid, in_handler, overflow_number, was_blocked, own, stack, older: load(&NEWEST) };
        let target = &*Box::leak(Box::new(target));
        NEWEST.store(ptr::from_ref(target).cast_mut(), Release);
        Some(target)
    }

    /// Whether it can be given to a thread.
    pub fn is_free(&self) -> bool {
        self.tid.load(SeqCst) == 0 && self.in_handler.load(SeqCst) == 0
    }

    /// # Safety
    ///
    /// It is free, and nobody else is giving it away.
    pub unsafe fn give_to(
        &'static self,
        tid: u32,
        plan: Plan,
        queue: &'static Queue,
        shadow: Option<Arc<Shadow>>,
    ) {
        // SAFETY: its tid is 0 and no handler is in it, so none will touch this.
        let own = unsafe { &mut *self.own.get() };
        let scales =
            Scales::starting_at([os::tasks::cpu_clock(tid), libc::CLOCK_MONOTONIC].map(os::clock_ns));
        (own.plan, own.queue, own.shadow, own.scales) = (plan, Some(queue), shadow, scales);
        own.rest = Rest::default();
        self.overflow_number.store(-1, Relaxed);
        self.was_blocked.store(false, Relaxed);
        self.tid.store(tid, SeqCst);
        RECENT[tid as usize % RECENT.len()].store(ptr::from_ref(self).cast_mut(), Release);
    }

    pub fn take_back(&self) {
        self.tid.store(0, SeqCst);
    }

    fn of(tid: u32) -> Option<&'static Self> {
        let all = std::iter::successors(load(&NEWEST), |it| it.older);
        load(&RECENT[tid as usize % RECENT.len()])
            .into_iter()
            .chain(all)
            .find(|it| it.tid.load(Relaxed) == tid)
    }
}

/// It uses no thread-local, not even `errno`: the program may have made the thread without the C library. Python's is
/// read only once the thread is known to have one.
unsafe extern "C" fn handle(_: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes both structures. While a target's tid is this thread's, its cells are this handler's,
    // which does not interrupt itself.
    unsafe {
        // A counter's descriptor is where a timer has its value.
        let counter = match (*info).si_code {
            libc::SI_TIMER => None,
            code if FROM_COUNTER.contains(&code) => Some((*info).si_value().sival_ptr.addr() as c_int),
            _ => return signal::pass_on(info, context),
        };
        let tid = system_call(libc::SYS_gettid, [0; 4]) as u32;
        let Some(target) = Target::of(tid) else { return };
        target.in_handler.fetch_add(1, SeqCst);
        if target.tid.load(SeqCst) == tid {
            let context = &(*context.cast::<libc::ucontext_t>()).uc_mcontext;
            (*target.stack.get()).run(&mut || _ = sample(target, &mut *target.own.get(), counter, context));
        }
        target.in_handler.fetch_sub(1, SeqCst);
    }
}

fn sample(
    target: &Target,
    own: &mut HandlerState,
    counter: Option<c_int>,
    context: &libc::mcontext_t,
) -> Option<()> {
    if own.plan.is_causal {
        own.scales.skip(virtual_time::take_paused_ns(target.tid.load(Relaxed))?);
    }
    let is_overflow = counter == Some(target.overflow_number.load(Relaxed));
    if own.rest.is_on(os::clock_ns(libc::CLOCK_MONOTONIC)) {
        own.rest.overflows += u64::from(is_overflow);
        own.rest.periods += u64::from(counter.is_some() && !is_overflow);
        tallies::count(Tally::SAMPLES_PUT_OFF);
        return None;
    }
    let mut writer = own.queue?.writer().or_else(|| (tallies::count(Tally::SAMPLES), None).1)?;
    let now = clocks();
    if target.was_blocked.swap(false, Relaxed) {
        own.scales = Scales::starting_at(now);
        return None;
    }
    let kernel_ns = if counter.is_none() && own.plan.has_fast_clock { kernel_ns() } else { 0 };
    let timer = Trigger::Timer { is_after_system_call: unwind::is_after_system_call(context), kernel_ns };
    let (events, [cpu_ns, wall_ns]) = match counter {
        _ if is_overflow => (own.plan.overflow?.1 * (1 + take(&mut own.rest.overflows)), [0; 2]),
        Some(_) => {
            let trigger = Trigger::FastClock { periods: 1 + take(&mut own.rest.periods) };
            (0, own.scales.weigh(&own.plan, trigger, now)?)
        }
        None => (0, own.scales.weigh(&own.plan, timer, now)?),
    };
    let (tid, thread) =
        (target.tid.load(Relaxed).into(), own.shadow.as_ref().map_or(0, |it| it.number.into()));
    let mut head = Sample { thread, tid, ns: now[1], wall_ns, cpu_ns, regions: 0 };
    if let Some(shadow) = &own.shadow {
        // SAFETY: this is the shadow's own thread.
        let read = |address| Some(unsafe { ptr::with_exposed_provenance::<usize>(address).read_volatile() });
        shadow.names(read, |name| (writer.put(name.into()), head.regions += 1).0);
    }
    let start = (Thread::Calling, unwind::registers_of(context));
    let (is_serving, mut on_stack) = (own.plan.is_causal && Selection::now().number != 0, 0);
    stack::capture(start, &mut own.cache, &mut memory::own_reader(), Code::place, |place| {
        writer.put(place);
        on_stack |= if is_serving { targets::at(place) } else { 0 };
    });
    own.served += u64::from(is_serving);
    match is_serving {
        false => writer.finish(events, head),
        true if !own.served.is_multiple_of(THINNING) => {}
        true => writer.finish(
            events * THINNING,
            Sample { cpu_ns: cpu_ns * THINNING, wall_ns: wall_ns * THINNING, ..head },
        ),
    }
    let end = clocks();
    own.rest.begin(end[1], end[0].saturating_sub(now[0]));
    if is_serving {
        // SAFETY: as above.
        let is_inside = |text: &[u8]| own.shadow.as_ref().is_some_and(|it| unsafe { it.is_inside(text) });
        // The kernel's tick is too long a step, and too rare to matter.
        let step_ns = if own.plan.has_fast_clock { own.plan.period_ns.max(1) } else { 1 };
        virtual_time::sample(tid as u32, cpu_ns, step_ns, on_stack, is_inside);
    }
    Some(())
}

fn clocks() -> Clocks {
    [libc::CLOCK_THREAD_CPUTIME_ID, libc::CLOCK_MONOTONIC].map(os::clock_ns)
}

/// The calling thread's time in the kernel.
fn kernel_ns() -> u64 {
    const BOTH_MODES: libc::clockid_t = -4;
    const USER_MODE: libc::clockid_t = -3;
    os::clock_ns(BOTH_MODES).saturating_sub(os::clock_ns(USER_MODE))
}
