//! The running experiment, and the largest offset that any thread has.

#![allow(unsafe_code)]

use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};

use super::pause::now_ns;

/// The names that the hooks look for.
#[derive(PartialEq)]
pub struct Watched {
    pub points: Vec<String>,
    /// By target: its name, if it is a region.
    pub regions: Vec<Option<String>>,
}

/// One experiment.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Selection {
    /// 0 before the first one. It wraps.
    pub number: u16,
    pub target: u8,
    pub percent: u8,
}

const NUMBER_BITS: u32 = 12;
/// An entry of `SAVING` has an experiment's number, and below it a time that is shifted by half of its range.
const TIME_BITS: u32 = u64::BITS - NUMBER_BITS;
const SHIFT_NS: u64 = 1 << (TIME_BITS - 1);

static WATCHED: AtomicPtr<Watched> = AtomicPtr::new(ptr::null_mut());
static SELECTION: AtomicU64 = AtomicU64::new(0);
static LEAD_NS: AtomicU64 = AtomicU64::new(0);
/// The lead when the experiment began. What a thread still owed then is forgiven.
static FLOOR_NS: AtomicU64 = AtomicU64::new(0);
/// When names were first watched.
static EPOCH_NS: AtomicU64 = AtomicU64::new(0);
/// By tid, for the threads that are in the selected region: the offset that each would have had at the epoch. Theirs grow all
/// the while, also as they sleep, so the others work them out from these.
static SAVING: [AtomicU64; 64] = [const { AtomicU64::new(0) }; _];

/// One thread may call this and [`select`]. What was watched before is never freed, since a hook may be reading it.
pub fn watch(names: Watched) {
    _ = EPOCH_NS.compare_exchange(0, now_ns(), Relaxed, Relaxed);
    if watched() != Some(&names) {
        WATCHED.store(Box::leak(Box::new(names)), Release);
    }
}

pub fn watched() -> Option<&'static Watched> {
    // SAFETY: it is null, or was leaked.
    unsafe { WATCHED.load(Acquire).as_ref() }
}

/// Ends the running experiment, and begins another.
pub fn select(target: u8, percent: u8) {
    FLOOR_NS.store(LEAD_NS.fetch_max(lead_ns(), Relaxed).max(lead_ns()), Relaxed);
    let number = u64::from(Selection::now().number) % ((1 << NUMBER_BITS) - 1) + 1;
    SELECTION.store(number << 16 | u64::from(target) << 8 | u64::from(percent), Release);
    SAVING.iter().for_each(|it| it.store(0, Relaxed));
}

pub fn floor_ns() -> u64 {
    FLOOR_NS.load(Relaxed)
}

pub fn lead_ns() -> u64 {
    Selection::now().lead_ns(now_ns())
}

pub fn raise_lead(offset_ns: u64) {
    if offset_ns > LEAD_NS.load(Relaxed) {
        LEAD_NS.fetch_max(offset_ns, Relaxed);
    }
}

pub fn forget_parent() {
    SELECTION.store(0, Relaxed);
}

impl Selection {
    pub fn now() -> Self {
        let word = SELECTION.load(Acquire);
        Self { number: (word >> 16) as u16, target: (word >> 8) as u8, percent: word as u8 }
    }

    /// The name of the region that seems faster, if one does.
    pub fn region(self) -> Option<&'static [u8]> {
        let name = watched()?.regions.get(usize::from(self.target))?.as_ref()?;
        (self.percent > 0).then_some(name.as_bytes())
    }

    /// What is saved of so much time in the target.
    pub(super) fn saved_ns(self, ns: u64) -> u64 {
        ns * u64::from(self.percent) / 100
    }

    fn saved_since_epoch_ns(self, now_ns: u64) -> u64 {
        self.saved_ns(now_ns.saturating_sub(EPOCH_NS.load(Relaxed)))
    }

    pub(super) fn lead_ns(self, now_ns: u64) -> u64 {
        let saving = if self.region().is_some() { &SAVING[..] } else { &[] };
        let ours =
            saving.iter().map(|it| it.load(Relaxed)).filter(|it| it >> TIME_BITS == u64::from(self.number));
        let grown = |entry: u64| {
            (entry % (1 << TIME_BITS) + self.saved_since_epoch_ns(now_ns)).saturating_sub(SHIFT_NS)
        };
        ours.max().map_or(0, grown).max(LEAD_NS.load(Relaxed))
    }

    /// A thread that has this offset now goes on saving.
    pub(super) fn show_saving(self, tid: u32, offset_ns: u64, now_ns: u64) {
        let at_epoch = (SHIFT_NS + offset_ns).saturating_sub(self.saved_since_epoch_ns(now_ns));
        SAVING[tid as usize % SAVING.len()].store(u64::from(self.number) << TIME_BITS | at_epoch, Relaxed);
    }

    pub(super) fn hide_saving(tid: u32) {
        SAVING[tid as usize % SAVING.len()].store(0, Relaxed);
    }
}
