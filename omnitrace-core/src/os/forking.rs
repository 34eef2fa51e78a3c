//! Telling a child from its parent, also after a fork that runs no hooks: `_Fork`, or the bare system call.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

static FORKS: AtomicU32 = AtomicU32::new(0);
/// The process that our state is about; 0 until there is any.
static PID: AtomicU32 = AtomicU32::new(0);

/// Differs between a process and its forked child.
pub fn forks() -> u32 {
    FORKS.load(Relaxed)
}

/// In a child, once our state is its own.
pub fn count_fork() {
    FORKS.fetch_add(1, Relaxed);
    if PID.load(Relaxed) != 0 {
        PID.store(std::process::id(), Relaxed);
    }
}

/// Whether our state is still the parent's, with whatever locks its threads held.
pub fn is_unknown_child() -> bool {
    ![0, std::process::id()].contains(&PID.load(Relaxed))
}

/// A word with a page to itself.
#[derive(Debug)]
#[repr(C, align(4096))]
pub struct Page(pub AtomicU32);

impl Page {
    /// From now on any child finds the word 0. Nobody may be writing to it.
    pub fn wipe_on_fork(&'static self) {
        const SIZE: usize = size_of::<Page>();
        if PID.swap(std::process::id(), Relaxed) != 0 || super::page_size() != SIZE {
            return;
        }
        // Only anonymous memory can be wiped, so such a page takes the place of this one, in one step.
        // SAFETY: the new page has the same content as the one that it replaces.
        unsafe {
            let access = libc::PROT_READ | libc::PROT_WRITE;
            let page = libc::mmap(
                std::ptr::null_mut(),
                SIZE,
                access,
                libc::MAP_PRIVATE | libc::MAP_ANONYMOUS,
                -1,
                0,
            );
            if page != libc::MAP_FAILED {
                page.cast::<u32>().write(self.0.load(Relaxed));
                libc::madvise(page, SIZE, libc::MADV_WIPEONFORK);
                libc::mremap(page, SIZE, SIZE, libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED, self.0.as_ptr());
            }
        }
    }
}
