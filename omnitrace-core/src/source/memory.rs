//! Ways to read the program's memory that a wrong pointer cannot turn into a crash.

#![allow(unsafe_code)]
#![cfg_attr(not(feature = "sampling"), allow(dead_code))]

use std::arch::asm;
use std::ptr;

use omnitrace_recorder::os;

/// Gives the word at an address.
pub trait Reader: FnMut(u64) -> Result<u64, ()> {}

impl<T: FnMut(u64) -> Result<u64, ()>> Reader for T {}

/// A system call that leaves `errno` alone. A thread that the C library has not made has none.
#[inline(always)]
pub unsafe fn system_call(number: libc::c_long, [a, b, c, d]: [usize; 4]) -> isize {
    let result;
    // SAFETY: the caller vouches for the arguments.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!(
            "syscall", inout("rax") number as isize => result, in("rdi") a, in("rsi") b, in("rdx") c, in("r10") d,
            out("rcx") _, out("r11") _, options(nostack)
        );
        #[cfg(target_arch = "aarch64")]
        asm!(
            "svc 0", in("x8") number, inout("x0") a as isize => result, in("x1") b, in("x2") c, in("x3") d,
            options(nostack)
        );
    }
    result
}

/// Reads words that the calling thread keeps alive, such as its stack. The kernel is asked about each page first: given
/// a bad operation, `rt_sigprocmask` reads its argument and changes nothing.
pub fn own_reader() -> impl Reader {
    let mut readable_pages = [0; 64];
    move |address: u64| {
        let readable = &mut readable_pages[(address >> 12) as usize % 64];
        // SAFETY: the call only reads, and then the word is known to be readable.
        unsafe {
            let probe = || {
                system_call(libc::SYS_rt_sigprocmask, [usize::MAX, address as usize, 0, 8])
                    == -libc::EINVAL as isize
            };
            if address < 4096 || !address.is_multiple_of(8) || address >> 12 != *readable && !probe() {
                return Err(());
            }
            *readable = address >> 12;
            Ok(ptr::with_exposed_provenance::<u64>(address as usize).read_volatile())
        }
    }
}

/// The same for another thread's, which may be unmapped at any moment. So the kernel copies each page.
pub fn copying_reader() -> impl Reader {
    let (mut copied, mut words) = (None, [0u64; 512]);
    move |address: u64| {
        if copied.take() != Some(address >> 12) {
            let from = libc::iovec {
                iov_base: ptr::without_provenance_mut(address as usize & !4095),
                iov_len: 4096,
            };
            let to = libc::iovec { iov_base: words.as_mut_ptr().cast(), iov_len: 4096 };
            // SAFETY: the call writes only to `words`.
            (unsafe { libc::process_vm_readv(os::tid() as _, &to, 1, &from, 1, 0) } == 4096)
                .then_some(())
                .ok_or(())?;
        }
        copied = Some(address >> 12);
        Ok(words[address as usize % 4096 / 8])
    }
}
