//! The regions of unlocks, where every lock is asked for.
//!
//! A thread's first event allocates, and so does a name's. An allocator that unlocks a mutex of its own cannot be entered
//! then. So an unlock is recorded only after its lock was, which has done both before the lock was held.

use std::cell::Cell;
use std::ffi::c_int;

use crate::region::{self, MUTEXES, RW_LOCKS, SPIN_LOCKS, Site};

pub static MUTEX_UNLOCK: Site = Site::new(&MUTEXES, "pthread_mutex_unlock");
pub static RW_UNLOCK: Site = Site::new(&RW_LOCKS, "pthread_rwlock_unlock");
pub static SPIN_UNLOCK: Site = Site::new(&SPIN_LOCKS, "pthread_spin_unlock");

thread_local! {
    /// The recorded locks that the thread holds, in any order, and zeros.
    static HELD: [Cell<usize>; 32] = const { [const { Cell::new(0) }; _] };
}

/// The thread has taken this lock. Another thread may release one, so a full list loses an entry.
pub fn expect(lock: usize) {
    HELD.with(|held| held.iter().find(|it| it.get() == 0).unwrap_or(&held[lock / 8 % held.len()]).set(lock));
}

#[inline(always)]
pub fn record(site: &Site, lock: usize, unlock: impl FnOnce() -> c_int) -> c_int {
    let was_held = || HELD.with(|held| held.iter().find(|it| it.get() == lock).map(Cell::take).is_some());
    if !site.is_on() || !was_held() {
        return unlock();
    }
    let (token, result) = (site.begin(), unlock());
    region::end(token, &[]);
    result
}
