//! The callbacks for locks, critical sections and `ordered`.
//!
//! Only a wait that blocks is recorded. LLVM's runtime announces a test of a lock like a wait for it, and says nothing if
//! the test fails. So a wait for a lock is recorded once it is over, with a begin that says how late it is.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_uint};
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, Ordering::Relaxed};

use omnitrace_journal::format::attachment::{Attachments, Value};
use omnitrace_journal::format::fact::{Fact, Primitive, Release};
use omnitrace_journal::format::name::USER;
use omnitrace_recorder::abi::Token;
use omnitrace_recorder::os;

use super::places::{Directive, Place};
use super::stack::{self, Asked, Construct, Label, Stack};
use crate::link;
use crate::marking::fields::push_argument;
use crate::marking::handover::with_facts;
use crate::marking::handover::{Handover, Seen};

/// Taking a free lock is quicker than this.
const LEAST_WAIT_NS: u64 = 1_000;
/// So is it on a slow day. This counts where another lock has taken the entry.
const SURE_WAIT_NS: u64 = 100_000;
/// In [`Entry::holder`], until the runtime has told of the release. It does so after the next thread can have the lock.
const HELD: u32 = 1 << 31;

/// Who had a lock last. Locks may share one.
#[repr(align(64))]
struct Entry {
    lock: AtomicU64,
    holder: AtomicU32,
    place: AtomicPtr<Place>,
    released: Handover,
}

static FOLLOWS: AtomicBool = AtomicBool::new(false);
static ENTRIES: [Entry; 1024] = [const {
    let (lock, holder, place) = (AtomicU64::new(0), AtomicU32::new(0), AtomicPtr::new(ptr::null_mut()));
    Entry { lock, holder, place, released: Handover::new() }
}; _];

pub fn follow(waits: bool) {
    FOLLOWS.store(waits, Relaxed);
}

fn entry(lock: u64) -> &'static Entry {
    &ENTRIES[(lock.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - ENTRIES.len().ilog2())) as usize]
}

/// What an `ompt_mutex_t` is, and the name of its waits; none if it is not recorded.
fn described(kind: c_int) -> Option<(Directive, &'static Label)> {
    static LABELS: [Label; 3] =
        [Label::new("ompt_wait_lock"), Label::new("ompt_wait_critical"), Label::new("ompt_wait_ordered")];
    match kind {
        1..=4 if FOLLOWS.load(Relaxed) => Some((Directive::Lock, &LABELS[0])),
        5 => Some((Directive::Critical, &LABELS[1])),
        7 => Some((Directive::Ordered, &LABELS[2])),
        _ => None,
    }
}

fn waits(object: u64) -> Fact {
    Fact::Waits { on: Primitive::Lock, object }
}

pub extern "C" fn acquire(kind: c_int, _: c_uint, _: c_uint, lock: u64, address: usize) {
    let Some((directive, label)) = described(kind) else { return };
    stack::with(|stack| {
        let (place, entry) = (stack.place(directive, address), entry(lock));
        let is_held = entry.lock.load(Relaxed) == lock && entry.holder.load(Relaxed) & HELD != 0;
        let begins = is_held && directive != Directive::Lock;
        let token = if begins { stack::begin(label.name(), &with_facts([waits(lock)])) } else { Token::NONE };
        stack.asked = Some(Asked { ns: os::clock_ns(libc::CLOCK_MONOTONIC), place, token });
    });
}

pub extern "C" fn acquired(kind: c_int, lock: u64) {
    let Some((directive, label)) = described(kind) else { return };
    stack::with(|stack| {
        let Some(asked) = stack.asked.take() else { return };
        if FOLLOWS.load(Relaxed) {
            take_over(stack, lock, &asked, label);
        }
        if directive != Directive::Lock {
            stack.push_at(Construct::Section, asked.place, &Attachments::default());
        }
    });
}

/// Records the wait, if there was one, and makes the entry this thread's.
fn take_over(stack: &Stack, lock: u64, asked: &Asked, label: &Label) {
    let (entry, waited_ns) = (entry(lock), os::clock_ns(libc::CLOCK_MONOTONIC).saturating_sub(asked.ns));
    let (is_known, holder) = (entry.lock.load(Relaxed) == lock, entry.holder.load(Relaxed));
    let release = match holder & !HELD {
        tid if !is_known || tid == stack.tid => None,
        tid if holder & HELD != 0 => Some(Release { tid, ago_ns: 0 }),
        _ => entry.released.since(Seen::default()).filter(|it| it.ago_ns < waited_ns),
    };
    let has_blocked =
        if is_known { release.is_some() && waited_ns > LEAST_WAIT_NS } else { waited_ns > SURE_WAIT_NS };
    // SAFETY: places live for ever.
    let held_at = unsafe { entry.place.load(Relaxed).as_ref() }.filter(|_| release.is_some());
    entry.lock.store(lock, Relaxed);
    entry.holder.store(stack.tid | HELD, Relaxed);
    entry.place.store(ptr::from_ref(asked.place).cast_mut(), Relaxed);

    let mut token = asked.token;
    if token == Token::NONE && has_blocked {
        token = stack::begin(label.name(), &with_facts([waits(lock), Fact::Late { ns: waited_ns }]));
    }
    if token != Token::NONE {
        let mut attachments = with_facts(release.map(Fact::LetGo));
        if let Some((place, key)) = held_at.zip(link::intern(USER, b"holder")) {
            push_argument(&mut attachments, key.id(), Value::Text(place.text.as_bytes()));
        }
        stack::end(token, &attachments);
    }
}

pub extern "C" fn released(kind: c_int, lock: u64) {
    let Some((directive, _)) = described(kind) else { return };
    stack::with(|stack| {
        if directive != Directive::Lock {
            stack.pop(|it| it == Construct::Section, &Attachments::default());
        }
        let (entry, held) = (entry(lock), stack.tid | HELD);
        if entry.lock.load(Relaxed) == lock && entry.holder.load(Relaxed) == held {
            entry.released.release(stack.tid);
            _ = entry.holder.compare_exchange(held, stack.tid, Relaxed, Relaxed);
        }
    });
}
