//! Stacks of our own. The host may call us on one that is nearly full: a small thread's, or a coroutine's.

use std::arch::naked_asm;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr;

use super::kernel::page_size;

/// Memory for a stack, above a page that cannot be touched. Only what is used of it becomes resident.
#[derive(Debug)]
pub struct OwnStack {
    start: *mut c_void,
    size: usize,
}

// SAFETY: it owns its mapping.
unsafe impl Send for OwnStack {}

impl OwnStack {
    /// `size` is a multiple of 64 KiB.
    pub fn new(size: usize) -> Option<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_STACK;
        // SAFETY: the kernel picks an unused address, and only that mapping is changed.
        unsafe {
            let guard = libc::mmap(ptr::null_mut(), page_size() + size, libc::PROT_NONE, flags, -1, 0);
            let stack = (guard != libc::MAP_FAILED).then(|| Self { start: guard.add(page_size()), size })?;
            (libc::mprotect(stack.start, size, libc::PROT_READ | libc::PROT_WRITE) == 0).then_some(stack)
        }
    }

    /// As `sigaltstack` takes it.
    pub fn for_signals(&self) -> libc::stack_t {
        libc::stack_t { ss_sp: self.start, ss_flags: 0, ss_size: self.size }
    }

    /// Runs `work` on it, taking a few words of the present stack. A panic that leaves `work` aborts.
    #[inline(always)]
    pub fn run(&mut self, mut work: &mut dyn FnMut()) {
        extern "C" fn call(work: *mut c_void) {
            // SAFETY: this is the argument below.
            unsafe { (*work.cast::<&mut dyn FnMut()>())() }
        }
        // SAFETY: nobody else has the stack, and its end is aligned.
        unsafe { call_on((&raw mut work).cast(), call, self.start.wrapping_byte_add(self.size)) }
    }
}

impl Drop for OwnStack {
    fn drop(&mut self) {
        // SAFETY: this is the mapping from `new`.
        unsafe { libc::munmap(self.start.sub(page_size()), page_size() + self.size) };
    }
}

/// Runs rare work that needs more stack than a region does, such as reading files or loading libraries.
pub fn with_room<R>(work: impl FnOnce() -> R) -> R {
    // It is below the size of a huge page, which the kernel would have to clear.
    const ROOM: usize = 1536 << 10;
    let (mut work, mut result) = (Some(work), None);
    let mut run = || result = work.take().map(|work| catch_unwind(AssertUnwindSafe(work)));
    match OwnStack::new(ROOM) {
        Some(mut stack) => stack.run(&mut run),
        None => run(),
    }
    result.expect("the work has run").unwrap_or_else(|panic| resume_unwind(panic))
}

#[unsafe(naked)]
unsafe extern "C" fn call_on(argument: *mut c_void, function: extern "C" fn(*mut c_void), top: *mut c_void) {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "mov rsp, rdx",
        "call rsi",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc"
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, -16]!",
        "mov x29, sp",
        ".cfi_def_cfa x29, 16",
        ".cfi_offset x29, -16",
        ".cfi_offset x30, -8",
        "mov sp, x2",
        "blr x1",
        "mov sp, x29",
        "ldp x29, x30, [sp], 16",
        ".cfi_def_cfa sp, 0",
        "ret",
        ".cfi_endproc"
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_that_a_thread_has_no_room_for_runs_and_its_panic_comes_back() {
        #[inline(never)]
        fn large() -> usize {
            std::hint::black_box(&mut [1u8; 400_000]).len()
        }
        let thread = std::thread::Builder::new().stack_size(64 << 10);
        let both = || (with_room(large), catch_unwind(|| with_room(|| resume_unwind(Box::new(())))).is_err());
        assert_eq!(thread.spawn(both).unwrap().join().unwrap(), (400_000, true));
    }
}
