//! What a thread does to its clock at each event. It catches up first, so that others see it act at the right time.

use std::cell::Cell;
use std::mem::take;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::clock::{self, Clock, PROMPT_NS};
use super::points;
use super::selection::Selection;
use crate::os;

/// A signal that comes this soon after a pause was sent during it.
const PENDING_NS: u64 = 15_000;

/// A thread's dealings with others through a lock or the like. The numbers pass between copies of the SDK.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Meeting(u32);

impl Meeting {
    /// It is about to let go of whoever waits on the objects.
    pub const RELEASES: Self = Self(0);
    /// The same, and then it may wait itself.
    pub const WAITS: Self = Self(1);
    /// That call is over, and it has got what it wanted.
    pub const IS_LET_GO: Self = Self(2);
    /// That call is over after a timeout or an error.
    pub const GIVES_UP: Self = Self(3);
}

/// By the hash of an object: the offset of the thread that has last dealt with it, and when that was.
static RELEASES: [[AtomicU64; 2]; 1024] = [const { [const { AtomicU64::new(0) }; _] }; _];

thread_local!(static TID: Cell<u32> = const { Cell::new(0) });

pub fn forget_thread_id() {
    TID.set(0);
}

fn on_own_clock(work: impl FnOnce(&mut Clock)) {
    if TID.get() == 0 {
        TID.set(os::tid());
    }
    os::protect_host(|| clock::with(TID.get(), work));
}

/// A region has begun or ended. `depth_of` says in how many regions of a name the thread is now.
pub fn region(name: &[u8], has_begun: bool, depth_of: impl Fn(&[u8]) -> usize) {
    on_own_clock(|clock| {
        clock.catch_up();
        if let Some(selected) = clock.selection.region() {
            clock.set_in_target(depth_of(selected) > 0);
        }
        let is_outermost =
            |&point: &usize| !points::is_span(point) && depth_of(name) == usize::from(has_begun);
        let (Some(point), ns) = (points::find(name).filter(is_outermost), clock.virtual_ns()) else { return };
        match take(&mut clock.begins_ns[point]) {
            _ if has_begun => clock.begins_ns[point] = ns,
            0 => {}
            begin_ns => points::pass(point, ns, ns.saturating_sub(begin_ns)),
        }
    });
}

pub fn mark(name: &[u8]) {
    on_own_clock(|clock| {
        clock.catch_up();
        points::find(name).inspect(|&point| points::pass(point, clock.virtual_ns(), 0));
    });
}

pub fn span_begins(name: &[u8], id: u64) {
    if let Some(point) = points::find(name) {
        on_own_clock(|clock| (clock.catch_up(), points::open_span(point, id, clock.virtual_ns())).0);
    }
}

pub fn span_ends(id: u64) {
    if let Some((point, begin_ns)) = points::close_span(id) {
        on_own_clock(|clock| {
            clock.catch_up();
            points::pass(point, clock.virtual_ns(), clock.virtual_ns().saturating_sub(begin_ns));
        });
    }
}

/// The thread ends, perhaps inside the selected region.
pub fn leave() {
    on_own_clock(|clock| clock.set_in_target(false));
}

/// An object of 0 is none.
pub extern "C" fn meet(meeting: Meeting, first: usize, second: usize) {
    let place = |object: usize| {
        &RELEASES[object.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - RELEASES.len().ilog2())]
    };
    let releases = [first, second].into_iter().filter(|&it| it != 0).map(place);
    on_own_clock(|clock| {
        if meeting == Meeting::IS_LET_GO {
            let last = releases.map(|[offset, time]| (time.load(Relaxed), offset.load(Relaxed))).max();
            // A thread that has then had no core has paused in that time too.
            let prompt = last.filter(|it| clock.now_ns < it.0 + PROMPT_NS);
            clock.end_wait(prompt.map_or_else(|| clock.selection.lead_ns(clock.now_ns), |it| it.1));
        } else if meeting == Meeting::GIVES_UP {
            clock.end_wait(0);
        } else {
            clock.catch_up();
            for [offset, time] in releases {
                offset.fetch_max(clock.offset_ns, Relaxed);
                time.store(clock.now_ns, Relaxed);
            }
            (meeting == Meeting::WAITS).then(|| clock.begin_wait());
        }
    });
}

/// For the sampler, on the thread itself: the CPU time of its pauses since the last call. None if this signal is one
/// of those that a pause has drawn.
pub fn take_paused_ns(tid: u32) -> Option<u64> {
    let take = |it: &mut Clock| match it.now_ns > it.paused_until_ns + PENDING_NS {
        true => Some(take(&mut it.paused_cpu_ns)),
        false => (it.extend_pause(), None).1,
    };
    if Selection::now().number == 0 { Some(0) } else { clock::with(tid, take)? }
}

/// A sample of this thread stands for so much time. `targets` has a bit for each that is on its stack.
///
/// The thread pauses only for whole steps, which are to be the sampler's periods. A shorter pause would end before the next
/// signal, so the thread would be interrupted more often for the same work than in a baseline, and every gain seem too low.
pub fn sample(tid: u32, ns: u64, step_ns: u64, targets: u64, is_inside: impl Fn(&[u8]) -> bool) {
    clock::with(tid, |clock| {
        clock.credit_preemption();
        match clock.selection.region() {
            Some(selected) => clock.set_in_target(is_inside(selected)),
            None if targets.unbounded_shr(clock.selection.target.into()) & 1 != 0 => clock.save(ns),
            None => {}
        }
        clock.catch_up_in_steps(step_ns);
    });
}
