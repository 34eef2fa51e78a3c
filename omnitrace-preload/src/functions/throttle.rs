//! Now and then a call is timed, and a function that proves short and frequent loses its patch.
//!
//! Only those calls touch what the threads share, so a function's count is an estimate.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use omnitrace_core::foreign;
use omnitrace_journal::format::name::THROTTLED;
use omnitrace_recorder::os;
use omnitrace_settings::Settings;

use super::handlers;
use super::patches::Patched;

/// One call in so many is timed. Beside the readings of components, timing it costs little.
const TIMED_EVERY: u64 = 200;
const TIMED_EVERY_WITH_COMPONENTS: u64 = 10;

/// A function is throttled after so many calls, if they have been shorter than this on average.
#[derive(Clone, Copy)]
struct Limits {
    calls: u64,
    short_ns: u64,
}

/// A large program has hundreds of such functions, and their first calls add up. So once the process has recorded this many
/// calls, the other limits hold, unless the user has set any.
const MANY_CALLS: u64 = 300_000;
const AFTER_MANY: Limits = Limits { calls: 2000, short_ns: 3000 };

/// Components can make a call a thousand times as dear. Then a function may also spend so long on being recorded, in at least
/// so many calls, before it is throttled for being shorter than so many times that cost.
const DEAR_NS: u64 = 200_000;
const DEAR_CALLS: u64 = 50;
const DEAR_TIMES: u64 = 10;

/// How much all functions together may spend before that holds. Until then each may spend a tenth of it.
const DEAR_TOTAL_NS: u64 = 200_000_000;

struct Rules {
    /// The first limits, and those after [`MANY_CALLS`].
    limits: [Limits; 2],
    /// The user has chosen components, and no limits.
    follows_cost: bool,
}

impl Rules {
    fn timed_every(&self) -> u64 {
        if self.follows_cost { TIMED_EVERY_WITH_COMPONENTS } else { TIMED_EVERY }
    }

    /// For a process that has recorded so many calls.
    fn limits(&self, calls: u64) -> Limits {
        let usual = self.limits[usize::from(calls >= MANY_CALLS)];
        let Some(cost_ns) = QUICKEST_END_NS.load(Relaxed).checked_mul(2) else { return usual };
        let allowed_ns = if calls * cost_ns < DEAR_TOTAL_NS { DEAR_TOTAL_NS / 10 } else { DEAR_NS };
        Limits {
            calls: usual.calls.min((allowed_ns / cost_ns.max(1)).max(DEAR_CALLS)),
            short_ns: usual.short_ns.max(DEAR_TIMES * cost_ns),
        }
    }
}

/// An exception has a stub to pass for each recorded call, which costs about so many times as much as a return.
#[cfg(target_arch = "x86_64")]
pub const UNWINDING_COST: u64 = 10;

/// Of 2^32 calls, so many are timed.
pub static TIMED_BELOW: AtomicU32 = AtomicU32::new(0);
static RULES: OnceLock<Rules> = OnceLock::new();
static TIMINGS: AtomicU64 = AtomicU64::new(0);
/// Half of what recording a call costs, if the rules follow that. The least is taken, since a thread may be interrupted.
static QUICKEST_END_NS: AtomicU64 = AtomicU64::new(u64::MAX);

/// A call that is being timed: the end of its frame, its function, and its begin.
type Timed = Option<(usize, &'static Patched, u64)>;

thread_local! {
    static TIMED: [Cell<Timed>; 13] = const { [const { Cell::new(None) }; _] };
}

pub fn start(settings: &Settings) {
    let given =
        Limits { calls: settings.throttle_count.0 as u64, short_ns: settings.throttle_value.0 as u64 };
    let rules = RULES.get_or_init(|| match settings.sets_throttle() {
        true => Rules { limits: [given; 2], follows_cost: false },
        false => Rules { limits: [given, AFTER_MANY], follows_cost: settings.has_components() },
    });
    let below = if rules.limits[0].calls == 0 { 0 } else { (1 << 32) / rules.timed_every() };
    TIMED_BELOW.store(below as u32, Relaxed);
}

fn timed_every() -> u64 {
    RULES.get().map_or(TIMED_EVERY, Rules::timed_every)
}

fn with_place<R>(frame_end: usize, work: impl FnOnce(&Cell<Timed>) -> R) -> R {
    TIMED.with(|all| work(&all[frame_end / 8 % all.len()]))
}

pub fn begin(function: &'static Patched, frame_end: usize, is_tail: bool) {
    let now = os::clock_ns(libc::CLOCK_MONOTONIC);
    let earlier = with_place(frame_end, |it| it.replace(Some((frame_end, function, now))));
    // In a loop of tail calls none ever returns.
    if let Some((_, function, begin)) = earlier.filter(|it| is_tail && it.0 == frame_end) {
        add(function, now.saturating_sub(begin) / timed_every());
    }
}

/// The time now, if a call in this frame may be being timed.
pub fn time_if_wanted(frame_end: usize) -> Option<u64> {
    with_place(frame_end, Cell::get)
        .filter(|it| it.0 == frame_end)
        .map(|_| os::clock_ns(libc::CLOCK_MONOTONIC))
}

/// It is `now` before the call's end was recorded. One that has `cost` several times as much as usual counts as so much shorter.
pub fn end(frame_end: usize, now: u64, cost: u64) {
    if RULES.get().is_some_and(|it| it.follows_cost) {
        QUICKEST_END_NS.fetch_min(os::clock_ns(libc::CLOCK_MONOTONIC).saturating_sub(now), Relaxed);
    }
    if let Some((_, function, begin)) = with_place(frame_end, Cell::take).filter(|it| it.0 == frame_end) {
        add(function, now.saturating_sub(begin) / cost);
    }
}

/// A call that could not be recorded has cost all the same, and counts as a short one.
pub fn refused(function: &'static Patched) {
    static REFUSED: AtomicU64 = AtomicU64::new(0);
    if TIMED_BELOW.load(Relaxed) != 0 && REFUSED.fetch_add(1, Relaxed).is_multiple_of(timed_every() - 1) {
        add(function, 0);
    }
}

fn add(function: &'static Patched, ns: u64) {
    let Some(rules) = RULES.get() else { return };
    let limits = rules.limits(TIMINGS.fetch_add(1, Relaxed) * rules.timed_every());
    let timings = u64::from(function.timings.fetch_add(1, Relaxed)) + 1;
    let mean_ns = (function.timed_ns.fetch_add(ns, Relaxed) + ns) / timings;
    if timings * rules.timed_every() >= limits.calls
        && mean_ns < limits.short_ns
        && !function.function().is_kept
    {
        handlers::allocating(|| {
            if !function.is_off.swap(true, Relaxed) {
                function.name.clear();
                function.remove();
                foreign::note(&format!("{THROTTLED}{}", function.label()), "");
            }
        });
    }
}
