//! Serves the table through which every copy of this crate reaches the recorder. `link` is the other half.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering::Relaxed};

use omnitrace_journal::format::codec;
use omnitrace_journal::format::record::Kind;
use omnitrace_journal::format::tally::Tally;
use omnitrace_recorder::abi::{Call, Ended, Slice, Status, Token};
use omnitrace_recorder::gate::Mode;
use omnitrace_recorder::local::{self, Local, follow_gate};
use omnitrace_recorder::names::{self, Name};
use omnitrace_recorder::os::{self, WipedPage};
use omnitrace_recorder::thread::Thread;
use omnitrace_recorder::{current, layout, tallies, virtual_time};

use crate::component::builtin;
use crate::link::table::{Additions, Anchor, Table, WholeAnchor};
use crate::link::{self, Handle, copies};
use crate::session::{self, wake};
use crate::wire::{INTERRUPTED, Reply};

static ANCHOR: WholeAnchor = WholeAnchor {
    anchor: Anchor {
        elected: AtomicPtr::new(ptr::null_mut()),
        rank: 4 * cfg!(feature = "reports") as u32
            + 2 * cfg!(feature = "gpu") as u32
            + cfg!(feature = "sampling") as u32,
        table: Table {
            size: size_of::<Table>() + size_of::<Additions>(),
            is_active,
            is_listening,
            muted,
            intern,
            define,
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
        },
    },
    additions: Additions {
        layout: layout::MARK,
        own_distance,
        recorder_distance,
        follow,
        lost,
        innermost,
        path_inside,
        ticks,
        level,
        meet: virtual_time::meet,
        begin_call,
        end_call,
        begin_marked,
    },
};

std::arch::global_asm!(
    ".pushsection .note.omnitrace, \"a\", %note",
    ".balign 4",
    ".long 10, 4, 1",
    ".asciz \"omnitrace\"",
    ".balign 4",
    ".hidden {anchor}",
    ".globl {label}.note",
    ".hidden {label}.note",
    "{label}.note: .long {anchor} - .",
    ".popsection",
    anchor = sym ANCHOR,
    label = sym copies::LABEL,
);

/// Runs `work` on this thread's state, unless the thread is already inside the recorder. Another copy may call
/// before this one has learned that it won.
#[inline(always)]
fn on_thread<R>(work: impl FnOnce(&mut Thread) -> R) -> Option<R> {
    if link::is_recorder() { local::with(work) } else { None }
}

/// The same if a session runs.
#[inline(always)]
fn recording<R>(work: impl FnOnce(&mut Thread) -> R) -> Option<R> {
    on_thread(|thread| wake(thread).then(|| work(thread))).unwrap_or_else(reentered)
}

fn reentered<R: Default>() -> R {
    tallies::count(Tally::REENTRANT_CALLS);
    R::default()
}

extern "C" fn is_active() -> bool {
    recording(|_| ()).is_some()
}

extern "C" fn is_listening() -> bool {
    let listen = |thread: &mut Thread| {
        thread.met_in_hook();
        wake(thread)
    };
    on_thread(listen).unwrap_or(false)
}

extern "C" fn muted(work: extern "C" fn(*const c_void), context: *const c_void) {
    on_thread(|_| work(context)).unwrap_or_else(|| work(context));
}

extern "C" fn intern(category: u32, text: Slice<u8>) -> Option<Handle> {
    recording(|_| names::intern(category, text.get()).map(used))?
}

extern "C" fn define(definition: Slice<u8>) -> Option<Handle> {
    recording(|_| os::protect_host(|| names::define(definition.get()))?.map(used))?
}

#[inline]
fn used(name: &'static Name) -> Handle {
    #[cfg(feature = "sampling")]
    crate::source::samples::first_use::note(Handle::new(name));
    Handle::new(name)
}

extern "C" fn wants(name: Handle) -> bool {
    on_thread(|thread| wake(thread) && thread.wants(name.name())).unwrap_or(false)
}

