//! The way to the process's one recorder.
//!
//! A plain region tries the quick form on this copy's own thread state. That succeeds only in the copy that
//! is the recorder. Everything else goes through the elected [`table`].

#![allow(unsafe_code)]

pub mod by_address;
mod election;
mod table;

use std::ffi::{OsString, c_void};
use std::os::unix::ffi::OsStringExt;
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

pub use election::stay_loaded;
use omnitrace_journal::format::codec;
use omnitrace_journal::format::name::{self as stored, USER};
use omnitrace_journal::format::record::Kind;
use omnitrace_journal::format::tally::Tally;
pub use table::Handle;
use table::Table;

use crate::message::{Finished, Reply, Request, Slice, Status, Token};
pub use crate::os::{at_exit, contained, is_contained, say, shielded};
pub use crate::recorder::current::GATE;
use crate::recorder::current::{CLOSED, gate};
use crate::recorder::local;
pub use crate::recorder::local::Local;
use crate::{control, os};

#[inline(always)]
fn table() -> &'static Table {
    static ELECTED: AtomicPtr<Table> = AtomicPtr::new(ptr::null_mut());
    #[cold]
    fn elect() -> &'static Table {
        // An instrumented allocator comes back here. Our own table then counts its call and does nothing.
        let Some(anchor) = local::with(|_| os::contained(election::elect)).flatten() else {
            return &election::ours().table;
        };
        ELECTED.store(ptr::from_ref(&anchor.table).cast_mut(), Release);
        if !ptr::eq(anchor, election::ours()) {
            os::contained(crate::component::builtin::offer_our_own);
        }
        &anchor.table
    }
    // SAFETY: the pointer is null or to a table that stays loaded.
    unsafe { ELECTED.load(Acquire).as_ref() }.unwrap_or_else(elect)
}

/// Whether this copy is the process's recorder.
pub fn is_recorder() -> bool {
    ptr::eq(table(), &election::ours().table)
}

/// A place for a handle that is made on first use.
#[derive(Debug, Default)]
#[repr(transparent)]
pub struct Slot(AtomicPtr<c_void>);

impl Slot {
    /// An empty slot.
    pub const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    /// Its handle, if it has one.
    #[inline(always)]
    pub fn get(&self) -> Option<Handle> {
        NonNull::new(self.0.load(Acquire)).map(Handle)
    }

    /// Its handle, which `make` gives if the slot is empty.
    #[inline(always)]
    pub fn get_or(&self, make: impl FnOnce() -> Option<Handle>) -> Option<Handle> {
        self.get().or_else(|| {
            let handle = make()?;
            self.set(handle);
            Some(handle)
        })
    }

    /// Gives it this handle.
    #[inline(always)]
    pub fn set(&self, handle: Handle) {
        self.0.store(handle.0.as_ptr(), Release);
    }
}

/// False if nothing is recorded for sure. This is all that a dormant program runs.
#[inline(always)]
pub fn is_awake() -> bool {
    gate() != CLOSED
}

/// Whether a session runs.
#[inline]
pub fn is_active() -> bool {
    is_awake() && (table().is_active)()
}

/// Whether a hook should record: a session runs, and the call is not the recorder's own.
#[inline]
pub fn is_listening() -> bool {
    is_awake() && (table().is_listening)()
}

/// Runs `work` with nothing recorded on this thread.
pub fn muted(work: &dyn Fn()) {
    extern "C" fn call(work: *const c_void) {
        // SAFETY: this is the argument below.
        unsafe { (*work.cast::<&dyn Fn()>())() }
    }
    (table().muted)(call, (&raw const work).cast());
}

/// The name with this text, while a session runs.
#[inline]
pub fn plain(category: u32, text: &[u8]) -> Option<Handle> {
    (table().plain)(category, text.into())
}

/// The name with this definition, while a session runs.
pub fn defined(definition: impl FnOnce() -> Option<stored::Name>) -> Option<Handle> {
    is_active().then(|| os::contained(|| (table().defined)(codec::to_bytes(&definition()?)[..].into())))??
}

