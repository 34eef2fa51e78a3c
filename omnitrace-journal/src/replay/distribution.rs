//! How long a path's calls took: a histogram, and the slowest few.

use serde::{Deserialize, Serialize};

use super::histogram::Histogram;
use crate::format::attachment;
use crate::format::totals::SLOWEST;

/// The distributions of one journal take about this much memory at most.
pub const DISTRIBUTION_BYTES: usize = 16 << 20;

/// One of a path's slowest calls.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SlowestCall {
    /// How long it took.
    pub ns: u64,
    /// When it began.
    pub begin_ns: u64,
    /// Its first arguments, as attachments.
    pub fields: Box<[u64]>,
}

/// The durations of a node's slices, or the lives of its futures. If memory ran out, it has fewer than the node counts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Distribution {
    /// All of them.
    pub histogram: Histogram,
    /// A call must take longer than this to be among the slowest.
    least_slow_ns: u64,
    /// The slowest first.
    pub slowest: Vec<SlowestCall>,
    /// For lives: how long they were woken and not yet polled, if any of them says.
    pub runnable_ns: Option<u64>,
}

/// The memory that distributions may still take.
#[derive(Clone, Copy, Debug)]
pub(super) struct Budget(usize);

impl Budget {
    pub const WHOLE: Self = Self(DISTRIBUTION_BYTES);

    /// The distribution in this place. There is none if it is new, and no memory is left.
    pub fn allot<'a>(&mut self, place: &'a mut Option<Box<Distribution>>) -> Option<&'a mut Distribution> {
        if place.is_none() {
            self.0 = self.0.checked_sub(Distribution::default().bytes())?;
        }
        Some(place.get_or_insert_default())
    }

    pub fn spend(&mut self, bytes: usize) {
        self.0 = self.0.saturating_sub(bytes);
    }
}

impl Distribution {
    /// Adds a call, if that takes no more than a count.
    #[inline(always)]
    pub(super) fn add_quickly(&mut self, ns: u64) -> bool {
        ns <= self.least_slow_ns && self.histogram.add_quickly(ns)
    }

    /// Adds calls of one length to the histogram.
    pub(super) fn count(&mut self, ns: u64, calls: u64, budget: &mut Budget) {
        let before = self.histogram.bytes();
        if budget.0 > before || !self.histogram.would_grow(ns) {
            self.histogram.add(ns, calls);
            budget.spend(self.histogram.bytes() - before);
        }
    }

    /// Keeps a call if it is among the slowest. Its attachments come in two parts.
    pub(super) fn rank(&mut self, ns: u64, begin_ns: u64, attachments: [&[u64]; 2], budget: &mut Budget) {
        if ns <= self.least_slow_ns && !self.slowest.is_empty() {
            return;
        }
        let (before, at) = (self.bytes(), self.slowest.partition_point(|it| it.ns >= ns));
        let fields =
            if budget.0 > 0 { attachment::first_arguments(attachments).words().into() } else { [].into() };
        self.slowest.insert(at, SlowestCall { ns, begin_ns, fields });
        self.slowest.truncate(SLOWEST);
        self.least_slow_ns = self.slowest.get(SLOWEST - 1).map_or(0, |it| it.ns);
        budget.0 = (budget.0 + before).saturating_sub(self.bytes());
    }

    pub(super) fn bytes(&self) -> usize {
        let fields: usize = self.slowest.iter().map(|it| size_of_val(&*it.fields)).sum();
        size_of::<Self>() + (SLOWEST + 1) * size_of::<SlowestCall>() + self.histogram.bytes() + fields
    }
}
