//! Under an overhead budget each thread keeps its call paths, so that it can count the calls of a short one and read no clock.
//!
//! Now and then a call is *chosen* and timed. That tells whether its path is short, and stands for the calls that were counted
//! since the last. Only the thread changes its paths. The fields are atomic since another reports the calls that are left over.

#![allow(unsafe_code)]

use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64};

use omnitrace_journal::format::record::Counted;
use omnitrace_settings::Settings;
use smallvec::SmallVec;

use crate::clock::Clock;
use crate::os;

/// What a recorded region costs, in readings of the clock.
const READS_A_REGION: f64 = 2.2;
/// One call in so many is timed, at least and at most.
const INTERVALS: [u64; 2] = [4, 1024];
/// The interval is at most the calls so far over this. So if durations vary by as much as their mean, a total's error stays near 1.5%.
const CALLS_A_STEP: u64 = 8192;
/// While a path's calls are recorded, one in so many is chosen.
const RECORDED_INTERVAL: u32 = 64;
/// A counted call that has to be recorded after all lacks its start. So many are then recorded whole, which keeps that loss below 1%.
const RECORDED_AFTER_LATE_BEGIN: u32 = 128;
/// A new duration counts for one in so many in a path's mean. One that is so many times too long ends the counting.
const MEMORY: u64 = 8;
/// Limits on a thread's paths. Regions past them are recorded.
const MOST_PATHS: usize = 4096;
const MOST_DEPTH: u32 = 128;
const MOST_IN_BUCKET: usize = 8;
const BUCKETS: usize = 8;

/// What the settings' budget means on this clock.
#[derive(Clone, Copy)]
pub struct Budget {
    read_ticks: u64,
    /// A region is too short for the budget if it takes fewer.
    short_ticks: u64,
}

impl Budget {
    pub fn of(settings: &Settings, clock: Clock) -> Option<Self> {
        let percent = Some(settings.overhead_budget.0).filter(|&it| it > 0.0)?;
        let read_ticks = clock.cost_ticks();
        Some(Self {
            read_ticks: read_ticks as u64,
            short_ticks: (READS_A_REGION * read_ticks * 100.0 / percent) as u64,
        })
    }
}

/// One call path of one thread.
#[repr(C)]
pub struct Path {
    /// Its calls that were counted and not recorded. The quick form counts while they stay below `count_below`.
    counted: AtomicU64,
    count_below: AtomicU64,
    /// How many more calls the quick form may record.
    recorded_left: AtomicU32,
    name: u32,
    /// The next in its bucket.
    next: AtomicPtr<Path>,
    children: [AtomicPtr<Path>; BUCKETS],
    /// Some path below it has found no room.
    is_full: AtomicBool,
    depth: u32,
    parent: AtomicPtr<Path>,
    /// The ticks at which the chosen call has begun and ended; 0 before that.
    pub(crate) began: AtomicU64,
    pub(crate) ended: AtomicU64,
    /// How many of the counted calls are in the journal.
    reported: AtomicU64,
    /// About how many were recorded.
    recorded: AtomicU64,
    mean_ticks: AtomicU64,
}

/// Stands for every path past the limits.
pub static UNTRACKED: Path = Path::new(0, MOST_DEPTH, ptr::null_mut());

/// The payload of a record of counted calls.
pub type Report = SmallVec<[u64; 24]>;

/// What becomes of a chosen call.
pub enum Turn {
    Count,
    Record,
}

impl Path {
    const fn new(name: u32, depth: u32, parent: *mut Self) -> Self {
        Self {
            counted: AtomicU64::new(0),
            count_below: AtomicU64::new(0),
            recorded_left: AtomicU32::new(0),
            name,
            next: AtomicPtr::new(ptr::null_mut()),
            children: [const { AtomicPtr::new(ptr::null_mut()) }; _],
            is_full: AtomicBool::new(depth == MOST_DEPTH),
            depth,
            parent: AtomicPtr::new(parent),
            began: AtomicU64::new(0),
            ended: AtomicU64::new(0),
            reported: AtomicU64::new(0),
            recorded: AtomicU64::new(0),
            mean_ticks: AtomicU64::new(0),
        }
    }

