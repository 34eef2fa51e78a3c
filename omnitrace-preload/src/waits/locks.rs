//! Mutexes, read-write locks and spin locks.
//!
//! The offsets and the bits are those of glibc from 2.25, on both architectures. With others the program runs all the
//! same, and only the choice of what is recorded is wrong.

use std::ffi::{CStr, c_int};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use omnitrace_core::foreign;
use omnitrace_journal::format::fact::Primitive;

use super::blocked::{self, Blocked};
use super::export::{Call, export, word};
use super::unlocks::{self, MUTEX_UNLOCK, RW_UNLOCK, SPIN_UNLOCK};
use super::{callers, meetings};
use crate::next::{self, Next};
use crate::region::{self, MUTEXES, RW_LOCKS, SPIN_LOCKS, Site, WAITS};

/// In a mutex: its state, which is 0 if it is free and 1 if nobody waits for it, and the tid of its holder.
const STATE: usize = 0;
const OWNER: usize = 8;
const MUTEX_KIND: usize = 16;
const ROBUST_OR_PRIORITIZED: u32 = 0x70;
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

unsafe fn is_not_own(mutex: usize) -> bool {
    // SAFETY: the caller passes a mutex.
    unsafe { word(mutex, OWNER) != callers::tid() }
}

/// Whether a try that fails leaves a mutex as it was, which is not sure of a robust one or one with priorities.
unsafe fn is_simple(mutex: usize) -> bool {
    // SAFETY: the caller passes a mutex.
    unsafe { word(mutex, MUTEX_KIND) & ROBUST_OR_PRIORITIZED == 0 }
}

fn always(_lock: usize) -> bool {
    true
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

/// A function whose every call is recorded if its group is on. Otherwise the lock is first tried: a look at its state would
/// miss the wait of a thread that another overtakes right after it, however long that wait is.
macro_rules! plain {
    ($name:ident, $try:ident if $may_try:expr, $blocks:ident, $is_foreign:expr, $group:ident, $unlock:ident) => {
        static $try: AtomicUsize = AtomicUsize::new(0);
        export!($name, |call| {
            #[inline(never)]
            unsafe fn general(a: usize, caller: usize, was_busy: bool) -> c_int {
                static SITES: [Site; 2] =
                    [Site::new(&$group, stringify!($name)), Site::new(&WAITS, stringify!($name))];
                // SAFETY: the argument is the program's, for this function.
                unsafe {
                    let blocks = if was_busy { $is_foreign(a) } else { $blocks(a) };
                    lock(
                        Call { arguments: [a, 0, 0, 0], caller },
                        &NEXT,
                        blocks,
                        Some([&SITES[0], &$unlock]),
                        &SITES[1],
                    )
                }
            }
            match $try.load(Relaxed) {
                function if function != 0 && $may_try(call.object()) => match call.hand_to(function) {
                    libc::EBUSY => general(call.object(), call.caller, true),
                    result => result,
                },
                _ => general(call.object(), call.caller, false),
            }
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

plain!(pthread_mutex_lock, TRY_MUTEX if is_simple, is_held_by_another, is_not_own, MUTEXES, MUTEX_UNLOCK);
plain!(pthread_rwlock_rdlock, TRY_READ if always, stops_readers, always, RW_LOCKS, RW_UNLOCK);
plain!(pthread_rwlock_wrlock, TRY_WRITE if always, stops_writers, always, RW_LOCKS, RW_UNLOCK);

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

/// The function that tries a lock; 0 if another tool stands in front of only one of the two, and so would miss calls.
fn try_beside(lock: &Next, name: &CStr) -> usize {
    let (address, base) = (next::find(name), |address| next::object_of(address).map(|it| it.0));
    if base(address) == base(lock.address()) { address } else { 0 }
}

pub fn start() {
    let (mutexes, rw_locks) = (MUTEXES.is_on(), RW_LOCKS.is_on());
    for (quick, address, records_all) in [
        (&TRY_MUTEX, try_beside(&pthread_mutex_lock::NEXT, c"pthread_mutex_trylock"), mutexes),
        (&TRY_READ, try_beside(&pthread_rwlock_rdlock::NEXT, c"pthread_rwlock_tryrdlock"), rw_locks),
        (&TRY_WRITE, try_beside(&pthread_rwlock_wrlock::NEXT, c"pthread_rwlock_trywrlock"), rw_locks),
        (&pthread_mutex_unlock::QUICK, pthread_mutex_unlock::NEXT.address(), mutexes),
        (&pthread_rwlock_unlock::QUICK, pthread_rwlock_unlock::NEXT.address(), rw_locks),
    ] {
        quick.store(if records_all || meetings::is_on() { 0 } else { address }, Relaxed);
    }
    HAS_STARTED.store(true, Relaxed);
    pthread_spin_unlock::NEXT.address();
    TIMED.iter().for_each(|next| _ = next.address());
}
