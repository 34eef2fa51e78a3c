//! The recorder as a table of C functions, which is how every copy of this crate reaches it, its own too.
//!
//! Copies may come from different releases and compilers. So the table only grows at its end, names are
//! opaque but for their id, and everything else crosses as the journal would store it.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::NonNull;

use omnitrace_journal::format::cold;
use omnitrace_journal::format::record::Kind;
use omnitrace_journal::format::tally::Tally;

use crate::control::{self, wake};
use crate::message::{Reply, Status, Token};
use crate::os;
use crate::recorder::local::Local;
use crate::recorder::names::{self, Name};
use crate::recorder::thread::Thread;
use crate::recorder::{local, tallies};

pub const INTERRUPTED: &str = "the recorder is already running on this thread";

/// A slice in C's terms.
#[repr(C)]
pub struct Slice<'a, T>(*const T, usize, PhantomData<&'a [T]>);

impl<'a, T> From<&'a [T]> for Slice<'a, T> {
    #[inline(always)]
    fn from(slice: &'a [T]) -> Self {
        Self(slice.as_ptr(), slice.len(), PhantomData)
    }
}

impl<'a, T> Slice<'a, T> {
    #[inline(always)]
    pub fn get(self) -> &'a [T] {
        // SAFETY: it was made from a slice with this lifetime.
        unsafe { std::slice::from_raw_parts(self.0, self.1) }
    }
}

/// A name of the process's recorder. It lives for ever.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Handle(pub(crate) NonNull<c_void>);

// SAFETY: a name never changes.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Handle {
    /// The id that the journal knows it by.
    #[inline(always)]
    pub fn id(self) -> u32 {
        // SAFETY: in every release a name starts with its id.
        unsafe { *self.0.cast().as_ptr() }
    }

    /// Only for the copy that is the recorder: one of its table's functions, or a thread that is quick.
    #[inline(always)]
    pub(super) fn name(self) -> &'static Name {
        // SAFETY: handles come from the elected copy alone, which is this one.
        unsafe { self.0.cast().as_ref() }
    }

    #[inline(always)]
    fn new(name: &'static Name) -> Self {
        Self(NonNull::from(name).cast())
    }
}

#[repr(C)]
pub struct Table {
    /// The size of the table in the copy that made it, and so its version.
    pub size: usize,
    /// Whether a session runs. The first call starts the one that the environment asks for.
    pub is_active: extern "C" fn() -> bool,
    /// The name with this category and text; none unless a session runs.
    pub plain: extern "C" fn(u32, Slice<u8>) -> Option<Handle>,
    /// The name with this encoded definition; none unless a session runs.
    pub defined: extern "C" fn(Slice<u8>) -> Option<Handle>,
    /// Whether an event with this name would be recorded now.
    pub wants: extern "C" fn(Handle) -> bool,
    pub begin: extern "C" fn(Handle, Slice<u64>) -> Token,
    pub end_token: extern "C" fn(Token, Slice<u64>),
    pub end_name: extern "C" fn(Slice<u8>, Slice<u64>) -> Status,
    /// Appends a long record that neither begins nor ends a region.
    pub event: extern "C" fn(Kind, Handle, Slice<u64>) -> Status,
    pub count: extern "C" fn(Tally, u64),
    /// Takes an encoded request, and calls back with the encoded reply.
    pub request: extern "C" fn(Slice<u8>, extern "C" fn(*mut c_void, Slice<u8>), *mut c_void),
}

pub const OURS: Table = Table {
    size: size_of::<Table>(),
    is_active,
    plain,
    defined,
    wants,
    begin,
    end_token,
    end_name,
    event,
    count,
    request,
};

/// Runs `work` if a session runs and this thread is not already inside the recorder.
#[inline(always)]
fn recording<R>(work: impl FnOnce(&mut Thread) -> R) -> Option<R> {
    local::with(|thread| wake(thread).then(|| work(thread))).unwrap_or_else(reentered)
}

fn reentered<R: Default>() -> R {
    tallies::count(Tally::REENTRANT_CALLS);
    R::default()
}

extern "C" fn is_active() -> bool {
    recording(|_| ()).is_some()
}

extern "C" fn plain(category: u32, text: Slice<u8>) -> Option<Handle> {
    recording(|_| names::plain(category, text.get()))?.map(Handle::new)
}

extern "C" fn defined(definition: Slice<u8>) -> Option<Handle> {
    recording(|_| os::contained(|| names::defined(definition.get())))??.map(Handle::new)
}

extern "C" fn wants(name: Handle) -> bool {
    local::with(|thread| wake(thread) && thread.wants(name.name())).unwrap_or(false)
}

extern "C" fn begin(name: Handle, attachments: Slice<u64>) -> Token {
    let (name, attachments) = (name.name(), attachments.get());
    let quick = || Local::here().quickly(|thread| thread.begin_quickly(name));
    let general = || recording(|thread| thread.begin(name, attachments));
    attachments.is_empty().then(quick).flatten().or_else(general).unwrap_or(Token::NONE)
}

/// An end never starts a session: a forked child that only leaves its parent's regions has nothing to say.
extern "C" fn end_token(token: Token, attachments: Slice<u64>) {
    let attachments = attachments.get();
    let quick = || Local::here().quickly(|thread| thread.end_quickly(|top| top.token == token));
    let general = |thread: &mut Thread| {
        thread.follow_gate();
        thread.end_token(token, attachments);
    };
    attachments.is_empty().then(quick).flatten().or_else(|| local::with(general)).unwrap_or_else(reentered)
}

extern "C" fn end_name(text: Slice<u8>, attachments: Slice<u64>) -> Status {
    let end = |thread: &mut Thread| {
        (thread.has_only_inherited_regions() || wake(thread))
            .then(|| thread.end_name(text.get(), attachments.get()))
    };
    local::with(end).unwrap_or_else(reentered).unwrap_or(Status::DORMANT)
}

extern "C" fn event(kind: Kind, name: Handle, payload: Slice<u64>) -> Status {
    let append =
        |thread: &mut Thread| thread.wants(name.name()) && thread.append(kind, name.id(), payload.get());
    recording(append).map_or(Status::DORMANT, |_| Status::DONE)
}

extern "C" fn count(tally: Tally, amount: u64) {
    tallies::add(tally, amount);
}

extern "C" fn request(
    request: Slice<u8>,
    answer: extern "C" fn(*mut c_void, Slice<u8>),
    context: *mut c_void,
) {
    os::shielded(|| {
        let reply = match cold::from_bytes(request.get()) {
            Ok(request) => local::with(|thread| os::contained(|| control::handle(thread, request))).flatten(),
            Err(_) => Some(Reply::Failed("the process's recorder is from an older omnitrace".into())),
        };
        answer(
            context,
            cold::to_bytes(&reply.unwrap_or_else(|| Reply::Failed(INTERRUPTED.into())))[..].into(),
        );
    });
}
