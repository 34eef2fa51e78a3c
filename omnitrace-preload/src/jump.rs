//! Wrappers for functions that look at who calls them, which they know by the return address.

/// Exports a function of two arguments. It calls `$choose` with them, the place of the caller's address and the
/// end of the frame, and jumps to the function that this returns.
macro_rules! export_by_jump {
    ($name:ident, $choose:ident) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            #[cfg(target_arch = "x86_64")]
            std::arch::naked_asm!(
                ".cfi_startproc", "endbr64", "mov rdx, rsp", "lea rcx, [rsp + 8]", "push rdi", "push rsi", "push rsi",
                ".cfi_adjust_cfa_offset 24", "call {}", "pop rsi", "pop rsi", "pop rdi", ".cfi_adjust_cfa_offset -24",
                "jmp rax", ".cfi_endproc", sym $choose
            );
            #[cfg(target_arch = "aarch64")]
            std::arch::naked_asm!(
                "hint 34", "mov x3, sp", "stp x0, x1, [sp, -32]!", "str x30, [sp, 16]", "add x2, sp, 16", "bl {}",
                "mov x16, x0", "ldr x30, [sp, 16]", "ldp x0, x1, [sp], 32", "br x16", sym $choose
            );
        }
    };
}
pub(crate) use export_by_jump;
