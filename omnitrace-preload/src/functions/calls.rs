//! The general forms of a patched function's entry and exit. The assembly has saved every register for them.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use omnitrace_core::foreign::{self, Handle, Token, USER};
use omnitrace_functions::marks::Mark;
use omnitrace_journal::format::tally::Tally;
use omnitrace_recorder::abi::{Call, Ended};
use omnitrace_recorder::local;

use super::patches::Patched;
use super::throttle::{self, TIMED_BELOW};
use super::{handlers, stubs};

/// From a thread's pointer to its state, if the quick forms can use that; else 0.
pub static DISTANCE: AtomicUsize = AtomicUsize::new(0);

/// Our library's constructor has run. A recording that started before would run other libraries' out of their order.
pub static HAS_STARTED: AtomicBool = AtomicBool::new(false);

/// A function is entered. Returns the stub that it is to return to, or 0 if its return address stays.
pub extern "C" fn enter(function: &'static Patched, return_address: usize, frame_end: usize) -> usize {
    thread_local!(static IS_LOOKING: Cell<bool> = const { Cell::new(false) });
    let work = || {
        if function.binary.is_for_coverage && !function.is_off.swap(true, Relaxed) {
            function.binary.note(function.index, &[Mark::Ran as u8]);
        }
        if function.is_off.load(Relaxed) {
            function.name.clear();
            function.remove();
            return 0;
        }
        if !HAS_STARTED.load(Relaxed) {
            return 0;
        }
        begin(function, return_address, frame_end).unwrap_or_else(|tally| {
            tally.into_iter().for_each(foreign::count);
            throttle::refused(function);
            0
        })
    };
    if !foreign::is_our_work() {
        return foreign::protect_host(work).unwrap_or(0);
    }
    // A signal has come while we were at work, or we have called a function that the program has its own of.
    if !IS_LOOKING.replace(true) {
        if handlers::is_inside() {
            match function.binary.is_for_coverage {
                true => _ = foreign::protect_host(work),
                false => foreign::count(Tally::REENTRANT_CALLS),
            }
        }
        IS_LOOKING.set(false);
    }
    0
}

fn begin(
    function: &'static Patched,
    return_address: usize,
    frame_end: usize,
) -> Result<usize, Option<Tally>> {
    let is_tail = stubs::holds(return_address);
    let stub = if is_tail { 0 } else { stubs::for_return_address(return_address)? };
    let call = Call { frame_end, timed_below: TIMED_BELOW.load(Relaxed), is_tail, may_allocate: false };
    let mut token = function.name.get().map_or(Token::MUST_ALLOCATE, |name| foreign::begin_call(name, call));
    if token == Token::MUST_ALLOCATE {
        let begin = |name| foreign::begin_call(name, Call { may_allocate: true, ..call });
        let named = handlers::allocating(|| function.name.get_or(|| name(function)).map(begin));
        token = named.ok_or(Tally::CALLS_IN_HANDLERS)?.unwrap_or(Token::NONE);
    }
    if token == Token::NONE {
        return Err(None);
    }
    call.is_timed(token).then(|| throttle::begin(function, frame_end, is_tail));
    Ok(stub)
}

fn name(function: &Patched) -> Option<Handle> {
    foreign::is_listening().then_some(())?;
    DISTANCE.store(local::distance(), Relaxed);
    foreign::intern(foreign::intern(USER, b"host")?.id(), function.label().as_bytes())
}

/// The calls in the frame that ends here are over.
pub extern "C" fn leave(frame_end: usize) {
    end_calls(frame_end, 1);
}

/// The same as an exception passes them.
#[cfg(target_arch = "x86_64")]
pub fn unwind(frame_end: usize) {
    end_calls(frame_end, throttle::UNWINDING_COST);
}

/// `cost` is ours for such a call, as a multiple of the usual one.
fn end_calls(frame_end: usize, cost: u64) {
    foreign::protect_host(|| {
        let now = throttle::time_if_wanted(frame_end);
        let ended = match foreign::end_call(frame_end, false) {
            // If it cannot end now, it does with the next call that finds it left.
            Ended::MustAllocate => handlers::allocating(|| foreign::end_call(frame_end, true)),
            ended => Some(ended),
        };
        now.filter(|_| ended == Some(Ended::Timed)).inspect(|&now| throttle::end(frame_end, now, cost));
    });
}

/// If a stub's address is stored here, ends its calls, and stores what it stands for. Returns what is there then.
///
/// # Safety
///
/// It is the return address of a frame of this thread's, which ends at `frame_end`.
#[inline(always)]
pub unsafe fn restore(return_address: *mut usize, frame_end: usize) -> usize {
    // SAFETY: the caller vouches for it.
    unsafe { restore_and(return_address, || leave(frame_end)) }
}

/// The same, where `end` ends the calls.
///
/// # Safety
///
/// It is the return address of a frame of this thread's.
#[inline(always)]
pub unsafe fn restore_and(return_address: *mut usize, end: impl FnOnce()) -> usize {
    // SAFETY: the caller vouches for it.
    unsafe {
        if stubs::holds(*return_address) {
            *return_address = stubs::original(*return_address);
            end();
        }
        *return_address
    }
}
