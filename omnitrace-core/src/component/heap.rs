//! Counts each thread's use of the heap.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::link;

/// An allocator that counts for [`HeapAllocations`](super::HeapAllocations), [`HeapBytes`](super::HeapBytes)
/// and [`HeapFreedBytes`](super::HeapFreedBytes). A reallocation is a release and an allocation.
///
/// ```
/// # use omnitrace_core as omnitrace;
/// use omnitrace::component::{CountingAllocator, HeapBytes, Stopwatch};
///
/// #[global_allocator]
/// static ALLOCATOR: CountingAllocator = CountingAllocator::new(std::alloc::System);
///
/// let stopwatch = Stopwatch::<(HeapBytes,)>::start();
/// std::hint::black_box(vec![0u8; 100]);
/// assert_eq!(stopwatch.stop().get::<HeapBytes>(), Some(100.0));
/// ```
#[derive(Debug, Default)]
pub struct CountingAllocator<A = System>(A);

impl<A> CountingAllocator<A> {
    /// Wraps an allocator. Give the result to `#[global_allocator]`.
    pub const fn new(inner: A) -> Self {
        Self(inner)
    }
}

static INSTALLED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Allocations, their bytes, and the bytes freed.
    static COUNTS: Cell<[u64; 3]> = const { Cell::new([0; 3]) };
}

#[inline(always)]
fn count(amounts: [usize; 3]) {
    if cfg!(records) && !link::is_our_work() {
        let counts = COUNTS.get();
        COUNTS.set([0, 1, 2].map(|at| counts[at].wrapping_add(amounts[at] as u64)));
    }
    if cfg!(records) && !INSTALLED.load(Relaxed) {
        INSTALLED.store(true, Relaxed);
    }
}

#[cfg(records)]
pub fn counts() -> [u64; 3] {
    COUNTS.get()
}

#[cfg(records)]
pub fn availability() -> Result<(), String> {
    drop(std::hint::black_box(Box::new(0u8)));
    let reason = "it needs a Rust program whose #[global_allocator] is a CountingAllocator";
    if INSTALLED.load(Relaxed) { Ok(()) } else { Err(reason.into()) }
}

// SAFETY: every call goes to the inner allocator as it is.
unsafe impl<A: GlobalAlloc> GlobalAlloc for CountingAllocator<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count([1, layout.size(), 0]);
        // SAFETY: the caller's promises are handed on.
        unsafe { self.0.alloc(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count([1, layout.size(), 0]);
        // SAFETY: as above.
        unsafe { self.0.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count([1, size, layout.size()]);
        // SAFETY: as above.
        unsafe { self.0.realloc(block, layout, size) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count([0, 0, layout.size()]);
        // SAFETY: as above.
        unsafe { self.0.dealloc(block, layout) }
    }
}
