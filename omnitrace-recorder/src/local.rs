//! Access to the calling thread's state.
//!
//! Each copy of the SDK has room for it in a thread-local, and a process uses one of those. If the executable holds
//! a copy with the same [layout](crate::layout), that is the executable's, whichever copy is the recorder: only there
//! can a region reach it without a load. The other copies find it at a fixed distance from the thread's pointer.
//!
//! A signal handler or an instrumented allocator can call us while we are already running on its thread.
//! Such a call gets no access, and is counted.

#![allow(unsafe_code)]

use std::cell::{Cell, UnsafeCell};
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicUsize, compiler_fence};

use crate::gate::{Mode, NEVER, gate};
use crate::os::{self, tls};
use crate::thread::Thread;

pub(crate) const BUSY: u32 = NEVER + 1;

/// A thread's state. Only that thread can have a reference to it.
#[repr(C)]
pub struct Local {
    /// [`BUSY`], or else [`Thread::quick`]. So one compare with the gate admits a call to the quick forms.
    entry: Cell<u32>,
    /// Not 0 while the quick forms' [twin](crate::offsets) is what keeps it busy.
    twin: Cell<u32>,
    /// Without a destructor, so that it costs no check and stays usable until the thread is gone.
    thread: UnsafeCell<ManuallyDrop<Thread>>,
    /// The address of `HOME` in the copy that made `thread`. Only its quick forms are alike in all copies.
    maker: Cell<*const AtomicUsize>,
}

thread_local! {
    static LOCAL: Local = const {
        let thread = UnsafeCell::new(ManuallyDrop::new(Thread::new()));
        Local { entry: Cell::new(NEVER), twin: Cell::new(0), thread, maker: Cell::new(&raw const HOME) }
    };
}

/// From a thread's pointer to the state that the process uses; 0 unless that is the same for all threads.
static DISTANCE: AtomicUsize = AtomicUsize::new(0);
/// The same in the recorder's copy, and 0 in the others, which may use only the quick forms there.
static HOME: AtomicUsize = AtomicUsize::new(0);

impl Local {
    pub(crate) const ENTRY: usize = std::mem::offset_of!(Self, entry);
    pub(crate) const THREAD: usize = std::mem::offset_of!(Self, thread);

    /// This copy's own.
    #[inline(always)]
    pub fn current() -> &'static Self {
        // SAFETY: the value has no destructor, and the reference cannot leave the thread.
        unsafe { &*LOCAL.with(std::ptr::from_ref) }
    }

    /// The one that the process uses, if a shared library can have it without a call into the dynamic loader. That
    /// call costs more than recording does.
    #[inline(always)]
    pub fn at_known_distance() -> Option<&'static Self> {
        Self::at(&DISTANCE)
    }

    /// The one that the process uses if this copy can reach it, and else its own, which declines the quick forms.
    #[inline(always)]
    pub fn nearest() -> &'static Self {
        Self::at_known_distance().unwrap_or_else(Self::current)
    }

    #[inline(always)]
    fn at(distance: &AtomicUsize) -> Option<&'static Self> {
        let distance = distance.load(Relaxed);
        // SAFETY: promised to `settle` or `share`. The hint spares each caller a second test of the `Option`.
        (distance != 0).then(|| unsafe {
            let local = std::ptr::with_exposed_provenance::<Self>(tls::address(distance));
            std::hint::assert_unchecked(!local.is_null());
            &*local
        })
    }

    /// Runs `work`, which uses the quick forms only, if they apply.
    #[inline(always)]
    pub fn quickly<R>(&self, work: impl FnOnce(&mut Thread) -> Option<R>) -> Option<R> {
        self.in_mode(Mode::Plain, work)
    }

    /// The same for those of a mode.
    #[inline(always)]
    pub fn in_mode<R>(&self, mode: Mode, work: impl FnOnce(&mut Thread) -> Option<R>) -> Option<R> {
        self.at_gate(gate(), mode, work)
    }

    /// The same for a caller that has just read the gate.
    #[inline(always)]
    pub fn at_gate<R>(
        &self,
        gate: u32,
        mode: Mode,
        work: impl FnOnce(&mut Thread) -> Option<R>,
    ) -> Option<R> {
        let entry = gate + mode as u32;
        if self.entry.get() != entry {
            return None;
        }
        // SAFETY: that is never `BUSY`.
        unsafe {
            self.enter(
                #[inline(always)]
                |thread| (work(thread), entry),
            )
        }
    }

    /// The same for what holds in every mode.
    #[inline(always)]
    pub fn in_any_mode<R>(&self, work: impl FnOnce(&mut Thread) -> Option<R>) -> Option<R> {
        let entry = self.entry.get();
        // SAFETY: the gate is below what is left of `BUSY`.
        (entry & !Mode::BITS == gate()).then(|| unsafe { self.enter(|thread| (work(thread), entry)) })?
    }

    /// `work` also gives the new value of `entry`, which must not be [`BUSY`] now.
    #[inline(always)]
    unsafe fn enter<R>(&self, work: impl FnOnce(&mut Thread) -> (R, u32)) -> R {
        self.entry.set(BUSY);
        compiler_fence(SeqCst);
        // SAFETY: no other reference exists, and the fences order that for signal handlers.
        let (result, entry) = work(unsafe { &mut *self.thread.get() });
        compiler_fence(SeqCst);
        self.entry.set(entry);
        result
    }

    /// Replaces the blank state that another copy has provided with one of this copy's.
    #[cold]
    #[inline(never)]
    fn take_over(&self) {
        self.entry.set(BUSY);
        compiler_fence(SeqCst);
        // SAFETY: nobody is in it, and a blank state owns nothing.
        unsafe { self.thread.get().write(ManuallyDrop::new(Thread::new())) };
        self.maker.set(&raw const HOME);
    }
}

