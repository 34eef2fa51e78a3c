//! How a waiting thread learns who let it go.
//!
//! Whoever unlocks, signals or arrives leaves its id and the time in one word, and the waiter records that at the end of
//! its wait. So a release records nothing and takes no lock, and is safe in a signal handler or an allocator.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use omnitrace_journal::format::attachment::{Attachments, Value};
use omnitrace_journal::format::fact::{Fact, Release};
use omnitrace_recorder::os;

/// The kernel's ids are below 2^22. The other bits hold 73 minutes of nanoseconds, which is how late a waiter may wake.
const TID_BITS: u32 = 22;
const TID: u64 = (1 << TID_BITS) - 1;

/// The last release of one thing.
#[derive(Debug, Default)]
pub struct Handover(AtomicU64);

/// What a [`Handover`] held as a wait began.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Seen(u64);

fn now() -> u64 {
    os::clock_ns(libc::CLOCK_MONOTONIC) << TID_BITS
}

impl Handover {
    /// One without a release yet.
    pub const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    /// The thread with this id is about to let others go on. An id of 0 stands for a thread that is not recorded.
    #[inline]
    pub fn release(&self, tid: u32) -> Seen {
        let word = now() | u64::from(tid) & TID;
        self.0.store(word, Relaxed);
        Seen(word)
    }

    /// What it holds now.
    #[inline]
    pub fn seen(&self) -> Seen {
        Seen(self.0.load(Relaxed))
    }

    /// The last release, if there was one since then.
    #[inline]
    pub fn since(&self, then: Seen) -> Option<Release> {
        let word = Some(self.0.load(Relaxed)).filter(|&word| word != then.0 && word & TID != 0)?;
        Some(Release { tid: (word & TID) as u32, ago_ns: now().wrapping_sub(word & !TID) >> TID_BITS })
    }
}

/// Attachments that hold these facts.
pub fn with_facts(facts: impl IntoIterator<Item = Fact>) -> Attachments {
    let mut attachments = Attachments::default();
    facts.into_iter().for_each(|fact| push_fact(&mut attachments, fact));
    attachments
}

/// Appends a fact.
#[inline]
pub fn push_fact(attachments: &mut Attachments, fact: Fact) {
    attachments.push(0, Value::Fact(&fact.words()));
}
