//! The callback table behind the `omnitrace_user_` calls.

use std::cell::Cell;
use std::ffi::{c_char, c_int};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Mutex, PoisonError};
use std::{array, mem, ptr};

use omnitrace_core::foreign::{Order, Status};

use crate::boundary::{Annotations, ConfigureMode, bytes, entry};
use crate::categories::omnitrace_annotation;
use crate::record;
use crate::types::OMNITRACE_USER_ERROR::*;
use crate::types::omnitrace_user_callbacks as Table;

thread_local! {
    /// What one of our table's functions last returned on this thread.
    static OUR_CODE: Cell<c_int> = const { Cell::new(0) };
}

/// Makes a table entry that remembers its result.
macro_rules! ours {
    (fn($($argument:ident: $type:ty),*) => $body:expr) => {{
        unsafe extern "C" fn call($($argument: $type),*) -> c_int {
            // SAFETY: C passes a table's entry what it passes the call of the same name.
            #[allow(unused_unsafe)]
            let code = unsafe { $body };
            OUR_CODE.set(code);
            code
        }
        Some(call)
    }};
    (annotated: $record:expr) => {
        ours!(fn(name: *const c_char, first: *mut omnitrace_annotation, count: usize) => {
            entry(|| $record(bytes(name), Annotations::new(first, count)))
        })
    };
}

static OURS: Table = Table {
    start_trace: ours!(fn() => record::order(Order::Pause(false))),
    stop_trace: ours!(fn() => record::order(Order::Pause(true))),
    start_thread_trace: ours!(fn() => record::order(Order::PauseThread(false))),
    stop_thread_trace: ours!(fn() => record::order(Order::PauseThread(true))),
    push_region: ours!(fn(name: *const c_char) => record::push_plain(name)),
    pop_region: ours!(fn(name: *const c_char) => record::pop_plain(name)),
    progress: ours!(fn(name: *const c_char) => entry(|| record::mark(bytes(name), Annotations::NONE))),
    push_annotated_region: ours!(annotated: |name, annotations| record::push("user", name, annotations)),
    pop_annotated_region: ours!(annotated: record::pop),
    annotated_progress: ours!(annotated: record::mark),
};

/// Null until the program configures a table. A table is never changed or freed, so reading takes no lock.
static CONFIGURED: AtomicPtr<Table> = AtomicPtr::new(ptr::null_mut());

#[inline(always)]
pub fn is_configured() -> bool {
    !CONFIGURED.load(Acquire).is_null()
}

pub fn current() -> &'static Table {
    // SAFETY: the pointer is null or to a leaked table.
    unsafe { CONFIGURED.load(Acquire).as_ref() }.unwrap_or(&OURS)
}

/// Calls an entry. A code that it only handed on from one of ours keeps its meaning.
pub fn through<F>(callback: Option<F>, call: impl FnOnce(F) -> c_int) -> c_int {
    OUR_CODE.set(0);
    match callback.map(call) {
        None => Status::DORMANT.0,
        Some(code) if code == 0 || code == OUR_CODE.get() => code,
        Some(_) => OMNITRACE_USER_ERROR_INTERNAL as c_int,
    }
}

/// Returns the table that was in use, and the result code.
pub fn configure(mode: ConfigureMode, given: Table) -> (Table, c_int) {
    type Addresses = [usize; 10];
    /// Every table so far, so that switching back and forth leaks nothing.
    static TABLES: Mutex<Vec<&'static Addresses>> = Mutex::new(Vec::new());
    let mut tables = TABLES.lock().unwrap_or_else(PoisonError::into_inner);
    let previous = *current();
    // SAFETY: a table is ten addresses, each null or a function's.
    let [old, given] = unsafe { mem::transmute::<[Table; 2], [Addresses; 2]>([previous, given]) };
    let new: Addresses = match mode {
        0 => array::from_fn(|at| if given[at] == 0 { old[at] } else { given[at] }),
        1 => given,
        2 => array::from_fn(|at| if given[at] == old[at] { old[at] } else { 0 }),
        _ => return (previous, OMNITRACE_USER_ERROR_INVALID_CATEGORY as c_int),
    };
    let known = tables.iter().copied().find(|&table| *table == new);
    let table = known.unwrap_or_else(|| {
        tables.push(Box::leak(Box::new(new)));
        tables[tables.len() - 1]
    });
    CONFIGURED.store(ptr::from_ref(table).cast_mut().cast(), Release);
    (previous, OMNITRACE_USER_SUCCESS as c_int)
}
