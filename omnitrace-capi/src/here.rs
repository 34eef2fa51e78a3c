//! The calling thread's state, without a call into the dynamic loader.
//!
//! On x86-64, Rust reaches a shared library's thread-locals through `__tls_get_addr`, which costs more than recording
//! does. The initial-exec model would spare that, but can make `dlopen` fail. So we look at where the loader has put
//! them: in a library that came in at the start, they are at one distance from every thread's pointer.

use omnitrace_core::foreign::Local;

#[cfg(all(target_arch = "x86_64", target_os = "linux", target_pointer_width = "64"))]
mod distance {
    use std::arch::{asm, global_asm};
    use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

    use super::Local;

    /// From a thread's pointer to its state; 0 until that is known to be the same for all.
    static DISTANCE: AtomicUsize = AtomicUsize::new(0);
    static ASKED: AtomicBool = AtomicBool::new(false);

    // A thread-local byte to ask about, with a name that no other copy of this crate has.
    global_asm!(
        ".pushsection .tbss.omnitrace, \"awT\", @nobits",
        ".globl {0}.probe",
        ".hidden {0}.probe",
        ".type {0}.probe, @tls_object",
        "{0}.probe: .zero 1",
        ".popsection",
        sym ASKED,
    );

    /// A TLS descriptor is a function and its argument. For static storage that argument is the result, which is
    /// negative. In an executable, the linker puts the result in place of the descriptor's address.
    fn is_static() -> bool {
        let (descriptor, distance): (*const [isize; 2], isize);
        // SAFETY: this is the ABI's sequence, and the descriptor is read only if there is one.
        unsafe {
            asm!(
                "leaq {name}.probe@tlsdesc(%rip), %rax",
                "movq %rax, %r12",
                "call *{name}.probe@tlscall(%rax)",
                name = sym ASKED,
                out("rax") distance,
                out("r12") descriptor,
                clobber_abi("C"),
                options(att_syntax),
            );
            distance < 0 && (descriptor.addr() as isize == distance || (*descriptor)[1] == distance)
        }
    }

    #[inline(always)]
    fn from_thread_pointer(mut address: usize) -> usize {
        // SAFETY: the word at a thread's pointer holds that pointer.
        unsafe { asm!("add {}, fs:0", inout(reg) address, options(pure, readonly, nostack)) };
        address
    }

    /// The state, if it can be had without a call. [`get`] finds that out.
    #[inline(always)]
    pub fn quickly() -> Option<&'static Local> {
        let distance = DISTANCE.load(Relaxed);
        // SAFETY: every thread has its state at this distance.
        (distance != 0).then(|| unsafe { &*std::ptr::with_exposed_provenance(from_thread_pointer(distance)) })
    }

    #[inline]
    pub fn get() -> &'static Local {
        let local = Local::here();
        if !ASKED.load(Relaxed) && !ASKED.swap(true, Relaxed) && is_static() {
            DISTANCE.store(
                std::ptr::from_ref(local).expose_provenance().wrapping_sub(from_thread_pointer(0)),
                Relaxed,
            );
        }
        local
    }
}

/// Arm's calling sequence is short as it is.
#[cfg(not(all(target_arch = "x86_64", target_os = "linux", target_pointer_width = "64")))]
mod distance {
    use super::Local;

    #[inline(always)]
    pub fn quickly() -> Option<&'static Local> {
        omnitrace_core::foreign::is_awake().then(get)
    }

    pub fn get() -> &'static Local {
        Local::here()
    }
}

pub use distance::{get, quickly};
