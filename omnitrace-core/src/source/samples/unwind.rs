//! Registers to start from.

use framehop::{CacheNative, MustNotAllocateDuringUnwind, UnwindRegsNative};

pub type Cache = CacheNative<MustNotAllocateDuringUnwind>;
/// The address of an instruction, and the rest.
pub type Registers = (u64, UnwindRegsNative);

#[cfg(target_arch = "x86_64")]
mod architecture {
    use super::*;

    /// The frame, the stack and the instruction pointer.
    pub const PERF_REGISTERS: u64 = 0b111 << 6;

    pub fn registers_from_perf([bp, sp, ip]: [u64; 3]) -> Registers {
        (ip, UnwindRegsNative::new(ip, sp, bp))
    }

    /// Unwinding ends at the first frame that needs another register.
    pub fn bare_registers(sp: u64, ip: u64) -> Registers {
        registers_from_perf([0, sp, ip])
    }

    pub fn registers_of(context: &libc::mcontext_t) -> Registers {
        registers_from_perf(
            [libc::REG_RBP, libc::REG_RSP, libc::REG_RIP].map(|at| context.gregs[at as usize] as u64),
        )
    }

    #[inline(always)]
    pub fn registers_here() -> Registers {
        let (bp, sp, ip);
        // SAFETY: it only reads registers.
        unsafe {
            std::arch::asm!("mov rax, rbp", "mov rcx, rsp", "lea rdx, [rip]", out("rax") bp, out("rcx") sp, out("rdx") ip)
        };
        registers_from_perf([bp, sp, ip])
    }

    /// The instruction leaves the address to return to in a register.
    pub fn is_after_system_call(context: &libc::mcontext_t) -> bool {
        context.gregs[libc::REG_RCX as usize] == context.gregs[libc::REG_RIP as usize]
    }
}

#[cfg(target_arch = "aarch64")]
mod architecture {
    use super::*;

    /// The frame pointer, the link register, the stack pointer and the program counter.
    pub const PERF_REGISTERS: u64 = 0b1111 << 29;

    pub fn registers_from_perf([fp, lr, sp, pc]: [u64; 4]) -> Registers {
        (
            pc,
            UnwindRegsNative::new_with_ptr_auth_mask(
                framehop::aarch64::PtrAuthMask((1 << 48) - 1),
                lr,
                sp,
                fp,
            ),
        )
    }

    /// Unwinding ends at the first frame that needs another register.
    pub fn bare_registers(sp: u64, pc: u64) -> Registers {
        registers_from_perf([0, 0, sp, pc])
    }

    pub fn registers_of(context: &libc::mcontext_t) -> Registers {
        registers_from_perf([context.regs[29], context.regs[30], context.sp, context.pc])
    }

    #[inline(always)]
    pub fn registers_here() -> Registers {
        let (fp, lr, sp, pc);
        // SAFETY: it only reads registers.
        unsafe {
            std::arch::asm!(
                "mov x0, x29", "mov x1, x30", "mov x2, sp", "adr x3, .",
                out("x0") fp, out("x1") lr, out("x2") sp, out("x3") pc
            )
        };
        registers_from_perf([fp, lr, sp, pc])
    }

    pub fn is_after_system_call(context: &libc::mcontext_t) -> bool {
        const SUPERVISOR_CALL: u64 = 0xd400_0001;
        let before = context.pc.wrapping_sub(4);
        crate::source::memory::own_reader()(before & !7)
            .is_ok_and(|word| word >> (before % 8 * 8) & 0xffff_ffff == SUPERVISOR_CALL)
    }
}

pub use architecture::*;
