//! Whose waits are recorded.
//!
//! Recording may allocate, so an allocator's own waits are left out, and so are ours. So are those of the runtimes whose
//! calls are recorded as waits already.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use omnitrace_core::foreign::{self, for_each_object};

use crate::next::{extent, file_name};
use crate::region::WAITS;
use crate::{functions, mpi};

const LEFT_OUT: [&str; 7] =
    ["libomnitrace", "libomp", "libiomp", "libcuda.", "libcupti", "libamdhip64", "libhsa-runtime"];

/// The start and the end of each library that is left out. An end of 0 ends the list.
static RANGES: [[AtomicUsize; 2]; 32] = [const { [const { AtomicUsize::new(0) }; 2] }; _];
static IS_ASKED: AtomicBool = AtomicBool::new(false);

thread_local! {
    static TID: Cell<u32> = const { Cell::new(0) };
}

pub fn set_asked(is_asked: bool) {
    IS_ASKED.store(is_asked, Relaxed);
}

/// The calling thread is the program's, and a recording has seen it start or create a thread.
pub fn admit_thread() -> u32 {
    // SAFETY: the call takes no arguments.
    TID.set(unsafe { libc::syscall(libc::SYS_gettid) } as u32);
    TID.get()
}

/// The kernel's id of the calling thread; 0 unless it has been admitted.
#[inline]
pub fn tid() -> u32 {
    TID.get()
}

/// Whether a call that returns to this address is the program's own.
pub fn is_wanted(caller: usize) -> bool {
    let caller = functions::original(caller);
    let ranges = RANGES.iter().map(|[start, end]| (end.load(Acquire), start));
    !mpi::is_in_call()
        && !ranges.take_while(|it| it.0 != 0).any(|(end, start)| (start.load(Relaxed)..end).contains(&caller))
}

/// Before a thread is created: a runtime makes its threads before it waits for them.
pub fn look_at_libraries() {
    static LOADS: AtomicU64 = AtomicU64::new(0);
    let (own, mut is_new) = ([libc::calloc as *const () as usize, foreign::recorder_address()], None);
    // The loader's lock lets only one thread in here.
    for_each_object(|object| {
        let is_executable = is_new.is_none();
        if !*is_new.get_or_insert_with(|| LOADS.swap(object.dlpi_adds, Relaxed) != object.dlpi_adds) {
            return;
        }
        let (range, file) = (extent(object), file_name(object));
        let is_own = own.iter().any(|it| range.contains(it));
        if is_executable {
            // There is no telling its allocator's calls from the rest.
            (is_own && !IS_ASKED.load(Relaxed)).then(|| WAITS.turn_off());
        } else if is_own || LEFT_OUT.iter().any(|name| file.starts_with(name.as_bytes())) {
            let is_free_or_its =
                |it: &&[AtomicUsize; 2]| it[1].load(Relaxed) == 0 || it[0].load(Relaxed) == range.start;
            if let Some([start, end]) = RANGES.iter().find(is_free_or_its) {
                start.store(range.start, Relaxed);
                end.store(range.end, Release);
            }
        }
    });
}
