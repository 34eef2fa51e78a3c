//! The recorder as a table of C functions, which is how every copy of this crate reaches it, its own too.
//!
//! Copies may come from different releases and compilers. So the table only grows at its end, names are
//! opaque but for their id, and everything else crosses as the journal would store it.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use omnitrace_journal::format::codec;
use omnitrace_journal::format::record::Kind;
use omnitrace_journal::format::tally::Tally;

use crate::control::{self, wake};
use crate::message::{Reply, Slice, Status, Token};
use crate::os;
use crate::recorder::local::Local;
use crate::recorder::names::{self, Name};
use crate::recorder::thread::Thread;
use crate::recorder::{local, tallies};

pub const INTERRUPTED: &str = "the recorder is already running on this thread";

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
    /// The same for a hook, which also sees the recorder's own calls. Those are not counted as lost.
    pub is_listening: extern "C" fn() -> bool,
    /// Calls a function, during which the thread records nothing.
    pub muted: extern "C" fn(extern "C" fn(*const c_void), *const c_void),
    /// The name with this category and text; none unless a session runs.
    pub plain: extern "C" fn(u32, Slice<u8>) -> Option<Handle>,
    /// The name with this encoded definition; none unless a session runs.
    pub defined: extern "C" fn(Slice<u8>) -> Option<Handle>,
    /// Whether an event with this name would be recorded now.
    pub wants: extern "C" fn(Handle) -> bool,
    pub begin: extern "C" fn(Handle, Slice<u64>) -> Token,
    /// Begins a region without the run-time bundle.
    pub begin_bare: extern "C" fn(Handle, Slice<u64>) -> Token,
    pub end_token: extern "C" fn(Token, Slice<u64>),
    pub end_name: extern "C" fn(Slice<u8>, Slice<u64>) -> Status,
    /// Appends a long record that neither begins nor ends a region. For a launch, the status says whether it did.
    pub event: extern "C" fn(Kind, Handle, Slice<u64>) -> Status,
    /// Appends the end of a span, whatever is wanted now.
    pub end_span: extern "C" fn(Slice<u64>),
    /// Adds to a metric of the innermost region.
    pub store: extern "C" fn(Handle, f64),
    /// Whether the run-time bundle has this metric.
    pub measures: extern "C" fn(Handle) -> bool,
    /// An id for a span or a flow. It is below 2^61, and the process never repeats it.
    pub new_id: extern "C" fn() -> u64,
    pub count: extern "C" fn(Tally, u64),
    /// Takes an encoded request, and calls back with the encoded reply.
    pub request: extern "C" fn(Slice<u8>, extern "C" fn(*mut c_void, Slice<u8>), *mut c_void),
}

pub const OURS: Table = Table {
    size: size_of::<Table>(),
    is_active,
    is_listening,
    muted,
    plain,
    defined,
    wants,
    begin,
    begin_bare,
    end_token,
    end_name,
    event,
    end_span,
    store,
    measures,
    new_id,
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

extern "C" fn is_listening() -> bool {
    local::with(wake).unwrap_or(false)
}

extern "C" fn muted(work: extern "C" fn(*const c_void), context: *const c_void) {
    local::with(|_| work(context)).unwrap_or_else(|| work(context));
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
    begin_any(name.name(), attachments.get(), true)
}

extern "C" fn begin_bare(name: Handle, attachments: Slice<u64>) -> Token {
    begin_any(name.name(), attachments.get(), false)
}

#[inline(always)]
fn begin_any(name: &'static Name, attachments: &[u64], with_bundle: bool) -> Token {
    let quick = || Local::here().quickly(|thread| thread.begin_quickly(name));
    let general = || recording(|thread| thread.begin(name, attachments, with_bundle));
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
    let append = |thread: &mut Thread| {
        let wanted = match kind {
            Kind::FACT => true,
            // Work is reported long after its launch, which is when a pause counted.
            Kind::WORK => thread.passes_filter(name.name()),
            Kind::LAUNCH | Kind::SAMPLE => !thread.is_paused(),
            _ => thread.wants(name.name()),
        };
        wanted && thread.append(kind, name.id(), payload.get())
    };
    match recording(append) {
        Some(appended) if appended || kind != Kind::LAUNCH => Status::DONE,
        _ => Status::DORMANT,
    }
}

extern "C" fn end_span(payload: Slice<u64>) {
    local::with(|thread| thread.follow_gate() && thread.append(Kind::SPAN_END, 0, payload.get()))
        .unwrap_or_else(reentered);
}

extern "C" fn store(metric: Handle, value: f64) {
    recording(|thread| os::contained(|| thread.store(metric.id(), value)));
}

extern "C" fn measures(metric: Handle) -> bool {
    recording(|thread| thread.bundle().iter().any(|member| member.metric == metric.id())).unwrap_or(false)
}

extern "C" fn new_id() -> u64 {
    /// Threads take ids in blocks, so that they share no cache line for it.
    const BLOCK: u64 = 1 << 10;
    static BLOCKS: AtomicU64 = AtomicU64::new(1);
    thread_local!(static NEXT: Cell<u64> = const { Cell::new(0) });
    let id =
        Some(NEXT.get()).filter(|id| id % BLOCK != 0).unwrap_or_else(|| BLOCKS.fetch_add(1, Relaxed) * BLOCK);
    NEXT.set(id + 1);
    id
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
        let reply = match codec::from_bytes(request.get()) {
            _ if os::is_unknown_child() => Some(Reply::Dormant),
            Ok(request) => local::with(|thread| os::contained(|| control::handle(thread, request))).flatten(),
            Err(_) => Some(Reply::Failed("the process's recorder is from an older omnitrace".into())),
        };
        answer(
            context,
            codec::to_bytes(&reply.unwrap_or_else(|| Reply::Failed(INTERRUPTED.into())))[..].into(),
        );
    });
}