extern "C" fn begin(name: Handle, attachments: Slice<u64>) -> Token {
    begin_any(name.name(), attachments.get(), true)
}

extern "C" fn begin_bare(name: Handle, attachments: Slice<u64>) -> Token {
    begin_any(name.name(), attachments.get(), false)
}

extern "C" fn begin_marked(name: Handle) -> Token {
    #[inline(never)]
    extern "C" fn general(name: Handle) -> Token {
        begin_generally(|thread| thread.begin_marked(name.name()))
    }
    begin_measured(name.name()).unwrap_or_else(|| general(name))
}

#[inline(always)]
fn begin_measured(name: &'static Name) -> Option<Token> {
    Local::nearest().in_mode(
        Mode::Measuring,
        #[inline(always)]
        |thread| thread.begin_measured_quickly(name),
    )
}

#[inline(always)]
fn begin_any(name: &'static Name, attachments: &[u64], with_bundle: bool) -> Token {
    let measured = || with_bundle.then(|| begin_measured(name)).flatten();
    let quick = || Local::nearest().quickly(|thread| thread.begin_quickly(name)).or_else(measured);
    let general = || begin_generally(|thread| thread.begin(name, attachments, with_bundle));
    attachments.is_empty().then(quick).flatten().unwrap_or_else(general)
}

#[inline(always)]
fn begin_generally(begin: impl FnOnce(&mut Thread) -> Token) -> Token {
    let begin = |thread: &mut Thread| {
        if thread.is_wanted_for_work() {
            session::lend_thread();
        }
        begin(thread)
    };
    recording(begin).unwrap_or(Token::NONE)
}

/// An end never starts a session: a forked child that only leaves its parent's regions has nothing to say.
extern "C" fn end_token(token: Token, attachments: Slice<u64>) {
    #[inline(never)]
    extern "C" fn general(token: Token, attachments: Slice<u64>) {
        let attachments = attachments.get();
        let quick = || Local::nearest().quickly(|thread| thread.end_token_quickly(token));
        let general = |thread: &mut Thread| {
            follow_gate(thread);
            thread.end_token(token, attachments);
        };
        attachments.is_empty().then(quick).flatten().or_else(|| on_thread(general)).unwrap_or_else(reentered)
    }
    let measured = || {
        Local::nearest().in_mode(
            Mode::Measuring,
            #[inline(always)]
            |thread| thread.end_measured_quickly(token),
        )
    };
    attachments.get().is_empty().then(measured).flatten().unwrap_or_else(|| general(token, attachments))
}

extern "C" fn begin_call(name: Handle, call: Call) -> Token {
    let begin = |thread: &mut Thread| {
        if !call.may_allocate && thread.may_allocate(true) {
            return Token::MUST_ALLOCATE;
        }
        thread.met_in_hook();
        if !wake(thread) {
            return Token::NONE;
        }
        if thread.is_wanted_for_work() {
            session::lend_thread();
        }
        thread.begin_patched(name.name(), call)
    };
    // The program may have a function of its own in place of one that we call.
    let interrupted = || os::is_our_work() || os::Worker::is_calling() || reentered::<bool>();
    on_thread(begin).unwrap_or_else(|| (interrupted(), Token::NONE).1)
}

extern "C" fn end_call(frame_end: usize, may_allocate: bool) -> Ended {
    let end = |thread: &mut Thread| {
        if !may_allocate && thread.may_allocate(false) {
            return Ended::MustAllocate;
        }
        follow_gate(thread);
        thread.end_patched(frame_end)
    };
    on_thread(end).unwrap_or(Ended::Plain)
}

extern "C" fn end_name(text: Slice<u8>, attachments: Slice<u64>) -> Status {
    let end = |thread: &mut Thread| {
        (thread.has_only_inherited_regions() || wake(thread))
            .then(|| thread.end_name(text.get(), attachments.get()))
    };
    on_thread(end).unwrap_or_else(reentered).unwrap_or(Status::DORMANT)
}

