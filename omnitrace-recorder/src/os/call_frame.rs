//! Where a function's frame lies on the stack, by the unwind tables. All of this is slow, and for rare use.

use std::cell::OnceCell;
use std::ffi::{c_int, c_void};
use std::mem::zeroed;
use std::ops::Range;
use std::ptr;

unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        argument: *mut c_void,
    ) -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
    fn _Unwind_GetRegionStart(context: *mut c_void) -> usize;
}

/// A frame of the calling thread.
pub struct CallFrame {
    /// The start of the code that runs in it.
    pub function: usize,
    /// The address above it: its caller's stack pointer.
    pub end: usize,
}

/// The innermost frame that will go on at this address.
pub fn returning_to(address: usize) -> Option<CallFrame> {
    struct Search {
        address: usize,
        function: Option<usize>,
        end: Option<usize>,
    }
    extern "C" fn visit(context: *mut c_void, search: *mut c_void) -> c_int {
        const GO_ON: c_int = 0;
        const STOP: c_int = 4;
        // SAFETY: the context is the unwinder's, and the search is the argument below.
        unsafe {
            let search = &mut *search.cast::<Search>();
            if search.function.is_some() {
                // A context gives its own stack pointer, which is the end of the frame before it.
                search.end = Some(_Unwind_GetCFA(context));
                return STOP;
            }
            if _Unwind_GetIP(context) == search.address {
                search.function = Some(_Unwind_GetRegionStart(context));
            }
        }
        GO_ON
    }
    let mut search = Search { address, function: None, end: None };
    // SAFETY: the argument is a local value.
    unsafe { _Unwind_Backtrace(visit, (&raw mut search).cast()) };
    Some(CallFrame { function: search.function?, end: search.end? })
}

/// Whether these addresses are in the stack that the thread was started on, rather than a coroutine's or a signal
/// handler's.
pub fn are_on_main_stack(addresses: [usize; 2]) -> bool {
    thread_local!(static BOUNDS: OnceCell<Range<usize>> = const { OnceCell::new() });
    // SAFETY: every pointer is null, where that is allowed, or to a local value.
    let is_in_handler = unsafe {
        let mut stack: libc::stack_t = zeroed();
        libc::sigaltstack(ptr::null(), &mut stack) == 0 && stack.ss_flags & libc::SS_ONSTACK != 0
    };
    !is_in_handler
        && BOUNDS.with(|bounds| addresses.iter().all(|it| bounds.get_or_init(main_stack).contains(it)))
}

fn main_stack() -> Range<usize> {
    let (mut start, mut size) = (ptr::null_mut(), 0);
    // SAFETY: every pointer is to a local value.
    unsafe {
        let mut attributes = zeroed();
        if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) == 0 {
            libc::pthread_attr_getstack(&attributes, &mut start, &mut size);
            libc::pthread_attr_destroy(&mut attributes);
        }
    }
    start.addr()..start.addr() + size
}
