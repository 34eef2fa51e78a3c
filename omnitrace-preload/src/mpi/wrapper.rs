//! What happens around every call: whether it is the program's own, and its region.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omnitrace_core::foreign::{self, Handle, Local, Token};
use omnitrace_journal::format::fact::Fact;

use super::actions;
use super::call::{Call, Notes, POLLS};
use super::function::Function;
use super::polling::{self, Polling};
use super::signature::{Action, Arguments, Role, Signature};

static IS_ON: AtomicBool = AtomicBool::new(false);
/// A call that matching depends on has gone unrecorded.
static HAS_MISSED: AtomicBool = AtomicBool::new(false);

/// Until then the calls are only handed on.
pub fn turn_on(on: bool) {
    IS_ON.store(on, Relaxed);
}

struct Thread {
    /// Where on the stack the outermost call stands, or 0. A call inside it is the library's own, or another tool's.
    outermost: Cell<usize>,
    region: Cell<Token>,
    /// The recorder has been told that a hook has seen the thread.
    is_known: Cell<bool>,
    polling: Polling,
}

thread_local! {
    static THREAD: Thread = const {
        let (outermost, region, is_known) = (Cell::new(0), Cell::new(Token::NONE), Cell::new(false));
        Thread { outermost, region, is_known, polling: Polling::new() }
    };
}

/// What the library's threads and locks do meanwhile is a part of that call.
pub fn is_in_call() -> bool {
    THREAD.with(|it| it.outermost.get() != 0)
}

impl Thread {
    /// Whether the outermost call still runs. Then it is further up the stack, and the word there holds its own
    /// address. One that is far away may be on another stack, which may be gone. One that `longjmp` has left ends here.
    #[inline(never)]
    fn is_inside(&self, place: usize) -> bool {
        const NEAR: usize = 256 << 10;
        let outer = self.outermost.get();
        // SAFETY: the stack goes on above the place of a call.
        let is_intact = || unsafe { (outer as *const usize).read_volatile() } == outer;
        let is_inside = outer > place && (outer - place > NEAR || is_intact());
        if !is_inside {
            self.leave(&[]);
        }
        is_inside
    }

    #[inline(always)]
    fn begin_region(&self, function: &Function) {
        let name = function.known_name().filter(|_| self.is_known.get()).or_else(|| self.introduce(function));
        self.region.set(name.map_or(Token::NONE, |name| foreign::begin(Local::nearest(), name)));
    }

    #[cold]
    fn introduce(&self, function: &Function) -> Option<Handle> {
        foreign::protect_host(|| {
            self.is_known.set(foreign::is_listening());
            self.is_known.get().then(|| function.name())?
        })?
    }

    /// Notes how a poll went. Returns whether it has a region, which it gets now if it has found something.
    #[inline(always)]
    fn end_poll(&self, function: &Function, has_region: bool, notes: &mut Notes) -> bool {
        if !notes.has_found {
            self.polling.fail(polling::now(), has_region);
            has_region.then(|| notes.fact(Fact::Polled));
            return has_region;
        }
        let ns = self.polling.succeed(has_region);
        (!has_region).then(|| self.begin_region(function));
        (ns > 0).then(|| notes.fact(Fact::Spun { ns }));
        true
    }

    /// Adds what the calls before this one had no region for.
    #[inline(always)]
    fn catch_up(&self, notes: &mut Notes) {
        if !self.region.get().is_recorded() {
            notes.has_messages.then(|| HAS_MISSED.store(true, Relaxed));
        } else if HAS_MISSED.load(Relaxed) && HAS_MISSED.swap(false, Relaxed) {
            notes.fact(Fact::Missed);
        }
        notes.argument(&POLLS, self.polling.take_unrecorded());
    }

    #[inline(always)]
    fn leave(&self, attachments: &[u64]) {
        self.outermost.set(0);
        match self.region.replace(Token::NONE) {
            Token::NONE => {}
            token => foreign::end_with(token, attachments),
        }
    }
}

/// Ends the outermost call when an error handler throws through it.
struct Unwinding<'a>(&'a Thread);

impl Drop for Unwinding<'_> {
    fn drop(&mut self) {
        self.0.leave(&[]);
    }
}

/// # Safety
///
/// The arguments are a program's for this function, which has this signature.
#[inline(always)]
pub unsafe fn wrap(function: &Function, signature: &Signature, arguments: &mut Arguments) -> c_int {
    const MPI_ERR_OTHER: c_int = 15;
    let Some(target) = function.target() else { return MPI_ERR_OTHER };
    // SAFETY: the caller vouches for them.
    let call = &mut unsafe { Call::new(target, signature, arguments, function.symbol.is_large()) };
    // SAFETY: it has no destructor, and the reference stays on the thread.
    let thread = unsafe { &*THREAD.with(std::ptr::from_ref) };
    let (action, mut mark) = (signature.action, 0);
    let place = (&raw mut mark).expose_provenance();
    let is_inside = thread.outermost.get() != 0 && thread.is_inside(place);
    // Fortran's bindings and other tools ask for themselves, and a loop of polls may ask in each round.
    let is_noise = || function.symbol.is_profiling() || thread.polling.is_close();
    if is_inside || !IS_ON.load(Relaxed) || matches!(action, Action::Query) && is_noise() {
        return actions::hand_on(call, action, is_inside);
    }
    // SAFETY: it is a local variable.
    unsafe { (&raw mut mark).write_volatile(place) };
    thread.outermost.set(place);

    let is_poll = matches!(action, Action::Test | Action::Poll) || call.has(Role::flag);
    let mut has_region = !is_poll || thread.polling.begin(polling::now());
    if has_region {
        thread.begin_region(function);
    }
    let unwinding = Unwinding(thread);
    let code = actions::observe(call, action);
    std::mem::forget(unwinding);

    if is_poll {
        has_region = thread.end_poll(function, has_region, &mut call.notes);
    } else {
        thread.polling.end();
        if !call.notes.has_facts
            && let Some(on) = actions::blocker(call, action)
        {
            call.notes.fact(Fact::Blocks { on, object: 0 });
        }
    }
    if has_region {
        thread.catch_up(&mut call.notes);
    }
    thread.leave(call.notes.attachments.words());
    code
}
