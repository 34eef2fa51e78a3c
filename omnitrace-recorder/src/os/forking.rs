//! Telling a child from its parent, also after a fork that runs no hooks: `_Fork`, or the bare system call.

use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed};

use super::kernel::page_size;

static FORKS: AtomicU32 = AtomicU32::new(0);
/// The process that our state is about; 0 until there is any.
static PID: AtomicU32 = AtomicU32::new(0);
static IN_CHILD: AtomicUsize = AtomicUsize::new(0);

/// Shows that this is the only thread of a child that has just been forked.
#[derive(Clone, Copy)]
pub struct NewChild(PhantomData<*const ()>);

/// Differs between a process that has called this, and its forked child.
pub fn forks() -> u32 {
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Relaxed);
        // SAFETY: the word is 0 or the function that `in_each_child` got.
        let hook =
            unsafe { std::mem::transmute::<usize, Option<fn(NewChild) -> bool>>(IN_CHILD.load(Relaxed)) };
        if hook.is_some_and(|hook| hook(NewChild(PhantomData))) && PID.load(Relaxed) != 0 {
            PID.store(std::process::id(), Relaxed);
        }
    }
    static WATCHING: AtomicBool = AtomicBool::new(false);
    if !WATCHING.load(Relaxed) && !WATCHING.swap(true, Relaxed) {
        // SAFETY: the hook is a plain function.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
    FORKS.load(Relaxed)
}

/// Runs `hook` in every child from now on. It returns whether it has made our state the child's own.
///
/// Nothing runs before the fork. A lock that was taken then would be held while other libraries' hooks run, and
/// those may wait for a thread that needs it, as OpenBLAS's does when it joins its threads.
///
/// # Safety
///
/// The hook keeps the [`NewChild`] no longer than it runs.
pub unsafe fn in_each_child(hook: fn(NewChild) -> bool) {
    IN_CHILD.store(hook as usize, Relaxed);
    forks();
}

/// Notes that our state is about this process.
pub fn claim_process() {
    PID.store(std::process::id(), Relaxed);
}

/// Whether our state is still the parent's, with whatever locks its threads held.
pub fn is_unknown_child() -> bool {
    ![0, std::process::id()].contains(&PID.load(Relaxed))
}

/// A word with a page to itself, whichever size the kernel's pages have.
#[derive(Debug)]
#[repr(C)]
#[cfg_attr(target_arch = "x86_64", repr(align(4096)))]
#[cfg_attr(target_arch = "aarch64", repr(align(65536)))]
pub struct WipedPage(pub AtomicU32);

impl WipedPage {
    /// From now on any child finds the word 0. Nobody may be writing to it.
    pub(crate) fn wipe_on_fork(&self) {
        let (size, access) = (page_size(), libc::PROT_READ | libc::PROT_WRITE);
        // Only anonymous memory can be wiped, so such a page takes the place of this one, in one step.
        // SAFETY: the new page has the same content as the one that it replaces.
        unsafe {
            let page =
                libc::mmap(ptr::null_mut(), size, access, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0);
            if page != libc::MAP_FAILED {
                page.cast::<u32>().write(self.0.load(Relaxed));
                libc::madvise(page, size, libc::MADV_WIPEONFORK);
                libc::mremap(page, size, size, libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED, self.0.as_ptr());
            }
        }
    }
}
