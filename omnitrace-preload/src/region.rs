//! The region around a wrapped call.
//!
//! A thread may be cancelled inside a call of the thread library, so those wrappers hold nothing that has a destructor.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omnitrace_core::foreign::{self, Handle, Slot, Token, ranges};
use omnitrace_settings::Settings;

/// Calls that one setting turns on. All are off until the constructor has run.
pub struct Group {
    category: &'static str,
    on: AtomicBool,
}

pub static THREADS: Group = Group::new("pthread");
pub static BARRIERS: Group = Group::new("pthread");
pub static MUTEXES: Group = Group::new("pthread");
pub static RW_LOCKS: Group = Group::new("pthread");
pub static SPIN_LOCKS: Group = Group::new("pthread");
pub static WAITS: Group = Group::new("pthread");

impl Group {
    const fn new(category: &'static str) -> Self {
        Self { category, on: AtomicBool::new(false) }
    }

    #[inline(always)]
    pub fn is_on(&self) -> bool {
        self.on.load(Relaxed)
    }

    pub fn turn_off(&self) {
        self.on.store(false, Relaxed);
    }
}

pub fn choose(settings: &Settings) {
    for (group, on) in [
        (&THREADS, settings.trace_thread_join),
        (&BARRIERS, settings.trace_thread_barriers),
        (&MUTEXES, settings.trace_thread_locks),
        (&RW_LOCKS, settings.trace_thread_rw_locks),
        (&SPIN_LOCKS, settings.trace_thread_spin_locks),
        (&WAITS, settings.trace_thread_waits != Some(false)),
    ] {
        group.on.store(on, Relaxed);
    }
}

/// A wrapped function's region.
pub struct Site(&'static Group, &'static str, Slot);

impl Site {
    pub const fn new(group: &'static Group, name: &'static str) -> Self {
        Self(group, name, Slot::new())
    }

    #[inline(always)]
    pub fn is_on(&self) -> bool {
        self.0.is_on()
    }

    /// Its name, if it is to be recorded now. The calls that we make ourselves are not.
    #[inline]
    pub fn name(&self) -> Option<Handle> {
        let wanted = self.0.is_on() && !foreign::is_our_work();
        let name = || self.2.get_or(|| ranges::name(self.0.category.as_bytes(), self.1.as_bytes()));
        (wanted && foreign::protect_host(foreign::is_listening) == Some(true)).then(name)?
    }

    #[inline]
    pub fn begin(&self) -> Token {
        self.name().map_or(Token::NONE, |name| foreign::begin_with(name, &[]))
    }
}

#[inline]
pub fn end(token: Token, attachments: &[u64]) {
    if token != Token::NONE {
        foreign::end_with(token, attachments);
    }
}
