//! The calls that record.
//!
//! Each tries its quick form on the thread's state, if it has one, and then goes through the elected table.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::atomic::{Ordering::SeqCst, compiler_fence};

use omnitrace_journal::format::codec;
use omnitrace_journal::format::name::{self as stored, USER};
use omnitrace_journal::format::record::Kind;
use omnitrace_journal::format::tally::Tally;
use omnitrace_recorder::abi::{Call, Ended, Slice, Status, Token};
use omnitrace_recorder::gate::{CLOSED, Mode, gate};
use omnitrace_recorder::local::Local;
use omnitrace_recorder::thread::Thread;
use omnitrace_recorder::virtual_time::Meeting;
use omnitrace_recorder::{by_address, names, os};

use super::election::{recorder_additions, table};
use super::handle::Handle;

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
#[cfg_attr(not(feature = "gpu"), allow(dead_code))]
pub fn muted(work: &dyn Fn()) {
    extern "C" fn call(work: *const c_void) {
        // SAFETY: this is the argument below.
        unsafe { (*work.cast::<&dyn Fn()>())() }
    }
    (table().muted)(call, (&raw const work).cast());
}

/// The name with this text, while a session runs.
#[inline]
pub fn intern(category: u32, text: &[u8]) -> Option<Handle> {
    (table().intern)(category, text.into())
}

/// The name with this definition, while a session runs.
pub fn define(definition: impl FnOnce() -> Option<stored::Name>) -> Option<Handle> {
    is_active()
        .then(|| os::protect_host(|| (table().define)(codec::to_bytes(&definition()?)[..].into())))??
}

/// Whether an event with this name would be recorded now.
#[inline]
pub fn wants(name: Handle) -> bool {
    Local::nearest().in_any_mode(|_| Some(())).is_some() || (table().wants)(name)
}

/// Begins a region without attachments.
#[inline(always)]
pub fn begin(local: &Local, name: Handle) -> Token {
    local.quickly(|thread| thread.begin_quickly(name.name())).unwrap_or_else(|| begin_plain(name))
}

#[cold]
#[inline(never)]
extern "C" fn begin_plain(name: Handle) -> Token {
    begin_with(name, &[])
}

/// The same for one that the program has marked. An overhead budget may only count it.
#[inline(always)]
pub fn begin_marked(local: &Local, name: Handle) -> Token {
    // The rarer ways are kept apart, so that the others save no register.
    #[inline(never)]
    extern "C" fn on_budget(name: Handle, local: &Local) -> Token {
        let recorded = local.in_mode(Mode::Counting, |thread| thread.begin_on_path_quickly(name.name()));
        recorded.unwrap_or_else(|| {
            let token = general(name);
            local.in_mode(Mode::Counting, |thread| thread.note_begin_quickly(token));
            token
        })
    }
    #[cold]
    #[inline(never)]
    extern "C" fn general(name: Handle) -> Token {
        recorder_additions().map_or_else(|| begin_plain(name), |it| (it.begin_marked)(name))
    }
    let gate = gate();
    if let Some(token) = local.at_gate(gate, Mode::Plain, |thread| thread.begin_quickly(name.name())) {
        return token;
    }
    after_plain_form();
    match local.at_gate(
        gate,
        Mode::Counting,
        #[inline(always)]
        |thread| Some(thread.count_quickly(name.name())),
    ) {
        Some(counted) => counted.unwrap_or_else(|| on_budget(name, local)),
        None => general(name),
    }
}

/// Takes what follows out of the straight path, and makes it load again what the plain form would else keep in a register.
#[cold]
#[inline]
fn after_plain_form() {
    compiler_fence(SeqCst);
}

/// Begins a region.
#[inline(never)]
pub fn begin_with(name: Handle, attachments: &[u64]) -> Token {
    (table().begin)(name, attachments.into())
}

/// Begins a region, and gives the ticks at which it has, or 0.
#[inline]
pub fn begin_at(name: Handle, attachments: &[u64]) -> (Token, u64) {
    let quick = || Local::nearest().quickly(|thread| thread.begin_quickly_at(name.name()));
    attachments.is_empty().then(quick).flatten().unwrap_or_else(|| (begin_with(name, attachments), ticks()))
}

/// The recording's clock, or 0.
pub fn ticks() -> u64 {
    recorder_additions().map_or(0, |it| (it.ticks)())
}

/// Begins a future and its first poll, if the quick form applies.
#[inline(always)]
pub(crate) fn begin_future_quickly(name: Handle, payload: &[u64]) -> Option<Token> {
    Local::nearest().quickly(
        #[inline(always)]
        |thread| thread.begin_future_quickly(name.name(), payload),
    )
}

/// Ends a future and its only poll, if the quick form applies.
#[inline(always)]
pub(crate) fn end_future_quickly(token: Token, id: u64) -> Option<()> {
    Local::nearest().quickly(
        #[inline(always)]
        |thread| thread.end_future_quickly(token, id),
    )
}

/// The token of the thread's innermost region. `None` if the recorder is too old to say.
#[inline]
pub(crate) fn innermost() -> Option<Token> {
    let quickly = Local::nearest().in_any_mode(|thread| Some(thread.innermost()));
    quickly.or_else(|| recorder_additions().map(|it| (it.innermost)()))
}