    #[inline(always)]
    fn follow<'a>(&'a self, link: &AtomicPtr<Self>) -> Option<&'a Self> {
        // SAFETY: a link is null or to a path of the same `Paths`, which are freed together.
        unsafe { link.load(Relaxed).as_ref() }
    }

    #[inline(always)]
    fn bucket(&self, name: u32) -> impl Iterator<Item = &Self> {
        let mut link = &self.children[name as usize % BUCKETS];
        std::iter::from_fn(move || self.follow(link).inspect(|it| link = &it.next))
    }

    #[inline(always)]
    pub fn child(&self, name: u32) -> Option<&Self> {
        self.bucket(name).find(|it| it.name == name)
    }

    /// The same if it is the first in its bucket, as most are.
    #[inline(always)]
    pub fn first_child(&self, name: u32) -> Option<&Self> {
        self.follow(&self.children[name as usize % BUCKETS]).filter(|it| it.name == name)
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.is_full.load(Relaxed)
    }

    /// Counts a call, if the plan allows that.
    #[inline(always)]
    pub fn count(&self) -> bool {
        let counted = self.counted.load(Relaxed) + 1;
        (counted < self.count_below.load(Relaxed)).then(|| self.counted.store(counted, Relaxed)).is_some()
    }

    /// Whether the plan has a call left that is recorded. A call that is neither counted nor that is chosen.
    #[inline(always)]
    pub fn may_record(&self) -> bool {
        self.recorded_left
            .load(Relaxed)
            .checked_sub(1)
            .map(|left| self.recorded_left.store(left, Relaxed))
            .is_some()
    }

    /// Plans the calls up to the next chosen one, and says what becomes of this one. `random` has its 32 bits at random.
    pub fn choose(&self, budget: Budget, random: u32) -> Turn {
        let (counted, mean) = (self.counted.load(Relaxed), self.mean_ticks.load(Relaxed));
        // A timed call costs two recorded ones, and gets half of the budget.
        let wanted = (4 * budget.short_ticks / mean.max(1)).min(INTERVALS[1]);
        let interval = wanted.min((counted + self.recorded.load(Relaxed)) / CALLS_A_STEP);
        if interval < INTERVALS[0] || mean >= budget.short_ticks {
            self.record(RECORDED_INTERVAL / 2 + random % RECORDED_INTERVAL);
            return Turn::Record;
        }
        self.counted.store(counted + 1, Relaxed);
        self.count_below.store(counted + 1 + interval / 2 + u64::from(random) % (interval + 1), Relaxed);
        Turn::Count
    }

    fn record(&self, calls: u32) {
        self.count_below.store(0, Relaxed);
        self.recorded_left.store(calls, Relaxed);
        self.recorded.store(self.recorded.load(Relaxed) + u64::from(calls) + 1, Relaxed);
    }

    /// Its open call was counted, and is recorded after all.
    pub fn uncount(&self) {
        self.counted.store(self.counted.load(Relaxed) - 1, Relaxed);
        self.record(RECORDED_AFTER_LATE_BEGIN);
    }

    /// The chosen call has ended, at these ticks unless a quick form has noted them. Returns its duration.
    pub fn observe(&self, budget: Budget, now: impl FnOnce() -> u64) -> u64 {
        let ended = Some(self.ended.load(Relaxed)).filter(|&it| it != 0).unwrap_or_else(now);
        let ticks = ended.saturating_sub(self.began.load(Relaxed)).saturating_sub(budget.read_ticks);
        let mean =
            ((MEMORY - 1) * self.mean_ticks.load(Relaxed) + ticks.min(MEMORY * budget.short_ticks)) / MEMORY;
        self.mean_ticks.store(mean, Relaxed);
        if mean >= budget.short_ticks {
            self.count_below.store(0, Relaxed);
        }
        ticks
    }
}

/// The paths of one thread in one recording.
pub struct Paths {
    pub budget: Budget,
    /// The thread's number, from its first chosen call on.
    pub thread: AtomicU32,
    root: Path,
    #[allow(clippy::vec_box, reason = "they are linked by their addresses")]
    all: Mutex<Vec<Box<Path>>>,
}

impl Paths {
    pub fn new(budget: Budget) -> Self {
        Self { budget, thread: 0.into(), root: Path::new(0, 0, ptr::null_mut()), all: Mutex::default() }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The path of this name below one of ours.
    pub fn child<'a>(&'a self, parent: &'a Path, name: u32) -> &'a Path {
        let add = || {
            let mut all = os::lock(&self.all);
            if all.len() == MOST_PATHS || parent.bucket(name).count() == MOST_IN_BUCKET {
                parent.is_full.store(true, Relaxed);
                return None;
            }
            all.push(Path::new(name, parent.depth + 1, ptr::from_ref(parent).cast_mut()).into());
            let link =
                parent.bucket(name).last().map_or(&parent.children[name as usize % BUCKETS], |it| &it.next);
            link.store(ptr::from_ref::<Path>(all.last()?).cast_mut(), Relaxed);
            parent.child(name)
        };
        parent
            .child(name)
            .or_else(|| (!parent.is_full()).then(|| os::protect_host(add))??)
            .unwrap_or(&UNTRACKED)
    }

    /// Fills `words` if a path has calls that are not in the journal yet. `timed` is the last one's duration.
    pub fn report(&self, path: &Path, timed: Option<u64>, words: &mut Report) {
        let counted = path.counted.load(Relaxed);
        let calls @ 1.. = counted.saturating_sub(path.reported.fetch_max(counted, Relaxed)) else { return };
        let head = Counted {
            thread: self.thread.load(Relaxed).into(),
            calls,
            timed: timed.is_some().into(),
            ticks: timed.unwrap_or_else(|| path.mean_ticks.load(Relaxed)),
            read_ticks: self.budget.read_ticks,
        };
        let (head, upwards) = (head.words(), std::iter::successors(Some(path), |it| it.follow(&it.parent)));
        words.extend(head);
        words.extend(upwards.take(path.depth as usize).map(|it| u64::from(it.name)));
        words[head.len()..].reverse();
    }

    /// From any thread: the same for every path. The next call of each is chosen, in case they have become slow.
    pub fn report_all(&self) -> Vec<Report> {
        let report = |path: &Path| {
            let mut words = Report::new();
            self.report(path, None, &mut words);
            (!words.is_empty()).then(|| (path.count_below.store(0, Relaxed), words).1)
        };
        os::lock(&self.all).iter().filter_map(|path| report(path)).collect()
    }
}
