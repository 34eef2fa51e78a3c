//! The recorder as a table of C functions, which is how every copy of this crate reaches it, its own too.
//!
//! Copies may come from different releases and compilers. So the table only grows at its end, names are
//! opaque but for their id, and everything else crosses as the journal would store it.

use std::ffi::c_void;
use std::sync::atomic::AtomicPtr;

use omnitrace_journal::format::record::Kind;
use omnitrace_journal::format::tally::Tally;
use omnitrace_recorder::abi::{Call, Ended, Slice, Status, Token};
use omnitrace_recorder::os::WipedPage;
use omnitrace_recorder::virtual_time::Meeting;

use super::handle::Handle;

/// What a copy's note leads to. This layout never changes.
#[repr(C)]
pub struct Anchor {
    /// In the first anchor in load order, the result of the election.
    pub elected: AtomicPtr<Anchor>,
    /// How much the copy can do. The highest wins, and the first of equals.
    pub rank: u32,
    pub table: Table,
}

/// An anchor with all that this release puts after its table.
#[repr(C)]
pub struct WholeAnchor {
    pub anchor: Anchor,
    pub additions: Additions,
}

/// The functions that every release has.
#[repr(C)]
pub struct Table {
    /// The size of the table and its additions in the copy that made them, and so their version.
    pub size: usize,
    /// Whether a session runs. The first call starts the one that the environment asks for.
    pub is_active: extern "C" fn() -> bool,
    /// The same for a hook, which also sees the recorder's own calls. Those are not counted as lost.
    pub is_listening: extern "C" fn() -> bool,
    /// Calls a function, during which the thread records nothing.
    pub muted: extern "C" fn(extern "C" fn(*const c_void), *const c_void),
    /// The name with this category and text; none unless a session runs.
    pub intern: extern "C" fn(u32, Slice<u8>) -> Option<Handle>,
    /// The name with this encoded definition; none unless a session runs.
    pub define: extern "C" fn(Slice<u8>) -> Option<Handle>,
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

/// What follows the table if its size says so. The next release that adds anything adds another such structure.
#[repr(C)]
pub struct Additions {
    /// Copies in which this is equal can run their quick forms on one thread state.
    pub layout: u64,
    /// From a thread's pointer to this copy's own thread state. Only an executable is asked.
    pub own_distance: extern "C" fn() -> usize,
    /// The same for the state that the recorder uses; 0 if that differs from thread to thread.
    pub recorder_distance: extern "C" fn() -> usize,
    /// Makes another copy's gate follow the recorder's, or stops that. It stays mapped until then.
    pub follow: unsafe extern "C" fn(&WipedPage, bool),
    /// Called in a copy that has found another to be the recorder.
    pub lost: extern "C" fn(),
    /// The token of the thread's innermost region.
    pub innermost: extern "C" fn() -> Token,
    /// Returns whether a region is open on the thread. Calls back with the names of those inside it if so, and else of all.
    pub path_inside: extern "C" fn(Token, extern "C" fn(*mut c_void, Handle), *mut c_void) -> bool,
    /// The recording's clock, or 0.
    pub ticks: extern "C" fn() -> u64,
    /// The finest level that is recorded: 0 for `info`, 1 for `debug`, 2 for `trace`.
    pub level: extern "C" fn() -> u8,
    /// Under causal profiling: the thread deals with others through these two objects.
    pub meet: extern "C" fn(Meeting, usize, usize),
    /// Begins the call of a patched function.
    pub begin_call: extern "C" fn(Handle, Call) -> Token,
    /// Ends the calls whose frame ends here. It is told whether it may allocate.
    pub end_call: extern "C" fn(usize, bool) -> Ended,
    /// Begins a region that the program has marked, and that an overhead budget may only count.
    pub begin_marked: extern "C" fn(Handle) -> Token,
}
