//! Memory for code, and changes to code that may be running.

use std::ffi::c_void;
use std::io;
use std::ops::Range;
use std::ptr::{self, with_exposed_provenance_mut as pointer};

use libc::{PROT_EXEC, PROT_READ, PROT_WRITE};
use omnitrace_core::foreign::page_size;

fn check(status: libc::c_int) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// A mapping that is being filled with code.
pub struct Draft(&'static mut [u8]);

impl Draft {
    /// At the address `hint` if that is free.
    pub fn new(hint: usize, size: usize) -> Option<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: the kernel picks an unused address, and the mapping is ours until it is dropped.
        unsafe {
            let start = libc::mmap(pointer(hint), size, PROT_READ | PROT_WRITE, flags, -1, 0);
            (start != libc::MAP_FAILED).then(|| Self(std::slice::from_raw_parts_mut(start.cast(), size)))
        }
    }

    /// No farther than `reach` from any of these addresses.
    pub fn near(addresses: &Range<usize>, size: usize, reach: usize) -> Option<Self> {
        let steps = (16..usize::BITS).map(|bits| 1 << bits).take_while(|&it| it < reach);
        let below = steps.clone().filter_map(|step| addresses.start.checked_sub(size + step));
        // A program's heap grows from its end.
        let above = steps.collect::<Vec<_>>().into_iter().rev().map(|step| addresses.end + step + step / 2);
        let is_near =
            |it: &Self| (it.start() + size).max(addresses.end) - it.start().min(addresses.start) < reach;
        [0].into_iter()
            .chain(below)
            .chain(above)
            .find_map(|hint| Self::new(hint & !0xffff, size).filter(is_near))
    }

    pub fn start(&self) -> usize {
        self.0.as_ptr().expose_provenance()
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        self.0
    }

    /// Makes it code for good.
    pub fn finish(self) -> io::Result<()> {
        // SAFETY: the mapping is ours.
        check(unsafe { libc::mprotect(pointer(self.start()), self.0.len(), PROT_READ | PROT_EXEC) })?;
        publish(self.start()..self.start() + self.0.len());
        std::mem::forget(self);
        Ok(())
    }

    /// The same in place of other pages, in one step.
    ///
    /// # Safety
    ///
    /// Those are unused, or hold the same.
    pub unsafe fn finish_at(self, place: usize) -> io::Result<()> {
        let (start, size) = (self.start(), self.0.len());
        self.finish()?;
        let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
        // SAFETY: the caller vouches for the place.
        let moved = unsafe { libc::mremap(pointer(start), size, size, flags, pointer::<c_void>(place)) };
        check((moved == libc::MAP_FAILED).into()).inspect(|()| publish(place..place + size))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and nothing runs in it.
        unsafe { libc::munmap(pointer(self.start()), self.0.len()) };
    }
}

/// Runs `work` while this code can be written to. It can run all the time.
///
/// # Safety
///
/// It is code, and nobody else changes its access meanwhile.
pub unsafe fn while_writable(code: Range<usize>, work: impl FnOnce()) -> io::Result<()> {
    let start = code.start & !(page_size() - 1);
    // SAFETY: the caller vouches for it.
    let protect = |access| check(unsafe { libc::mprotect(pointer(start), code.end - start, access) });
    protect(PROT_READ | PROT_WRITE | PROT_EXEC)?;
    work();
    publish(code.clone());
    protect(PROT_READ | PROT_EXEC)
}

/// Whether a CPU fetches so many bytes at this address together.
pub fn is_one_fetch(address: usize, size: usize) -> bool {
    address % 16 + size <= 16
}

/// Replaces an instruction, so that another thread runs either the old or the new.
///
/// # Safety
///
/// It is writable, and [one fetch](is_one_fetch) of at most 8 bytes. Nobody else writes near it.
pub unsafe fn replace_at_once(address: usize, bytes: &[u8]) {
    let start = address.min(address / 16 * 16 + 8);
    // SAFETY: the word lies within the same 16 bytes, and a store is atomic within those.
    unsafe {
        let mut word = ptr::read_unaligned(pointer::<[u8; 8]>(start));
        word[address - start..][..bytes.len()].copy_from_slice(bytes);
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("mov [{}], {}", in(reg) start, in(reg) u64::from_le_bytes(word), options(nostack));
        #[cfg(target_arch = "aarch64")]
        pointer::<u32>(address)
            .write_volatile(u32::from_le_bytes(std::array::from_fn(|at| word[address - start + at])));
    }
}

/// Lets the CPUs see code that has been written.
fn publish(_code: Range<usize>) {
    #[cfg(target_arch = "aarch64")]
    {
        unsafe extern "C" {
            fn __clear_cache(start: usize, end: usize);
        }
        // SAFETY: the range is mapped.
        unsafe { __clear_cache(_code.start, _code.end) };
    }
}

/// Whether the CPU keeps a second copy of return addresses for this thread.
pub fn has_shadow_stack() -> bool {
    #[cfg(target_arch = "x86_64")]
    const STATUS: (libc::c_long, usize) = (libc::SYS_arch_prctl, 0x5005);
    #[cfg(target_arch = "aarch64")]
    const STATUS: (libc::c_long, usize) = (libc::SYS_prctl, 74);
    let mut features = 0usize;
    // SAFETY: the pointer is to a local value. A kernel that does not know the request refuses it.
    unsafe {
        libc::syscall(STATUS.0, STATUS.1, &raw mut features, 0usize, 0usize, 0usize) == 0 && features & 1 != 0
    }
}