/// Runs `work` on this thread's state, unless that is in use further up the stack.
#[inline(always)]
pub fn with<R>(work: impl FnOnce(&mut Thread) -> R) -> Option<R> {
    let local = Local::at(&HOME).unwrap_or_else(Local::current);
    if local.entry.get() == BUSY {
        return None;
    }
    if !std::ptr::eq(local.maker.get(), &HOME) {
        local.take_over();
    }
    // SAFETY: nobody is in it.
    Some(unsafe { local.enter(|thread| (work(thread), thread.quick())) })
}

/// Runs `work` with nothing recorded on this thread.
pub fn muted<R>(work: impl FnOnce() -> R) -> R {
    let mut work = Some(work);
    let mut run = || work.take().map(|work| work());
    with(|_| run()).unwrap_or_else(run).expect("the work runs once")
}

/// The distance of this copy's own state, for an executable: there it is the same for all threads.
pub fn own_distance() -> usize {
    tls::distance(std::ptr::from_ref(Local::current()).expose_provenance())
}

/// The distance of the state that the process uses; 0 if it has none.
pub fn distance() -> usize {
    DISTANCE.load(Relaxed)
}

/// In the recorder's copy: chooses the executable's state if it offers one, and else our own.
///
/// # Safety
///
/// This comes before the first [`with`]. `executable` is [`own_distance`] in an executable with the same layout.
pub unsafe fn settle(executable: Option<usize>) {
    let distance = executable.or_else(|| tls::is_static().then(own_distance)).unwrap_or(0);
    HOME.store(distance, Relaxed);
    DISTANCE.store(distance, Relaxed);
}

/// In another copy: lets the quick forms use the recorder's state.
///
/// # Safety
///
/// `distance` is what [`distance`] gives in a recorder with the same layout.
pub unsafe fn share(distance: usize) {
    DISTANCE.store(distance, Relaxed);
}

/// Catches up with the gate. Returns whether a recording runs.
#[inline]
pub fn follow_gate(thread: &mut Thread) -> bool {
    #[cold]
    fn catch_up(thread: &mut Thread) {
        os::protect_host(|| thread.copy_current().then(|| os::at_thread_end(thread_ends)));
    }
    if thread.is_behind() {
        catch_up(thread);
    }
    thread.has_recording()
}

extern "C" fn thread_ends(_: *mut c_void) {
    // The twin holds no lock, and a thread can be cancelled in it.
    let local = Local::at(&HOME).unwrap_or_else(Local::current);
    (local.twin.take() != 0).then(|| local.entry.set(NEVER));
    with(|thread| {
        follow_gate(thread);
        os::protect_host(|| thread.leave())
    });
}
