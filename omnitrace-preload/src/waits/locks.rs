//! Mutexes, read-write locks and spin locks.
//!
//! The offsets and the bits are those of glibc from 2.25, on both architectures. With others the program runs all the
//! same, and only the choice of what is recorded is wrong.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omnitrace_core::foreign;
use omnitrace_journal::format::fact::Primitive;

use super::blocked::{self, Blocked};
use super::export::{Call, export, word};
use super::unlocks::{self, MUTEX_UNLOCK, RW_UNLOCK, SPIN_UNLOCK};
use super::{callers, meetings};
use crate::next::Next;
use crate::region::{self, MUTEXES, RW_LOCKS, SPIN_LOCKS, Site, WAITS};

/// In a mutex: its state, which is 0 if it is free and 1 if nobody waits for it, and the tid of its holder.
const STATE: usize = 0;
const OWNER: usize = 8;
/// In a read-write lock: the readers with two bits, which are both set while a writer has it; and its kind.
const READERS: usize = 0;
const HAS_WRITER: u32 = 2;
const IS_WRITTEN: u32 = 3;
const KIND: usize = 48;
const PREFERS_WRITERS: u32 = 2;

/// Whether a thread may be asleep on this mutex. A robust one, or one with priorities, says so in its top bit.
///
/// # Safety
///
/// It is a mutex.
pub unsafe fn has_waiters(mutex: usize) -> bool {
    // SAFETY: the caller vouches for it.
    let state = unsafe { word(mutex, STATE) };
    state == 2 || state >> 31 != 0
}

unsafe fn is_held_by_another(mutex: usize) -> bool {
    // SAFETY: the caller passes a mutex. Its owner is set a moment after its state.
    let (state, owner) = unsafe { (word(mutex, STATE), word(mutex, OWNER)) };
    if owner == 0 { matches!(state, 1 | 2) } else { owner != callers::tid() }
}

unsafe fn stops_readers(lock: usize) -> bool {
    // SAFETY: the caller passes a read-write lock.
    let (readers, kind) = unsafe { (word(lock, READERS), word(lock, KIND)) };
    readers & IS_WRITTEN == IS_WRITTEN || readers & HAS_WRITER != 0 && kind == PREFERS_WRITERS
}

unsafe fn stops_writers(lock: usize) -> bool {
    // SAFETY: the caller passes a read-write lock.
    unsafe { word(lock, READERS) > 1 }
}

/// `every` are the sites of the call and of its unlock, if all calls can be asked for. `blocking` is for those that wait.
unsafe fn lock(call: Call, next: &Next, blocks: bool, every: Option<[&Site; 2]>, blocking: &Site) -> c_int {
    let has_unlock = every.is_some_and(|[_, unlock]| unlock.name().is_some());
    let begin = || Blocked::begin(blocking, Primitive::Lock, call.object());
    let wait = (blocks && blocked::is_wanted(call.caller)).then(begin).flatten();
    let token = every.filter(|_| wait.is_none()).map(|[site, _]| site.begin());
    // SAFETY: the caller vouches for the function.
    let result = unsafe { call.wait_in(next, 0) };
    wait.inspect(|wait| wait.end(result == 0, None));
    token.inspect(|&token| region::end(token, &[]));
    if has_unlock && result == 0 {
        unlocks::expect(call.object());
    }
    result
}

/// A function whose every call is recorded if its group is on. It has a quick entry for a free lock.
macro_rules! plain {
    ($name:ident, $blocks:ident, $group:ident, $unlock:ident, $mask:literal) => {
        export!($name, via QUICK if (0 | 0) & $mask == 0, |call| {
            static SITES: [Site; 2] = [Site::new(&$group, stringify!($name)), Site::new(&WAITS, stringify!($name))];
            lock(call, &NEXT, $blocks(call.object()), Some([&SITES[0], &$unlock]), &SITES[1])
        });
    };
}

macro_rules! timed {
    ($($name:ident, $blocks:ident;)+) => {
        $(export!($name, |call| {
            static SITE: Site = Site::new(&WAITS, stringify!($name));
            if $blocks(call.object()) { lock(call, &NEXT, true, None, &SITE) } else { call.wait_in(&NEXT, 0) }
        });)+
        static TIMED: &[&Next] = &[$(&$name::NEXT),+];
    };
}

plain!(pthread_mutex_lock, is_held_by_another, MUTEXES, MUTEX_UNLOCK, -1);
plain!(pthread_rwlock_rdlock, stops_readers, RW_LOCKS, RW_UNLOCK, 2);
plain!(pthread_rwlock_wrlock, stops_writers, RW_LOCKS, RW_UNLOCK, -2);

timed! {
    pthread_mutex_timedlock, is_held_by_another;
    pthread_mutex_clocklock, is_held_by_another;
    pthread_rwlock_timedrdlock, stops_readers;
    pthread_rwlock_clockrdlock, stops_readers;
    pthread_rwlock_timedwrlock, stops_writers;
    pthread_rwlock_clockwrlock, stops_writers;
}

export!(pthread_mutex_unlock, via QUICK if (0 | 0) & -1 == 1, |call| {
    meetings::release(call.object());
    // A thread that is back from a condition variable is not among the mutex's recorded waiters.
    if WAITS.is_on() && has_waiters(call.object()) {
        blocked::release(call.object());
    }
    let early = (!HAS_STARTED.load(Relaxed)).then(foreign::sanitizers::unlock_for_allocator).flatten();
    unlocks::record(&MUTEX_UNLOCK, call.object(), || call.hand_to(early.unwrap_or_else(|| NEXT.address())))
});

// The two words are those that readers and writers sleep on, and the bit says that one does.
export!(pthread_rwlock_unlock, via QUICK if (8 | 12) & 2 == 0, |call| {
    meetings::release(call.object());
    blocked::release_if_awaited(call.object());
    unlocks::record(&RW_UNLOCK, call.object(), || call.hand_on(&NEXT))
});

export!(pthread_spin_lock, |call| {
    static SITE: Site = Site::new(&SPIN_LOCKS, "pthread_spin_lock");
    if SPIN_LOCKS.is_on() {
        lock(call, &NEXT, false, Some([&SITE, &SPIN_UNLOCK]), &SITE)
    } else {
        call.wait_in(&NEXT, 0)
    }
});

export!(pthread_spin_unlock, |call| unlocks::record(&SPIN_UNLOCK, call.object(), || call.hand_on(&NEXT)));

static HAS_STARTED: AtomicBool = AtomicBool::new(false);

pub fn start() {
    macro_rules! open {
        ($name:ident, $every:expr) => {
            let address = $name::NEXT.address();
            $name::QUICK.store(if $every.is_on() || meetings::is_on() { 0 } else { address }, Relaxed);
        };
    }
    open!(pthread_mutex_lock, MUTEXES);
    open!(pthread_mutex_unlock, MUTEXES);
    open!(pthread_rwlock_rdlock, RW_LOCKS);
    open!(pthread_rwlock_wrlock, RW_LOCKS);
    open!(pthread_rwlock_unlock, RW_LOCKS);
    HAS_STARTED.store(true, Relaxed);
    pthread_spin_unlock::NEXT.address();
    TIMED.iter().for_each(|next| _ = next.address());
}
