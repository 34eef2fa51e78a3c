//! The return stubs: one for each place that calls a patched function, in a pool that our library's unwind tables cover.
//!
//! The pool is code, and [`POOL_BYTES`] after each stub lies the return address that it stands for. Nothing here takes a lock
//! or allocates.

use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

use omnitrace_journal::format::tally::Tally;

use super::memory::Draft;
use super::{handlers, objects};
use crate::next::Next;

pub const STUB_BYTES: usize = 16;
pub const POOL_BYTES: usize = STUB_BYTES << 18;
/// The pool gets its code in parts of this size, which is a multiple of any page's.
pub const PART_BYTES: usize = 1 << 16;
pub const INDEX_SLOTS: usize = 1 << 20;

unsafe extern "C" {
    /// `thunks` defines it.
    safe static omnitrace_return_stubs: [u8; 0];
}

/// Each stub's offset in the pool, near the slot that its return address gives. Places that are near one another have slots
/// that are too. 0 is none, so the first stub is never used.
pub static INDEX: [AtomicU32; INDEX_SLOTS] = [const { AtomicU32::new(0) }; _];
static USED: AtomicUsize = AtomicUsize::new(STUB_BYTES);
static HAS_CODE: [AtomicBool; POOL_BYTES / PART_BYTES] = [const { AtomicBool::new(false) }; _];
/// Gives the code of the stub at an address.
static CODE: OnceLock<fn(usize) -> [u8; STUB_BYTES]> = OnceLock::new();

pub static FIND_UNWIND_TABLE: Next = Next::new(c"_Unwind_Find_FDE");
pub type FindUnwindTable = unsafe extern "C" fn(usize, *mut [usize; 3]) -> *const c_void;

#[inline(always)]
fn pool() -> usize {
    (&raw const omnitrace_return_stubs).expose_provenance()
}

#[inline(always)]
pub fn holds(address: usize) -> bool {
    address.wrapping_sub(pool()) < POOL_BYTES
}

fn stands_for(stub: usize) -> &'static AtomicUsize {
    // SAFETY: the pool's second half is data of ours.
    unsafe { &*std::ptr::with_exposed_provenance(stub / STUB_BYTES * STUB_BYTES + POOL_BYTES) }
}

/// The return address that the program would have in place of this one.
#[inline(always)]
pub fn original(address: usize) -> usize {
    if holds(address) { stands_for(address).load(Relaxed) } else { address }
}

/// Before any function is patched.
pub fn prepare(code: fn(usize) -> [u8; STUB_BYTES]) -> std::io::Result<()> {
    CODE.get_or_init(|| code);
    // No call returns to this, so the entry need not look for an empty slot first.
    stands_for(pool()).store(usize::MAX, Relaxed);
    provide_code(0)
}

fn provide_code(offset: usize) -> std::io::Result<()> {
    let (has_code, start) = (&HAS_CODE[offset / PART_BYTES], pool() + offset / PART_BYTES * PART_BYTES);
    if let Some(code) = CODE.get().filter(|_| !has_code.load(Acquire)) {
        let mut draft = Draft::new(0, PART_BYTES).ok_or_else(std::io::Error::last_os_error)?;
        let stubs = draft.bytes().as_chunks_mut().0.iter_mut();
        stubs.zip((start..).step_by(STUB_BYTES)).for_each(|(stub, address)| *stub = code(address));
        // SAFETY: the part is unused, unless another thread has just put the same there.
        unsafe { draft.finish_at(start) }?;
        has_code.store(true, Release);
    }
    Ok(())
}

/// The address of the stub for a return address, or why it gets none.
pub fn for_return_address(address: usize) -> Result<usize, Tally> {
    let mut new = None;
    for slot in (address / 4..).map(|at| &INDEX[at % INDEX_SLOTS]) {
        let mut offset = slot.load(Acquire);
        if offset == 0 {
            let ours = *new.insert(new.map_or_else(|| make(address), Ok)?);
            offset = slot.compare_exchange(0, ours, AcqRel, Acquire).err().unwrap_or(ours);
        }
        if stands_for(pool() + offset as usize).load(Relaxed) == address {
            return Ok(pool() + offset as usize);
        }
    }
    Err(Tally::CALLS_PAST_STUBS)
}

fn make(address: usize) -> Result<u32, Tally> {
    is_compiled_code(address).then_some(()).ok_or(Tally::CALLS_FROM_UNKNOWN_CODE)?;
    let offset = USED.fetch_update(Relaxed, Relaxed, |used| (used < POOL_BYTES).then_some(used + STUB_BYTES));
    let offset = offset.ok().filter(|&it| provide_code(it).is_ok()).ok_or(Tally::CALLS_PAST_STUBS)?;
    stands_for(pool() + offset).store(address, Relaxed);
    Ok(offset as u32)
}

/// A just-in-time compiler's runtime, or Go's, may read or change the return addresses of the calls that its code makes.
fn is_compiled_code(address: usize) -> bool {
    // SAFETY: this is its type, and the pointer is to a local value.
    let has_table = |address| unsafe {
        let find = std::mem::transmute::<usize, Option<FindUnwindTable>>(FIND_UNWIND_TABLE.address());
        find.is_some_and(|find| !find(address, &mut [0; 3]).is_null())
    };
    // A coroutine's first function returns to the very start of another.
    objects::holding(address).is_some()
        && (handlers::ends_handler(address) || has_table(address - 1) || has_table(address))
}
