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

/// One call in so many is timed.
const TIMED_EVERY: u64 = 200;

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

/// An exception has a stub to pass for each recorded call, which costs about so many times as much as a return.
#[cfg(target_arch = "x86_64")]
pub const UNWINDING_COST: u64 = 10;

/// Of 2^32 calls, so many are timed.
pub static TIMED_BELOW: AtomicU32 = AtomicU32::new(0);
static LIMITS: OnceLock<[Limits; 2]> = OnceLock::new();
static TIMINGS: AtomicU64 = AtomicU64::new(0);

/// A call that is being timed: the end of its frame, its function, and its begin.
type Timed = Option<(usize, &'static Patched, u64)>;

thread_local! {
    static TIMED: [Cell<Timed>; 13] = const { [const { Cell::new(None) }; _] };
}

pub fn start(settings: &Settings) {
    let given =
        Limits { calls: settings.throttle_count.0 as u64, short_ns: settings.throttle_value.0 as u64 };
    let [first, _] =
        LIMITS.get_or_init(|| [given, if settings.sets_throttle() { given } else { AFTER_MANY }]);
    TIMED_BELOW.store(if first.calls == 0 { 0 } else { ((1 << 32) / TIMED_EVERY) as u32 }, Relaxed);
}

fn with_place<R>(frame_end: usize, work: impl FnOnce(&Cell<Timed>) -> R) -> R {
    TIMED.with(|all| work(&all[frame_end / 8 % all.len()]))
}

pub fn begin(function: &'static Patched, frame_end: usize, is_tail: bool) {
    let now = os::clock_ns(libc::CLOCK_MONOTONIC);
    let earlier = with_place(frame_end, |it| it.replace(Some((frame_end, function, now))));
    // In a loop of tail calls none ever returns.
    if let Some((_, function, begin)) = earlier.filter(|it| is_tail && it.0 == frame_end) {
        add(function, now.saturating_sub(begin) / TIMED_EVERY);
    }
}

/// The time now, if a call in this frame may be being timed.
pub fn time_if_wanted(frame_end: usize) -> Option<u64> {
    with_place(frame_end, Cell::get)
        .filter(|it| it.0 == frame_end)
        .map(|_| os::clock_ns(libc::CLOCK_MONOTONIC))
}

/// A call that has `cost` several times as much as usual counts as so much shorter.
pub fn end(frame_end: usize, now: u64, cost: u64) {
    if let Some((_, function, begin)) = with_place(frame_end, Cell::take).filter(|it| it.0 == frame_end) {
        add(function, now.saturating_sub(begin) / cost);
    }
}

/// A call that could not be recorded has cost all the same, and counts as a short one.
pub fn refused(function: &'static Patched) {
    static REFUSED: AtomicU64 = AtomicU64::new(0);
    if TIMED_BELOW.load(Relaxed) != 0 && REFUSED.fetch_add(1, Relaxed).is_multiple_of(TIMED_EVERY - 1) {
        add(function, 0);
    }
}

fn add(function: &'static Patched, ns: u64) {
    let has_many = TIMINGS.fetch_add(1, Relaxed) * TIMED_EVERY >= MANY_CALLS;
    let Some(limits) = LIMITS.get().map(|it| it[usize::from(has_many)]) else { return };
    let timings = u64::from(function.timings.fetch_add(1, Relaxed)) + 1;
    let mean_ns = (function.timed_ns.fetch_add(ns, Relaxed) + ns) / timings;
    if timings * TIMED_EVERY >= limits.calls && mean_ns < limits.short_ns && !function.function().is_kept {
        handlers::allocating(|| {
            if !function.is_off.swap(true, Relaxed) {
                function.name.clear();
                function.remove();
                foreign::note(&format!("{THROTTLED}{}", function.label()), "");
            }
        });
    }
}
