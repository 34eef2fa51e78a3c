//! Thread-locals by their distance from the thread's pointer.
//!
//! Rust reaches a shared library's thread-locals through the dynamic loader. The initial-exec model would spare that,
//! but can make `dlopen` fail. So we look at where the loader has put them: in the executable, and in a library that
//! came in at the start, they are at one distance from every thread's pointer.

use std::arch::asm;

/// The address at this distance from the calling thread's pointer.
#[inline(always)]
pub fn address(mut distance: usize) -> usize {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the word at a thread's pointer holds that pointer.
    unsafe {
        asm!("add {}, fs:0", inout(reg) distance, options(pure, readonly, nostack))
    };
    #[cfg(target_arch = "aarch64")]
    // SAFETY: this register is the thread's pointer.
    unsafe {
        asm!("mrs {1}, tpidr_el0", "add {0}, {0}, {1}", inout(reg) distance, out(reg) _, options(pure, readonly, nostack))
    };
    distance
}

/// The inverse of [`address`].
pub fn distance(thread_local: usize) -> usize {
    thread_local.wrapping_sub(address(0))
}

/// Whether this copy's thread-locals are known to be at one distance in all threads.
///
/// A TLS descriptor is a function and its argument. For static storage that argument is the result, which is
/// negative. In an executable, the linker puts the result in place of the descriptor's address.
#[cfg(target_arch = "x86_64")]
#[inline(never)]
pub fn is_static() -> bool {
    let (descriptor, distance): (*const [isize; 2], isize);
    // SAFETY: this is the ABI's sequence, and the descriptor is read only if there is one.
    unsafe {
        asm!(
            "leaq {name}.byte@tlsdesc(%rip), %rax",
            "movq %rax, %r12",
            "call *{name}.byte@tlscall(%rax)",
            name = sym UNIQUE,
            out("rax") distance,
            out("r12") descriptor,
            clobber_abi("C"),
            options(att_syntax),
        );
        distance < 0 && (descriptor.addr() as isize == distance || (*descriptor)[1] == distance)
    }
}

/// Its symbol is one that no other copy of this crate has.
#[cfg(target_arch = "x86_64")]
static UNIQUE: u8 = 0;

// A thread-local byte to ask about.
#[cfg(target_arch = "x86_64")]
std::arch::global_asm!(
    ".pushsection .tbss.omnitrace, \"awT\", @nobits",
    ".globl {0}.byte",
    ".hidden {0}.byte",
    ".type {0}.byte, @tls_object",
    "{0}.byte: .zero 1",
    ".popsection",
    sym UNIQUE,
);

/// Arm's calling sequence is short as it is.
#[cfg(target_arch = "aarch64")]
pub fn is_static() -> bool {
    false
}
