//! What is known of each Python function, by the address of its code, and the throttle.

use std::cell::{RefCell, RefMut};

use omnitrace_core::foreign::{self, Handle};
use omnitrace_journal::format::name::THROTTLED;
use pyo3::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::name::Name;

/// One call in this many is timed. It is prime, so that no rhythm of the program matches it.
const TIMED_EVERY: u32 = 1021;

/// What the filters have decided.
#[derive(FromPyObject)]
pub struct Description {
    /// `None` if its calls are not recorded.
    name: Option<Py<Name>>,
    hides_calls: bool,
    /// Whether each call has a name or fields of its own.
    is_labelled: bool,
    /// For a generator or a coroutine, the last offset in its code at which a run is the first.
    first_offset: Option<i32>,
}

pub struct Function {
    description: Description,
    /// The filters that it was described by.
    pub edition: u32,
    /// `None` also once it is throttled.
    pub name: Option<Handle>,
    /// How many of its calls have an entry on some thread's stack.
    pub open: u32,
    countdown: u32,
    timings: u64,
    timed_ns: u64,
}

impl Function {
    /// `None` if the recording has ended meanwhile.
    pub fn new(description: Description, edition: u32) -> Option<Self> {
        let name = description.name.as_ref().map_or(Some(None), |name| name.get().handle().map(Some))?;
        Some(Self { description, edition, name, open: 0, countdown: TIMED_EVERY, timings: 0, timed_ns: 0 })
    }

    #[inline(always)]
    pub fn hides_calls(&self) -> bool {
        self.description.hides_calls
    }

    #[inline(always)]
    pub fn is_labelled(&self) -> bool {
        self.description.is_labelled && self.name.is_some()
    }

    #[inline(always)]
    pub fn first_offset(&self) -> Option<i32> {
        self.description.first_offset
    }

    /// Whether its calls and returns are of no more interest. A throttled function's still are while one is open, since
    /// a return does not say which call it ends.
    #[inline(always)]
    pub fn is_ignored(&self) -> bool {
        self.name.is_none() && !self.hides_calls() && self.open == 0
    }

    /// For a call that is recorded: the time if it is to be timed, and else 0.
    #[inline(always)]
    pub fn start_timing(&mut self) -> u64 {
        self.countdown -= 1;
        if self.countdown > 0 {
            return 0;
        }
        self.countdown = TIMED_EVERY;
        now_ns()
    }

    /// A function that proves short and frequent is recorded no more, and the report says so.
    #[cold]
    pub fn end_timing(&mut self, from_ns: u64, throttle: Throttle) {
        self.timings += 1;
        self.timed_ns += now_ns() - from_ns;
        let is_frequent = throttle.calls > 0 && self.timings * u64::from(TIMED_EVERY) >= throttle.calls;
        if is_frequent
            && self.timed_ns / self.timings < throttle.short_ns
            && let (Some(_), Some(name)) = (self.name.take(), &self.description.name)
        {
            foreign::note(&format!("{THROTTLED}{}", name.get().text), "");
        }
    }
}

/// The settings `THROTTLE_COUNT` and `THROTTLE_VALUE`.
#[derive(Clone, Copy)]
pub struct Throttle {
    pub calls: u64,
    pub short_ns: u64,
}

/// The process's functions.
pub struct Functions {
    pub by_code: FxHashMap<usize, Function>,
    /// It grows when the filters or the recording change.
    pub edition: u32,
    pub throttle: Throttle,
    /// Whether new calls are traced.
    pub is_tracing: bool,
}

struct UnderInterpreterLock(RefCell<Functions>);

#[allow(unsafe_code)]
// SAFETY: only an attached thread reaches it, and a module for the stable interface loads only where that takes the lock.
unsafe impl Sync for UnderInterpreterLock {}

/// No Python code may run while the result is held, since that could let another thread in.
#[inline(always)]
pub fn functions(_: Python<'_>) -> Option<RefMut<'_, Functions>> {
    static FUNCTIONS: UnderInterpreterLock = UnderInterpreterLock(RefCell::new(Functions {
        by_code: FxHashMap::with_hasher(FxBuildHasher),
        edition: 0,
        throttle: Throttle { calls: 0, short_ns: 0 },
        is_tracing: false,
    }));
    FUNCTIONS.0.try_borrow_mut().ok()
}

#[allow(unsafe_code)]
fn now_ns() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