extern "C" fn event(kind: Kind, name: Handle, payload: Slice<u64>) -> Status {
    let append = |thread: &mut Thread| {
        let wanted = match kind {
            Kind::FACT
            | Kind::SCHEDULING
            | Kind::IDLE
            | Kind::FIRST_USE
            | Kind::EXPERIMENT
            | Kind::COUNTED => true,
            // Work is reported long after its launch, which is when a pause counted.
            Kind::WORK => thread.passes_filter(name.name()),
            Kind::LAUNCH | Kind::SAMPLE | Kind::OVERFLOW => !thread.is_paused(),
            _ => thread.wants(name.name()),
        };
        // These belong to the innermost region.
        if wanted && matches!(kind, Kind::SPAN_BEGIN | Kind::FUTURE_BEGIN | Kind::LAUNCH) {
            thread.record_counted();
        }
        match (kind, payload.get()) {
            _ if !wanted || !thread.has_virtual_time() => {}
            (Kind::MARK, _) => virtual_time::mark(name.name().text()),
            (Kind::SPAN_BEGIN | Kind::FUTURE_BEGIN, &[id, ..]) => {
                virtual_time::span_begins(name.name().text(), id)
            }
            _ => {}
        }
        wanted && thread.append(kind, name.id(), payload.get())
    };
    match recording(append) {
        Some(appended) if appended || kind != Kind::LAUNCH => Status::DONE,
        _ => Status::DORMANT,
    }
}

extern "C" fn end_span(payload: Slice<u64>) {
    let end = |thread: &mut Thread| {
        if let (true, &[id, ..]) = (thread.has_virtual_time(), payload.get()) {
            virtual_time::span_ends(id);
        }
        thread.append(Kind::SPAN_END, 0, payload.get())
    };
    on_thread(|thread| follow_gate(thread) && end(thread)).unwrap_or_else(reentered);
}

extern "C" fn store(metric: Handle, value: f64) {
    recording(|thread| os::protect_host(|| thread.store(metric.id(), value)));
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
    let reply = || match codec::from_bytes(request.get()) {
        _ if os::is_unknown_child() => Some(Reply::Dormant),
        Ok(request) => on_thread(|thread| os::protect_host(|| session::handle(thread, request))).flatten(),
        Err(_) => Some(Reply::Failed("the process's recorder is from an older omnitrace".into())),
    };
    os::protect_host(|| {
        let reply = os::with_file_io(reply).unwrap_or_else(|| Reply::Failed(INTERRUPTED.into()));
        answer(context, codec::to_bytes(&reply)[..].into());
    });
}

extern "C" fn own_distance() -> usize {
    local::own_distance()
}

extern "C" fn recorder_distance() -> usize {
    if link::is_recorder() { local::distance() } else { 0 }
}

unsafe extern "C" fn follow(gate: &WipedPage, on: bool) {
    let change = || {
        let gates = &mut current::published().gates;
        // SAFETY: the caller keeps its gate mapped.
        if on { unsafe { gates.add_follower(gate) } } else { gates.remove_follower(gate) }
    };
    on_thread(|_| os::protect_host(|| (!os::is_unknown_child()).then(change)));
}

extern "C" fn lost() {
    os::protect_host(builtin::offer_our_own);
}

extern "C" fn innermost() -> Token {
    on_thread(|thread| thread.innermost()).unwrap_or(Token::NONE)
}

extern "C" fn path_inside(
    token: Token,
    take: extern "C" fn(*mut c_void, Handle),
    taker: *mut c_void,
) -> bool {
    let list = |thread: &mut Thread| {
        let (is_open, names) = thread.path_inside(token);
        names.for_each(|name| take(taker, Handle::new(name)));
        is_open
    };
    on_thread(|thread| follow_gate(thread) && list(thread)).unwrap_or(false)
}

extern "C" fn ticks() -> u64 {
    recording(|thread| thread.ticks()).unwrap_or(0)
}

extern "C" fn level() -> u8 {
    on_thread(|thread| wake(thread).then(|| thread.settings())?.map(|it| it.level as u8))
        .flatten()
        .unwrap_or(0)
}
