//! The region of a wait, and the table in which a release meets it.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicUsize};

use omnitrace_core::foreign::{self, Handover, Seen, Token, with_facts};
use omnitrace_journal::format::fact::{Fact, Primitive, Release};

use super::callers;
use crate::region::{self, Site, WAITS};

/// Objects may share one. A waiter then learns nothing if another object was released last.
#[repr(align(32))]
pub struct Entry {
    waiters: AtomicU32,
    object: AtomicUsize,
    handover: Handover,
}

static ENTRIES: [Entry; 4096] =
    [const { Entry { waiters: AtomicU32::new(0), object: AtomicUsize::new(0), handover: Handover::new() } };
        _];

#[inline(always)]
fn entry(object: usize) -> &'static Entry {
    &ENTRIES[object.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - ENTRIES.len().ilog2())]
}

/// The calling thread is about to let go of those who wait on this object.
#[inline(never)]
pub fn release(object: usize) -> Seen {
    entry(object).object.store(object, Relaxed);
    entry(object).handover.release(callers::tid())
}

/// The same, at no cost if nobody is in a recorded wait on it.
#[inline(always)]
pub fn release_if_awaited(object: usize) {
    if entry(object).waiters.load(Relaxed) != 0 {
        release(object);
    }
}

/// Looks out for the releases of one object.
#[derive(Clone, Copy)]
pub struct Watch(pub usize, pub Seen);

impl Watch {
    pub fn new(object: usize) -> Self {
        Self(object, entry(object).handover.seen())
    }

    pub fn last_release(self) -> Option<Release> {
        let entry = entry(self.0);
        entry.handover.since(self.1).filter(|_| entry.object.load(Relaxed) == self.0)
    }
}

/// Whether a wait that returns to `caller` is to be recorded. None may start a recording: a program with one thread
/// would get more, and the lock may be one that the start needs.
#[inline]
pub fn is_wanted(caller: usize) -> bool {
    WAITS.is_on()
        && callers::tid() != 0
        && foreign::is_decided()
        && foreign::is_awake()
        && callers::is_wanted(caller)
}

/// A wait that is being recorded. It has no destructor, since the thread may be cancelled in it.
#[derive(Clone, Copy)]
pub struct Blocked {
    token: Token,
    pub watch: Watch,
}

impl Blocked {
    pub fn begin(site: &Site, on: Primitive, object: usize) -> Option<Self> {
        let name = site.name()?;
        entry(object).waiters.fetch_add(1, SeqCst);
        let watch = Watch::new(object);
        let token =
            foreign::begin_with(name, with_facts([Fact::Waits { on, object: object as u64 }]).words());
        Some(Self { token, watch })
    }

    /// `was_let_go` is false after a timeout or an error.
    pub fn end(self, was_let_go: bool, more: Option<Fact>) {
        let release = was_let_go.then(|| self.watch.last_release()).flatten();
        region::end(self.token, with_facts(release.map(Fact::LetGo).into_iter().chain(more)).words());
        entry(self.watch.0).waiters.fetch_sub(1, Relaxed);
    }

    /// Runs a call at which the thread can be cancelled. The wait ends then, before the program's cleanup handlers, and
    /// also if a signal handler leaves it by `longjmp`.
    #[inline(always)]
    pub fn cancellable(&self, call: impl Fn() -> c_int + Copy) -> c_int {
        type Buffer = [usize; 4];
        unsafe extern "C" {
            fn _pthread_cleanup_push(
                buffer: *mut Buffer,
                run: unsafe extern "C" fn(*mut c_void),
                with: *mut c_void,
            );
            fn _pthread_cleanup_pop(buffer: *mut Buffer, runs: c_int);
        }
        unsafe extern "C" fn left(wait: *mut c_void) {
            // SAFETY: this is the argument below, whose frame is still there.
            unsafe { *wait.cast::<Blocked>() }.end(false, None);
        }
        let mut buffer = Buffer::default();
        // SAFETY: the buffer has the size of the C library's, and leaves its list before it goes out of scope.
        unsafe {
            _pthread_cleanup_push(&raw mut buffer, left, std::ptr::from_ref(self).cast_mut().cast());
            let result = call();
            _pthread_cleanup_pop(&raw mut buffer, 0);
            result
        }
    }
}
