//! The progress points: how often each was passed, when last, and how long the passes took.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};

use omnitrace_journal::orders::MOST_POINTS;

use super::selection::watched;

/// So many spans can be open, each in one of so many places.
const SPANS: usize = 1 << 14;
const PROBES: usize = 8;

/// The figures of a point so far, in virtual time.
#[derive(Clone, Copy, Default)]
pub struct Passes {
    pub count: u64,
    pub last_ns: u64,
    pub latency_ns: u64,
}

#[repr(align(64))]
struct Point {
    /// The figures belong together while as many passes have begun to change them as have finished.
    begun: AtomicU64,
    finished: AtomicU64,
    last_ns: AtomicU64,
    latency_ns: AtomicU64,
    /// Regions of its name are then only the polls of futures.
    is_span: AtomicBool,
}

static POINTS: [Point; MOST_POINTS] = [const {
    let [begun, finished, last_ns, latency_ns] = [const { AtomicU64::new(0) }; _];
    Point { begun, finished, last_ns, latency_ns, is_span: AtomicBool::new(false) }
}; _];
/// Each is a span's id or 0, its point and its begin.
static OPEN_SPANS: [[AtomicU64; 3]; SPANS] = [const { [const { AtomicU64::new(0) }; _] }; _];

/// The number of the point with this name.
pub fn find(name: &[u8]) -> Option<usize> {
    watched()?.points.iter().take(MOST_POINTS).position(|it| it.as_bytes() == name)
}

pub fn is_span(point: usize) -> bool {
    POINTS[point].is_span.load(Relaxed)
}

pub fn pass(point: usize, ns: u64, latency_ns: u64) {
    let point = &POINTS[point];
    point.begun.fetch_add(1, SeqCst);
    point.last_ns.fetch_max(ns, SeqCst);
    point.latency_ns.fetch_add(latency_ns, SeqCst);
    point.finished.fetch_add(1, SeqCst);
}

/// A point that is passed without a break is read as it is, which is wrong by very few of very many passes.
pub fn passes(point: usize) -> Passes {
    let point = &POINTS[point];
    let read = || Passes {
        count: point.finished.load(SeqCst),
        last_ns: point.last_ns.load(SeqCst),
        latency_ns: point.latency_ns.load(SeqCst),
    };
    (0..100).map(|_| read()).find(|it| it.count == point.begun.load(SeqCst)).unwrap_or_else(read)
}

fn places(id: u64) -> impl Iterator<Item = &'static [AtomicU64; 3]> {
    let first = (id.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - SPANS.ilog2())) as usize;
    (first..first + PROBES).map(|at| &OPEN_SPANS[at % SPANS])
}

pub fn open_span(point: usize, id: u64, ns: u64) {
    POINTS[point].is_span.store(true, Relaxed);
    if let Some([_, its_point, begin_ns]) =
        places(id).find(|it| it[0].compare_exchange(0, id, SeqCst, Relaxed).is_ok())
    {
        its_point.store(point as u64, Relaxed);
        begin_ns.store(ns, Relaxed);
    }
}

/// Gives its point and its begin, if it was open.
pub fn close_span(id: u64) -> Option<(usize, u64)> {
    let [owner, point, begin_ns] = places(id).find(|it| it[0].load(SeqCst) == id)?;
    let found = (point.load(Relaxed) as usize, begin_ns.load(Relaxed));
    owner.store(0, SeqCst);
    Some(found)
}

/// A thread of the parent may have been in the middle of a pass.
pub fn forget_parent() {
    for point in POINTS.iter().filter(|it| it.begun.load(Relaxed) != 0) {
        point.finished.store(point.begun.load(Relaxed), Relaxed);
    }
}
