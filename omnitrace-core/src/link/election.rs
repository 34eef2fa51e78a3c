//! Chooses the one recorder among the copies of this crate in a process, and joins it.
//!
//! The first anchor in load order holds the result, and whoever finds it empty votes for the most capable copy
//! loaded. A copy that loses has its gate follow the recorder's, and shares its thread state if it can.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};

use omnitrace_recorder::{gate, layout, local, os};

use super::copies::{self, Found, additions, has_table, ours};
use super::idle::IDLE;
use super::table::{Additions, Anchor, Table};

static ELECTED: AtomicPtr<Anchor> = AtomicPtr::new(ptr::null_mut());
static HAS_WON: AtomicBool = AtomicBool::new(false);

/// The recorder's table.
#[inline(always)]
pub fn table() -> &'static Table {
    // SAFETY: the pointer is null or to an anchor that stays loaded.
    unsafe { ELECTED.load(Acquire).as_ref() }.map_or_else(elect, |anchor| &anchor.table)
}

/// What the recorder has beyond its table, unless it is older than that.
#[inline]
pub fn recorder_additions() -> Option<&'static Additions> {
    table();
    let elected = ELECTED.load(Acquire);
    // SAFETY: the anchor stays loaded.
    (!elected.is_null()).then(|| unsafe { additions(elected) })?
}

/// Whether this copy is the process's recorder. Once that is so, it may use the threads' state.
#[inline(always)]
pub fn is_recorder() -> bool {
    HAS_WON.load(Acquire) || ELECTED.load(Acquire).is_null() && ptr::eq(elect(), &ours().anchor.table)
}

#[cold]
fn elect() -> &'static Table {
    thread_local!(static ELECTING: Cell<bool> = const { Cell::new(false) });
    // An instrumented allocator comes back here.
    if ELECTING.replace(true) {
        return &IDLE;
    }
    let table = os::protect_host(|| {
        let copies = copies::all();
        let elected = vote(&copies);
        if ptr::eq(elected, &ours().anchor) {
            win(&copies)
        } else {
            lose(elected, &copies)
        }
        // SAFETY: `vote` has kept its object.
        unsafe { &(*elected).table }
    });
    ELECTING.set(false);
    table.unwrap_or(&IDLE)
}

/// The objects involved stay loaded if they are not all ours.
fn vote(copies: &[Found]) -> *const Anchor {
    let candidates = copies.iter().rev();
    // SAFETY: each is from a note of a loaded object.
    let best = candidates.filter(|copy| unsafe { has_table(copy.anchor) }).max_by_key(|copy| copy.rank);
    let (Some(first), Some(best)) = (copies.first(), best) else { return &ours().anchor };
    if copies.len() > 1 || !first.is_ours() {
        first.keep();
        best.keep();
    }
    // SAFETY: the first object is ours or was kept just now, and whoever filled its slot kept the elected one.
    unsafe {
        let vote = (*first.anchor).elected.compare_exchange(
            ptr::null_mut(),
            best.anchor.cast_mut(),
            AcqRel,
            Acquire,
        );
        let elected = vote.map_or_else(|earlier| earlier.cast_const(), |_| best.anchor);
        if !has_table(elected) {
            os::say("another copy of omnitrace in this process is damaged, so this one records by itself");
            return &ours().anchor;
        }
        copies.iter().filter(|copy| copy.anchor == elected && !copy.is_ours()).for_each(Found::keep);
        elected
    }
}

/// # Safety
///
/// The anchor's object stays loaded.
unsafe fn with_our_layout(anchor: *const Anchor) -> Option<&'static Additions> {
    // SAFETY: the caller vouches for it.
    unsafe { additions(anchor) }.filter(|additions| additions.layout == layout::MARK)
}

fn win(copies: &[Found]) {
    // SAFETY: an executable stays loaded, and all threads find the same one. Each use of their state waits for this.
    unsafe {
        let executable =
            copies.first().filter(|it| it.is_executable()).and_then(|it| with_our_layout(it.anchor));
        local::settle(executable.map(|additions| (additions.own_distance)()));
    }
    HAS_WON.store(true, Release);
    ELECTED.store(ptr::from_ref(&ours().anchor).cast_mut(), Release);
}

fn lose(elected: *const Anchor, copies: &[Found]) {
    extern "C" fn unloading() {
        // SAFETY: the recorder stays loaded.
        unsafe { additions(ELECTED.load(Relaxed)).inspect(|recorder| (recorder.follow)(&gate::PAGE, false)) };
    }
    if !ELECTED.swap(elected.cast_mut(), AcqRel).is_null() {
        return;
    }
    // SAFETY: the recorder stays loaded. It lets go of our gate before our library is unloaded.
    unsafe {
        with_our_layout(elected).inspect(|recorder| local::share((recorder.recorder_distance)()));
        if let Some(recorder) = additions(elected) {
            if !copies.iter().any(|copy| copy.is_ours() && copy.is_executable()) {
                os::at_exit(unloading);
            }
            (recorder.follow)(&gate::PAGE, true);
        }
    }
    (ours().additions.lost)();
}
