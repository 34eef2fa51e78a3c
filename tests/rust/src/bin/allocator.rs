//! A program whose allocator makes regions, and so calls the recorder from inside the recorder.

use std::alloc::{GlobalAlloc, Layout, System};

struct Instrumented;

// SAFETY: every call goes to the system's allocator as it is.
unsafe impl GlobalAlloc for Instrumented {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let _region = omnitrace::region("alloc");
        // SAFETY: the caller's promises are handed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Instrumented = Instrumented;

fn main() {
    let _work = omnitrace::region!("work");
    (0..100).for_each(|number| drop(std::hint::black_box(Box::new(number))));
}
