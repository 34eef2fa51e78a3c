//! Times how long a future waits to be polled, by standing between it and its executor's waker.
//!
//! Most futures are ready at their first poll and never clone the waker, so a relay is made only when one does. A
//! future that is polled with the waker of the one around it shares that one's relay.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, OnceLock, Weak};
use std::task::{RawWaker, RawWakerVTable, Wake, Waker};
use std::time::Instant;

/// How a future stands. Any higher value is the time since which it is runnable.
const WAITING: u64 = 0;
const RUNNING: u64 = 1;
const WOKEN_WHILE_RUNNING: u64 = 2;

thread_local! {
    /// The data of the waker that the innermost poll was lent, and how long that poll was in coming.
    static LENT: Cell<(usize, u64)> = const { Cell::new((usize::MAX, 0)) };
}

/// Nanoseconds, above those states.
pub fn now() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64 + WOKEN_WHILE_RUNNING + 1
}

struct Relay {
    executor: Waker,
    state: Arc<AtomicU64>,
}

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        let woken = |state| match state {
            WAITING => Some(now()),
            RUNNING => Some(WOKEN_WHILE_RUNNING),
            _ => None,
        };
        self.state.fetch_update(Relaxed, Relaxed, woken).ok();
        self.executor.wake_by_ref();
    }
}

/// The wakes of one future.
#[derive(Debug, Default)]
pub struct Wakes {
    /// A future that kept its own waker alive would never be dropped by an executor that counts wakers.
    relay: Option<(Weak<Relay>, Arc<AtomicU64>)>,
    /// The time from its wakes to their polls.
    pub runnable_ns: u64,
}

/// What a waker points to that is only lent to one poll.
struct Lent<'a> {
    executor: &'a Waker,
    state: Option<&'a Arc<AtomicU64>>,
    relay: OnceLock<Arc<Relay>>,
}

impl Lent<'_> {
    const TABLE: &'static RawWakerVTable = &RawWakerVTable::new(Self::clone, Self::wake, Self::wake, |_| {});

    /// # Safety
    ///
    /// The pointer is to a `Lent` that is still there.
    unsafe fn relay<'a>(lent: *const ()) -> &'a Arc<Relay> {
        // SAFETY: the caller vouches for it.
        let Lent { executor, state, relay } = unsafe { &*lent.cast::<Lent<'a>>() };
        let state = || state.map_or_else(|| Arc::new(RUNNING.into()), Arc::clone);
        relay.get_or_init(|| Relay { executor: Waker::clone(executor), state: state() }.into())
    }

    unsafe fn clone(lent: *const ()) -> RawWaker {
        // SAFETY: only `Wakes::lend` makes such a waker, and it lends it for less than the life of its `Lent`.
        Arc::clone(unsafe { Self::relay(lent) }).into()
    }

    unsafe fn wake(lent: *const ()) {
        // SAFETY: as above.
        unsafe { Self::relay(lent) }.wake_by_ref();
    }
}

/// Puts back what [`LENT`] held, also after a panic.
struct Outer((usize, u64));

impl Drop for Outer {
    #[inline(always)]
    fn drop(&mut self) {
        LENT.set(self.0);
    }
}

impl Wakes {
    /// Runs a poll with a waker that leads to the executor's.
    #[inline(always)]
    pub fn lend(&mut self, executor: &Waker, is_resumed: bool, mut poll: impl FnMut(&Waker)) {
        let (data, delay_ns) = LENT.get();
        if data == executor.data().addr() {
            self.runnable_ns += if is_resumed { delay_ns } else { 0 };
            return poll(executor);
        }
        let (mut known, mut delay_ns) = (None, 0);
        if let Some((relay, state)) = &self.relay {
            let since = state.swap(RUNNING, Relaxed);
            delay_ns = if since > WOKEN_WHILE_RUNNING { now().saturating_sub(since) } else { 0 };
            known = relay.upgrade().filter(|it| it.executor.will_wake(executor)).map(Waker::from);
            self.runnable_ns += delay_ns;
        }
        let lent = Lent { executor, state: self.relay.as_ref().map(|it| &it.1), relay: OnceLock::new() };
        // SAFETY: it is only borrowed, and its clones are relays. `Lent` is `Sync`.
        let waker = ManuallyDrop::new(unsafe { Waker::new((&raw const lent).cast(), Lent::TABLE) });
        let waker = known.as_ref().unwrap_or(&waker);
        let _outer = Outer(LENT.replace((waker.data().addr(), delay_ns)));
        poll(waker);
        if let Some(relay) = lent.relay.into_inner() {
            self.relay = Some((Arc::downgrade(&relay), relay.state.clone()));
        }
        if let Some((_, state)) = &self.relay
            && state.compare_exchange(RUNNING, WAITING, Relaxed, Relaxed).is_err()
        {
            state.store(now(), Relaxed);
        }
    }
}
