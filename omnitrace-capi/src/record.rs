//! What the exported calls do, whichever spelling they have.

use std::ffi::{c_char, c_int};

use omnitrace_core::foreign::{self, Handle, Local, Order, Status, Token, by_address};
use omnitrace_journal::format::attachment::Attachments;
use omnitrace_journal::format::name::USER;
use omnitrace_journal::format::record::Kind;

use crate::boundary::{Annotations, bytes, counted_bytes, entry, unpadded};

/// The thread's state, if the quick forms can have it cheaply. On x86-64 a call into the dynamic loader costs more
/// than recording does, and on Arm it is short.
#[inline(always)]
pub fn reachable_state() -> Option<&'static Local> {
    Local::at_known_distance()
        .or_else(|| (cfg!(target_arch = "aarch64") && foreign::is_awake()).then(Local::current))
}

/// A plain push in the category `user`: the call that programs make millions of times.
#[inline(always)]
pub unsafe fn push_plain(name: *const c_char) -> c_int {
    #[cold]
    #[inline(never)]
    unsafe extern "C" fn general(name: *const c_char) -> c_int {
        // SAFETY: the caller passes NULL or a C string.
        unless_dormant(|| push_text(unsafe { bytes(name) }))
    }
    // SAFETY: as above.
    unsafe {
        quickly(
            #[inline(always)]
            |local| by_address::begin_c(local, name.cast()),
        )
        .unwrap_or_else(|| general(name))
    }
}

#[inline(always)]
pub unsafe fn pop_plain(name: *const c_char) -> c_int {
    #[cold]
    #[inline(never)]
    unsafe extern "C" fn general(name: *const c_char) -> c_int {
        // SAFETY: the caller passes NULL or a C string.
        unless_dormant(|| pop_text(unsafe { bytes(name) }))
    }
    // SAFETY: as above.
    unsafe {
        quickly(
            #[inline(always)]
            |local| by_address::end_c(local, name.cast()),
        )
        .unwrap_or_else(|| general(name))
    }
}

/// A plain push or pop with a Fortran string.
#[inline(always)]
pub unsafe fn padded<T>(
    name: *const c_char,
    length: usize,
    quick: impl FnOnce(&Local, &[u8]) -> Option<T>,
    general: fn(&[u8]) -> Status,
) -> c_int {
    #[cold]
    #[inline(never)]
    fn slowly(name: &[u8], general: fn(&[u8]) -> Status) -> c_int {
        entry(|| general(name))
    }
    // SAFETY: the caller passes NULL or this many bytes.
    let name = unpadded(unsafe { counted_bytes(name, length) });
    quickly(
        #[inline(always)]
        |local| quick(local, name),
    )
    .unwrap_or_else(|| slowly(name, general))
}

/// The result of a call, unless it needs the general form.
#[inline(always)]
fn quickly<T>(call: impl FnOnce(&Local) -> Option<T>) -> Option<c_int> {
    call(reachable_state()?).map(|_| Status::DONE.0)
}

#[inline(always)]
fn unless_dormant(call: impl FnOnce() -> Status) -> c_int {
    if foreign::is_awake() { entry(call) } else { Status::DORMANT.0 }
}

/// Runs `call` unless the program is dormant or the name is empty.
#[inline(always)]
fn named(name: &[u8], call: impl FnOnce() -> Status) -> Status {
    match name {
        _ if !foreign::is_awake() => Status::DORMANT,
        [] if foreign::is_active() => Status::BAD_VALUE,
        [] => Status::DORMANT,
        _ => call(),
    }
}

fn begun(token: Token) -> Status {
    if token == Token::NONE { Status::DORMANT } else { Status::DONE }
}

#[inline(always)]
pub fn push_text(name: &[u8]) -> Status {
    named(name, || begun(foreign::begin_text(Local::nearest(), name)))
}

#[inline(always)]
pub fn pop_text(name: &[u8]) -> Status {
    named(name, || foreign::end_text(name))
}

/// Runs `call` on the encoded annotations. A bad one is left out, and shows in the result.
fn annotated(annotations: Annotations, call: impl FnOnce(&[u64]) -> Status) -> Status {
    let mut attachments = Attachments::default();
    let encoded = annotations.encode(&mut attachments);
    Some(call(attachments.words())).filter(|&status| status != Status::DONE).unwrap_or(encoded)
}

fn with_handle(category: &str, name: &[u8], call: impl FnOnce(Handle) -> Status) -> Status {
    let category = || {
        if category == "user" { Some(USER) } else { Some(foreign::intern(USER, category.as_bytes())?.id()) }
    };
    named(name, || {
        category().and_then(|category| foreign::intern(category, name)).map_or(Status::DORMANT, call)
    })
}

pub fn push(category: &str, name: &[u8], annotations: Annotations) -> Status {
    with_handle(category, name, |name| {
        annotated(annotations, |words| begun(foreign::begin_with(name, words)))
    })
}

pub fn pop(name: &[u8], annotations: Annotations) -> Status {
    named(name, || annotated(annotations, |words| foreign::end_name(name, words)))
}

pub fn mark(name: &[u8], annotations: Annotations) -> Status {
    named(name, || annotated(annotations, |words| foreign::mark_text(USER, name, words)))
}

pub fn counter(name: &[u8], value: f64) -> Status {
    with_handle("user", name, |name| foreign::event(Kind::COUNTER, name, &[value.to_bits()]))
}

pub fn order(order: Order) -> c_int {
    entry(|| foreign::order(order))
}
