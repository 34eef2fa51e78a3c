//! The table for a call that interrupts the election on its own thread. It records nothing.

use std::ffi::c_void;

use omnitrace_journal::format::record::Kind;
use omnitrace_journal::format::tally::Tally;
use omnitrace_recorder::abi::{Slice, Status, Token};

use super::handle::Handle;
use super::table::Table;

/// A C function that only gives a value.
macro_rules! gives {
    (($($argument:ty),*) $(-> $type:ty = $value:expr)?) => {{
        extern "C" fn gives($(_: $argument),*) $(-> $type)? { $($value)? }
        gives
    }};
}

pub static IDLE: Table = Table {
    size: size_of::<Table>(),
    is_active: gives!(() -> bool = false),
    is_listening: gives!(() -> bool = false),
    muted: call,
    intern: gives!((u32, Slice<u8>) -> Option<Handle> = None),
    define: gives!((Slice<u8>) -> Option<Handle> = None),
    wants: gives!((Handle) -> bool = false),
    begin: gives!((Handle, Slice<u64>) -> Token = Token::NONE),
    begin_bare: gives!((Handle, Slice<u64>) -> Token = Token::NONE),
    end_token: gives!((Token, Slice<u64>)),
    end_name: gives!((Slice<u8>, Slice<u64>) -> Status = Status::DORMANT),
    event: gives!((Kind, Handle, Slice<u64>) -> Status = Status::DORMANT),
    end_span: gives!((Slice<u64>)),
    store: gives!((Handle, f64)),
    measures: gives!((Handle) -> bool = false),
    new_id: gives!(() -> u64 = 0),
    count: gives!((Tally, u64)),
    request: gives!((Slice<u8>, extern "C" fn(*mut c_void, Slice<u8>), *mut c_void)),
};

extern "C" fn call(work: extern "C" fn(*const c_void), context: *const c_void) {
    work(context);
}
