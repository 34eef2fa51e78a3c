//! What the process knows of MPI's objects. It is kept up while recording is paused, since later calls depend on it.

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::abi::Handle;
use super::communicators::Communicator;
use super::requests::Requests;

pub struct State {
    /// Those whose members are all in this job, and whose making we have seen.
    pub communicators: FxHashMap<Handle, Communicator>,
    pub requests: Requests,
    pub sessions: Vec<Handle>,
    /// The process's own, in the job.
    pub rank: u32,
    uses: FxHashMap<u64, u64>,
}

impl State {
    /// Tells apart things that several processes make alike, and in one order.
    pub fn count_use(&mut self, description: u64) -> u64 {
        let uses = self.uses.entry(description).or_default();
        *uses += 1;
        *uses
    }
}

struct Shared(UnsafeCell<State>);

// SAFETY: only a `Guard` reaches it.
unsafe impl Sync for Shared {}

static STATE: Shared = Shared(UnsafeCell::new(State {
    communicators: FxHashMap::with_hasher(FxBuildHasher),
    requests: Requests::new(),
    sessions: Vec::new(),
    rank: 0,
    uses: FxHashMap::with_hasher(FxBuildHasher),
}));
static LOCK: Mutex<()> = Mutex::new(());
static IS_CONCURRENT: AtomicBool = AtomicBool::new(true);

/// Below `MPI_THREAD_MULTIPLE` the program keeps its calls apart, and like MPI itself we take no lock. One would wait
/// until the message that was just stored has reached the other core.
pub fn set_concurrent(is_concurrent: bool) {
    IS_CONCURRENT.store(is_concurrent, Relaxed);
}

pub struct Guard {
    _lock: Option<MutexGuard<'static, ()>>,
}

/// Only within `protect_host`, once at a time, and never across a call of MPI, which may hold a lock of its own when
/// it comes to us.
#[inline(always)]
pub fn lock() -> Guard {
    Guard { _lock: IS_CONCURRENT.load(Relaxed).then(|| LOCK.lock().unwrap_or_else(PoisonError::into_inner)) }
}

impl Deref for Guard {
    type Target = State;

    #[inline(always)]
    fn deref(&self) -> &State {
        // SAFETY: we hold the lock, or no other thread is in a call.
        unsafe { &*STATE.0.get() }
    }
}

impl DerefMut for Guard {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut State {
        // SAFETY: as above.
        unsafe { &mut *STATE.0.get() }
    }
}