/// Returns whether a region is open on the thread. Gives the names of those inside it if so, and else of all.
pub(crate) fn path_inside(token: Token, mut take: &mut dyn FnMut(Handle)) -> bool {
    extern "C" fn call(take: *mut c_void, name: Handle) {
        // SAFETY: this is the argument below.
        unsafe { (*take.cast::<&mut dyn FnMut(Handle)>())(name) }
    }
    recorder_additions().is_some_and(|it| (it.path_inside)(token, call, (&raw mut take).cast()))
}

/// Whether regions of this level are recorded. An older recorder takes them all.
#[inline(never)]
pub(crate) fn wants_level(level: u8) -> bool {
    recorder_additions().is_none_or(|it| level <= (it.level)())
}

/// Tells causal profiling that the thread deals with others through these objects.
pub fn meet(meeting: Meeting, [first, second]: [usize; 2]) {
    recorder_additions().inspect(|it| (it.meet)(meeting, first, second));
}

/// Begins the call of a patched function.
pub fn begin_call(name: Handle, call: Call) -> Token {
    recorder_additions().map_or(Token::NONE, |it| (it.begin_call)(name, call))
}

/// Ends the calls of patched functions whose frame ends here.
pub fn end_call(frame_end: usize, may_allocate: bool) -> Ended {
    recorder_additions().map_or(Ended::Plain, |it| (it.end_call)(frame_end, may_allocate))
}

/// Begins a region that the run-time bundle leaves alone.
#[inline]
pub fn begin_bare(name: Handle, attachments: &[u64]) -> Token {
    (table().begin_bare)(name, attachments.into())
}

/// Begins a region with a name made at run time.
#[inline(always)]
pub fn begin_text(local: &Local, text: &[u8]) -> Token {
    #[cold]
    #[inline(never)]
    extern "C" fn general(text: Slice<u8>) -> Token {
        let (text, local) = (text.get(), Local::nearest());
        // Only the recorder's copy has the table of names.
        let remember = |&name: &Handle| _ = by_address::name(Local::nearest(), text, || Some(name.name()));
        let known = by_address::name(local, text, || names::find(USER, text)).map(Handle::new);
        known
            .or_else(|| intern(USER, text).inspect(remember))
            .map_or(Token::NONE, |name| begin_marked(local, name))
    }
    by_address::begin(local, text).unwrap_or_else(|| general(text.into()))
}

/// Ends a guard's region without attachments.
#[inline(always)]
pub fn end(local: &Local, token: Token) {
    #[inline(never)]
    extern "C" fn on_budget(token: Token, local: &Local) {
        let end = |thread: &mut Thread| {
            thread.note_end_quickly(token);
            thread.end_token_quickly(token)
        };
        local.in_mode(Mode::Counting, end).unwrap_or_else(|| general(token))
    }
    #[cold]
    #[inline(never)]
    extern "C" fn general(token: Token) {
        if token != Token::NONE {
            (table().end_token)(token, Slice::new(&[]));
        }
    }
    let gate = gate();
    if local.at_gate(gate, Mode::Plain, |thread| thread.end_token_quickly(token)).is_none() {
        after_plain_form();
        match local.at_gate(gate, Mode::Counting, |thread| Some(thread.end_counted_quickly(token))) {
            Some(ended) => ended.unwrap_or_else(|| on_budget(token, local)),
            None => general(token),
        }
    }
}

/// Ends the innermost region of this name, without attachments.
#[inline]
pub fn end_text(text: &[u8]) -> Status {
    let local = Local::nearest();
    by_address::innermost(local, text)
        .map(|token| end(local, token))
        .map_or_else(|| end_name(text, &[]), |()| Status::DONE)
}

/// Ends a guard's region.
#[inline(never)]
pub fn end_with(token: Token, attachments: &[u64]) {
    let quick = |thread: &mut Thread| match attachments {
        [] => thread.end_token_quickly(token),
        _ => thread.end_quickly_with(token, attachments),
    };
    Local::nearest().quickly(quick).unwrap_or_else(|| (table().end_token)(token, attachments.into()));
}

/// Ends the innermost region of this name.
#[inline]
pub fn end_name(text: &[u8], attachments: &[u64]) -> Status {
    (table().end_name)(text.into(), attachments.into())
}

/// Appends a record that neither begins nor ends a region.
pub fn event(kind: Kind, name: Handle, payload: &[u64]) -> Status {
    let quickly = Local::nearest().quickly(|thread| thread.event_quickly(kind, name.id(), payload));
    quickly.map_or_else(|| (table().event)(kind, name, payload.into()), |()| Status::DONE)
}

pub(crate) fn end_span(payload: &[u64]) {
    let quickly = Local::nearest().quickly(|thread| thread.event_quickly(Kind::SPAN_END, 0, payload));
    quickly.unwrap_or_else(|| (table().end_span)(payload.into()));
}

pub(crate) fn store(metric: Handle, value: f64) {
    (table().store)(metric, value);
}

pub(crate) fn measures(metric: Handle) -> bool {
    (table().measures)(metric)
}

/// An id for a span or a flow.
#[inline]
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
