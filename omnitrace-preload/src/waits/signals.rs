//! Condition variables, semaphores and barriers.

use std::ffi::c_int;

use omnitrace_core::foreign::{self, Token, with_facts};
use omnitrace_journal::format::fact::{Fact, Primitive};

use super::blocked::{self, Blocked, Watch};
use super::export::{Call, export, word};
use super::locks::has_waiters;
use super::meetings;
use crate::next::Next;
use crate::region::{self, BARRIERS, Site, WAITS};

unsafe fn wait_on_condition(call: Call, next: &Next, site: &Site) -> c_int {
    let [condition, mutex, ..] = call.arguments;
    // SAFETY: the caller vouches for the function, whose second argument is the mutex that it unlocks.
    unsafe {
        let begin = || Blocked::begin(site, Primitive::Condition, condition);
        let wait = blocked::is_wanted(call.caller).then(begin).flatten();
        if WAITS.is_on() && has_waiters(mutex) {
            blocked::release(mutex);
        }
        let Some(wait) = wait else { return call.wait_in(next, mutex) };
        let relocking = Watch::new(mutex);
        let result = wait.cancellable(|| call.wait_in(next, mutex));
        let relocked =
            relocking.last_release().map(|release| Fact::Relocked { release, mutex: mutex as u64 });
        wait.end(result == 0, relocked);
        result
    }
}

static TRY_SEMAPHORE: Next = Next::new(c"sem_trywait");

/// It is tried first, since another thread may take the last unit right after a look at its value.
unsafe fn take_semaphore(call: Call, next: &Next, site: &Site) -> c_int {
    unsafe extern "C-unwind" {
        fn pthread_testcancel();
    }
    // SAFETY: the caller vouches for the function, which is a point of cancellation even if it does not wait.
    unsafe {
        if meetings::is_on() || !blocked::is_wanted(call.caller) {
            return wait_on_semaphore(call, next, site);
        }
        pthread_testcancel();
        let errno = *libc::__errno_location();
        if call.hand_on(&TRY_SEMAPHORE) == 0 {
            return 0;
        }
        *libc::__errno_location() = errno;
        record_semaphore(call, next, site, true)
    }
}

unsafe fn wait_on_semaphore(call: Call, next: &Next, site: &Site) -> c_int {
    // SAFETY: the caller vouches for the function. A semaphore starts with its value.
    unsafe {
        record_semaphore(call, next, site, word(call.object(), 0) == 0 && blocked::is_wanted(call.caller))
    }
}

unsafe fn record_semaphore(call: Call, next: &Next, site: &Site, blocks: bool) -> c_int {
    let wait = blocks.then(|| Blocked::begin(site, Primitive::Semaphore, call.object())).flatten();
    // SAFETY: the caller vouches for the function.
    let hand_on = || unsafe { call.wait_in(next, 0) };
    let Some(wait) = wait else { return hand_on() };
    let result = wait.cancellable(hand_on);
    wait.end(result == 0, None);
    result
}

unsafe fn wake(call: Call, next: &Next, _: &Site) -> c_int {
    meetings::release(call.object());
    blocked::release_if_awaited(call.object());
    // SAFETY: the caller vouches for the function.
    unsafe { call.hand_on(next) }
}

/// A program that asks for the oldest condition variables gets today's from all these functions alike.
unsafe fn hand_on(call: Call, next: &Next, _: &Site) -> c_int {
    // SAFETY: the caller vouches for the function.
    unsafe { call.hand_on(next) }
}

macro_rules! wrappers {
    ($($wrapper:ident: $($name:ident)+;)+) => {
        $($(export!($name, |call| {
            static SITE: Site = Site::new(&WAITS, stringify!($name));
            $wrapper(call, &NEXT, &SITE)
        });)+)+
        static ALL: &[&Next] = &[$($(&$name::NEXT,)+)+];
    };
}

wrappers! {
    wait_on_condition: pthread_cond_wait pthread_cond_timedwait pthread_cond_clockwait;
    take_semaphore: sem_wait;
    wait_on_semaphore: sem_timedwait sem_clockwait;
    wake: pthread_cond_signal pthread_cond_broadcast sem_post;
    hand_on: pthread_cond_init pthread_cond_destroy;
}

export!(pthread_barrier_wait, |call| {
    /// In a barrier: how many threads have passed it, and how many it holds.
    const PASSED: usize = 4;
    const COUNT: usize = 8;
    static SITE: Site = Site::new(&BARRIERS, "pthread_barrier_wait");
    let (barrier, name) = (call.object(), SITE.name());
    let waits = with_facts([Fact::Waits { on: Primitive::Barrier, object: barrier as u64 }]);
    let token = name.map_or(Token::NONE, |name| foreign::begin_with(name, waits.words()));
    // A thread may arrive for the next round before another has left this one, so odd rounds have their own entry.
    let round = barrier + (word(barrier, PASSED).checked_div(word(barrier, COUNT)).unwrap_or(0) % 2) as usize;
    let arrivals = name.map(|_| Watch(round, blocked::release(round)));
    let result = meetings::wait([barrier, 0], || call.hand_on(&NEXT), |_| true);
    region::end(token, with_facts(arrivals.and_then(Watch::last_release).map(Fact::LetGo)).words());
    result
});

pub fn start() {
    ALL.iter().chain([&&TRY_SEMAPHORE]).for_each(|next| _ = next.address());
}
