//! Keeps the sampler's signal, and our wrappers, from overflowing a stack of the program's.
//!
//! The handler has a stack of its own, but the kernel puts some kilobytes on the thread's stack first. That may be
//! small or nearly full, so while stacks are sampled each thread gets an alternate one. The program sees only its own.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::mem::{ManuallyDrop, transmute, zeroed};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use libc::{pthread_attr_t, stack_t};
use omnitrace_core::foreign::OwnStack;

use crate::next::Next;

/// It also takes the program's handlers that ask for an alternate stack on a thread that has none.
const SIZE: usize = 256 << 10;
/// An alternate stack below this size may not hold the kernel's frame, and ours stands in for it.
const TOO_SMALL: usize = 6 << 10;
/// The sampler's signal in the first word of a set. The C library's functions would leave it out.
const SAMPLER: u64 = 1 << (33 - 1);
const DISABLED: stack_t = stack_t { ss_sp: ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };

static SAMPLING: AtomicBool = AtomicBool::new(false);
static SIGALTSTACK: Next = Next::new(c"sigaltstack");
static SIGACTION: Next = Next::new(c"sigaction");

thread_local! {
    static OURS: Cell<stack_t> = const { Cell::new(DISABLED) };
    static OWNER: Cell<ManuallyDrop<Option<OwnStack>>> = const { Cell::new(ManuallyDrop::new(None)) };
    /// What the program has set, while ours stands in for it.
    static THEIRS: Cell<stack_t> = const { Cell::new(DISABLED) };
}

/// On the main thread, as the program is loaded.
pub fn start(sampling: bool) {
    // A signal handler may be the first to call them.
    _ = (SIGALTSTACK.address(), SIGACTION.address());
    SAMPLING.store(sampling, Relaxed);
    provide();
}

pub fn is_sampling() -> bool {
    SAMPLING.load(Relaxed)
}

/// Gives the calling thread its alternate stack, until it ends.
pub fn provide() {
    static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
    let Some(stack) = is_sampling().then(|| OwnStack::new(SIZE)).flatten() else { return };
    // SAFETY: the hook is a plain function, and only a key that was created is used.
    unsafe {
        let mut key = 0;
        let key = *KEY.get_or_init(|| (libc::pthread_key_create(&mut key, Some(remove)) == 0).then_some(key));
        if key.is_some_and(|key| libc::pthread_setspecific(key, ptr::dangling()) == 0) {
            OURS.set(stack.for_signals());
            OWNER.set(ManuallyDrop::new(Some(stack)));
            stand_in();
        }
    }
}

extern "C" fn remove(_: *mut c_void) {
    let ours = OURS.replace(DISABLED);
    if exchange(None).is_some_and(|present| present.ss_sp != ours.ss_sp) || exchange(Some(DISABLED)).is_some()
    {
        drop(ManuallyDrop::into_inner(OWNER.take()));
    }
}

/// The system call itself, of which no sanitizer takes note.
fn exchange(new: Option<stack_t>) -> Option<stack_t> {
    let (new, mut old) = (new.as_ref().map_or(ptr::null(), ptr::from_ref), DISABLED);
    // SAFETY: the pointers are null or to local values, and a stack that is set stays mapped while it is.
    (unsafe { libc::syscall(libc::SYS_sigaltstack, new, &mut old) } == 0).then_some(old)
}

fn stand_in() {
    if let Some(theirs) = exchange(None).filter(|it| it.ss_size < TOO_SMALL) {
        THEIRS.set(theirs);
        exchange(Some(OURS.get()));
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigaltstack(new: *const stack_t, old: *mut stack_t) -> c_int {
    type Function = unsafe extern "C" fn(*const stack_t, *mut stack_t) -> c_int;
    // SAFETY: this is its type, and the arguments are the program's. The call has shown that `old` can be written.
    unsafe {
        let result = transmute::<usize, Function>(SIGALTSTACK.address())(new, old);
        if result == 0 && is_sampling() && OURS.get().ss_size != 0 {
            if let Some(old) = old.as_mut().filter(|old| old.ss_sp == OURS.get().ss_sp) {
                *old = THEIRS.get();
            }
            (!new.is_null()).then(stand_in);
        }
        result
    }
}

/// A handler on the program's alternate stack may need all of it, so no sample is taken on top of it. One that lets its
/// own signal through may be left by a jump that restores no mask, and ours would then stay blocked.
#[unsafe(no_mangle)]
unsafe extern "C" fn sigaction(
    signal: c_int,
    new: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    type Function = unsafe extern "C" fn(c_int, *const libc::sigaction, *mut libc::sigaction) -> c_int;
    let is_guarded =
        |it: &libc::sigaction| it.sa_flags & (libc::SA_ONSTACK | libc::SA_NODEFER) == libc::SA_ONSTACK;
    // SAFETY: this is its type, and the arguments are the program's. A set starts with the first 64 signals.
    unsafe {
        let next = transmute::<usize, Function>(SIGACTION.address());
        if !is_sampling() {
            return next(signal, new, old);
        }
        let mut guarded = new.as_ref().copied().filter(is_guarded);
        guarded.iter_mut().for_each(|action| *(&raw mut action.sa_mask).cast::<u64>() |= SAMPLER);
        let result = next(signal, guarded.as_ref().map_or(new, ptr::from_ref), old);
        if let Some(old) = old.as_mut().filter(|old| result == 0 && is_guarded(old)) {
            *(&raw mut old.sa_mask).cast::<u64>() &= !SAMPLER;
        }
        result
    }
}

/// The attributes with a larger stack, if they ask for a small one. The C library takes our thread-locals out of it, and
/// our wrappers run on it. The copy shares what the original points to, so it is not destroyed.
pub unsafe fn with_margin(attributes: *const pthread_attr_t) -> Option<pthread_attr_t> {
    const SMALL: usize = 256 << 10;
    const MARGIN: usize = 32 << 10;
    // SAFETY: the caller passes NULL or attributes, and the other pointers are to local values.
    unsafe {
        let (mut copy, mut start, mut size) = (attributes.as_ref().map(|it| ptr::read(it))?, zeroed(), 0);
        libc::pthread_attr_getstack(&copy, &mut start, &mut size);
        let has_no_memory_yet = start.addr().wrapping_add(size) == 0;
        let grow = has_no_memory_yet && (1..SMALL).contains(&size);
        (grow && libc::pthread_attr_setstacksize(&mut copy, size + MARGIN) == 0).then_some(copy)
    }
}
