//! The calling thread's state, without a call into the dynamic loader.
//!
//! On x86-64, Rust reaches a shared library's thread-locals through `__tls_get_addr`, which takes nearly as many
//! instructions as recording does. A TLS descriptor takes four, and unlike the initial-exec model it cannot make
//! `dlopen` fail. So the state's address is kept in a thread-local word of that kind. Arm uses descriptors anyway.

use omnitrace_core::foreign::Local;

#[cfg(all(target_arch = "x86_64", target_os = "linux", target_pointer_width = "64"))]
mod word {
    use std::arch::{asm, global_asm};

    use super::Local;

    /// Lends the word a name that no other copy of this crate has.
    static NAME: u8 = 0;

    global_asm!(
        ".pushsection .tbss.omnitrace, \"awT\", @nobits",
        ".globl {0}.word",
        ".hidden {0}.word",
        ".type {0}.word, @tls_object",
        ".balign 8",
        "{0}.word: .zero 8",
        ".popsection",
        sym NAME,
    );

    /// Runs an instruction on the word, which is at `%fs:(%rax)`.
    macro_rules! on_word {
        ($instruction:literal, $($operands:tt)+) => {
            // SAFETY: the word is this thread's own. The descriptor's function keeps the integer registers.
            unsafe {
                asm!(
                    "leaq {name}.word@tlsdesc(%rip), %rax",
                    "call *{name}.word@tlscall(%rax)",
                    $instruction,
                    name = sym NAME,
                    $($operands)+,
                    // Before version 2.40, glibc may change these on a thread's first call.
                    out("xmm0") _, out("xmm1") _, out("xmm2") _, out("xmm3") _, out("xmm4") _, out("xmm5") _,
                    out("xmm6") _, out("xmm7") _, out("xmm8") _, out("xmm9") _, out("xmm10") _, out("xmm11") _,
                    out("xmm12") _, out("xmm13") _, out("xmm14") _, out("xmm15") _,
                    options(att_syntax),
                )
            }
        };
    }

    /// The state, if [`get`] has been called on this thread.
    #[inline(always)]
    pub fn quickly() -> Option<&'static Local> {
        let address: *const Local;
        on_word!("movq %fs:(%rax), %rax", out("rax") address);
        // SAFETY: the word is null, or what `get` stored.
        unsafe { address.as_ref() }
    }

    pub fn get() -> &'static Local {
        let local = Local::here();
        on_word!("movq %rcx, %fs:(%rax)", in("rcx") local, out("rax") _);
        local
    }
}

#[cfg(not(all(target_arch = "x86_64", target_os = "linux", target_pointer_width = "64")))]
mod word {
    use super::Local;

    #[inline(always)]
    pub fn quickly() -> Option<&'static Local> {
        Some(get())
    }

    pub fn get() -> &'static Local {
        Local::here()
    }
}

pub use word::{get, quickly};