/// Whether an event with this name would be recorded now.
#[inline]
pub fn wants(name: Handle) -> bool {
    (table().wants)(name)
}

/// Begins a region without attachments.
#[inline(always)]
pub fn begin(here: &Local, name: Handle) -> Token {
    here.quickly(|thread| thread.begin_quickly(name.name())).unwrap_or_else(|| begin_plain(name))
}

#[cold]
#[inline(never)]
extern "C" fn begin_plain(name: Handle) -> Token {
    begin_with(name, &[])
}

/// Begins a region.
#[inline(never)]
pub fn begin_with(name: Handle, attachments: &[u64]) -> Token {
    (table().begin)(name, attachments.into())
}

/// Begins a region that the run-time bundle leaves alone.
#[inline]
pub fn begin_bare(name: Handle, attachments: &[u64]) -> Token {
    (table().begin_bare)(name, attachments.into())
}

/// Begins a region with a name made at run time.
#[inline(always)]
pub fn begin_text(here: &Local, text: &[u8]) -> Token {
    #[cold]
    #[inline(never)]
    extern "C" fn general(text: Slice<u8>) -> Token {
        let text = text.get();
        by_address::begin_by_content(text)
            .or_else(|| plain(USER, text).map(|name| begin_plain(name)))
            .unwrap_or(Token::NONE)
    }
    by_address::begin(here, text).unwrap_or_else(|| general(text.into()))
}

/// Ends a guard's region without attachments.
#[inline(always)]
pub fn end(here: &Local, token: Token) {
    #[cold]
    #[inline(never)]
    extern "C" fn general(token: Token) {
        if token != Token::NONE {
            end_with(token, &[]);
        }
    }
    here.quickly(|thread| thread.end_quickly(|top| top.token == token)).unwrap_or_else(|| general(token))
}

/// Ends a guard's region.
#[inline(never)]
pub fn end_with(token: Token, attachments: &[u64]) {
    (table().end_token)(token, attachments.into());
}

/// Ends the innermost region of this name.
#[inline]
pub fn end_name(text: &[u8], attachments: &[u64]) -> Status {
    (table().end_name)(text.into(), attachments.into())
}

/// Appends a record that neither begins nor ends a region.
pub fn event(kind: Kind, name: Handle, payload: &[u64]) -> Status {
    (table().event)(kind, name, payload.into())
}

pub(crate) fn end_span(payload: &[u64]) {
    (table().end_span)(payload.into());
}

pub(crate) fn store(metric: Handle, value: f64) {
    (table().store)(metric, value);
}

pub(crate) fn measures(metric: Handle) -> bool {
    (table().measures)(metric)
}

/// An id for a span or a flow.
pub fn new_id() -> u64 {
    (table().new_id)()
}

/// Counts something that was not recorded as asked.
#[cold]
pub fn count(tally: Tally) {
    count_many(tally, 1);
}

pub(crate) fn count_many(tally: Tally, amount: u64) {
    (table().count)(tally, amount);
}

/// Makes a request of the recorder.
pub fn request(request: &Request) -> Reply {
    extern "C" fn answer(reply: *mut c_void, bytes: Slice<u8>) {
        // SAFETY: this is the local variable below.
        unsafe { *reply.cast::<Option<Reply>>() = codec::from_bytes(bytes.get()).ok() };
    }
    let mut reply = None::<Reply>;
    os::contained(|| (table().request)(codec::to_bytes(request)[..].into(), answer, (&raw mut reply).cast()));
    reply.unwrap_or_else(|| Reply::Failed("the process's recorder is from a newer omnitrace".into()))
}

/// Finishes a session. Another copy's report cannot be handed over, so then the journal is read again.
pub fn finish(session: u32) -> Result<Option<Finished>, String> {
    if is_recorder() {
        let finished = local::with(|_| os::shielded(|| control::finish(session))).flatten();
        return finished.unwrap_or_else(|| Err(table::INTERRUPTED.into()));
    }
    match request(&Request::Finish(session)) {
        Reply::Finished(journal) => control::reports::reread(OsString::from_vec(journal).into()).map(Some),
        Reply::Failed(failure) => Err(failure),
        _ => Ok(None),
    }
}
