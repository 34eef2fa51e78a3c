//! The entry points. Each passes on the address that its call returns to.
//!
//! The functions behind them have at most four arguments, all in registers, so one type serves for all.

use std::ffi::c_int;
use std::mem::transmute;

use super::meetings;
use crate::next::Next;

/// A call of the program's.
#[derive(Clone, Copy)]
pub struct Call {
    pub arguments: [usize; 4],
    pub caller: usize,
}

impl Call {
    /// The lock, or whatever else it is about.
    #[inline(always)]
    pub fn object(self) -> usize {
        self.arguments[0]
    }

    /// # Safety
    ///
    /// The function is the one that the program has called.
    #[inline(always)]
    pub unsafe fn hand_on(self, next: &Next) -> c_int {
        // SAFETY: the caller vouches for it.
        unsafe { self.hand_to(next.address()) }
    }

    /// The same for a call that may wait on its object, and perhaps on another.
    ///
    /// # Safety
    ///
    /// As above.
    #[inline(always)]
    pub unsafe fn wait_in(self, next: &Next, other: usize) -> c_int {
        // SAFETY: the caller vouches for it.
        meetings::wait([self.object(), other], || unsafe { self.hand_on(next) }, |result| result == 0)
    }

    /// # Safety
    ///
    /// As above, for the function at this address.
    #[inline(always)]
    pub unsafe fn hand_to(self, function: usize) -> c_int {
        type Function = unsafe extern "C-unwind" fn(usize, usize, usize, usize) -> c_int;
        let [a, b, c, d] = self.arguments;
        // SAFETY: the caller vouches for it. A function ignores the registers beyond its arguments.
        unsafe { transmute::<usize, Function>(function)(a, b, c, d) }
    }
}

/// The 32 bits at this offset in one of the C library's objects.
///
/// # Safety
///
/// The object is that large.
#[inline(always)]
pub unsafe fn word(object: usize, offset: usize) -> u32 {
    // SAFETY: the caller vouches for it, and others change it atomically.
    unsafe { std::ptr::with_exposed_provenance::<u32>(object + offset).read_volatile() }
}

/// Exports `$name`, and makes a module of that name with its `NEXT`. `$body` gets the [`Call`].
///
/// With a static after `via`, the entry first jumps to the address in that, if there is one and the object's words at
/// the two offsets, joined and masked, have the value.
macro_rules! export {
    ($name:ident, $(via $quick:ident if ($first:literal | $second:literal) & $mask:literal == $value:literal,)?
     |$call:ident| $body:expr) => {
        mod $name {
            use super::*;

            pub static NEXT: Next = Next::named(concat!(stringify!($name), "\0"));
            $(pub static $quick: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);)?

            unsafe extern "C-unwind" fn wrapper(a: usize, b: usize, c: usize, d: usize, caller: usize) -> c_int {
                let $call = Call { arguments: [a, b, c, d], caller };
                // SAFETY: the arguments are the program's, for the function of this name.
                unsafe { $body }
            }

            #[unsafe(naked)]
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name() {
                #[cfg(target_arch = "x86_64")]
                std::arch::naked_asm!(
                    ".cfi_startproc", "endbr64",
                    $(
                        concat!("mov eax, [rdi + ", $first, "]"), concat!("or eax, [rdi + ", $second, "]"),
                        concat!("and eax, ", $mask), concat!("cmp eax, ", $value), "jne 2f",
                        "mov rax, [rip + {quick}]", "test rax, rax", "jz 2f", "jmp rax", "2:",
                    )?
                    "mov r8, [rsp]", "jmp {wrapper}", ".cfi_endproc", $(quick = sym $quick,)? wrapper = sym wrapper,
                );
                #[cfg(target_arch = "aarch64")]
                std::arch::naked_asm!(
                    ".cfi_startproc", "hint 34",
                    $(
                        concat!("ldr w16, [x0, ", $first, "]"), concat!("ldr w17, [x0, ", $second, "]"),
                        "orr w16, w16, w17", concat!("mov w17, ", $mask), "and w16, w16, w17",
                        concat!("cmp w16, ", $value), "b.ne 2f",
                        "adrp x16, {quick}", "ldr x16, [x16, :lo12:{quick}]", "cbz x16, 2f", "br x16", "2:",
                    )?
                    "mov x4, x30", "b {wrapper}", ".cfi_endproc", $(quick = sym $quick,)? wrapper = sym wrapper,
                );
            }
        }
    };
}
pub(crate) use export;
