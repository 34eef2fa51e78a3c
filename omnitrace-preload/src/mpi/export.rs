//! Turns the table into exported functions.
//!
//! There are over 700, and every process under `omnitrace run` loads them. So each is only three instructions, which
//! pass its number on, and all that differs between them is in arrays that need no relocation.

use std::ffi::CString;

/// One exported function: its row of the table, and which form of that.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Symbol(u32);

impl Symbol {
    /// `PMPI_`.
    pub const PROFILING: u32 = 1;
    /// `_c`: its counts have 64 bits.
    pub const LARGE: u32 = 2;
    /// `MPIX_`: Open MPI 4 has the persistent collectives under that name.
    pub const EXTENSION: u32 = 4;
    pub const FORMS: usize = 8;

    pub fn number(self) -> usize {
        self.0 as usize
    }

    pub fn row(self) -> usize {
        self.number() / Self::FORMS
    }

    pub fn is_profiling(self) -> bool {
        self.0 & Self::PROFILING != 0
    }

    pub fn is_large(self) -> bool {
        self.0 & Self::LARGE != 0
    }

    /// Its region's name. `rows` are the names in the table, with a space after each.
    pub fn title(self, rows: &str) -> String {
        let name = rows.split(' ').nth(self.row()).unwrap_or_default();
        let part = |form, text| if self.0 & form != 0 { text } else { "" };
        ["MPI", part(Self::EXTENSION, "X"), "_", name, part(Self::LARGE, "_c")].concat()
    }

    pub fn name(self, rows: &str) -> CString {
        let prefix = if self.0 & Self::PROFILING != 0 { "P" } else { "" };
        CString::new([prefix, &self.title(rows)].concat()).unwrap_or_default()
    }
}

/// Defines `SIGNATURES` and `NAMES`, and exports functions that call `$wrap` with their `Arguments` and `Symbol`.
macro_rules! export_calls {
    ($wrap:ident; $($name:ident $(+$form:ident)* ($($role:tt)*) $action:expr;)+) => {
        #[allow(non_camel_case_types)]
        enum Row { $($name),+ }
        const ROWS: usize = [$(Row::$name),+].len();
        const NAMES: &str = concat!($(stringify!($name), " "),+);
        static SIGNATURES: [Signature; ROWS] = [$(Signature::new($action, &[$(export_calls!(@role $role)),*])),+];
        $(export_calls!(@form $name "MPI_" "" 0); $(export_calls!(@$form $name);)*)+

        /// Puts the arguments in an array, from their registers and from the stack.
        #[unsafe(naked)]
        unsafe extern "C" fn enter() {
            #[cfg(target_arch = "x86_64")]
            std::arch::naked_asm!(
                ".cfi_startproc", ".rept 7", "push qword ptr [rsp + 56]", ".cfi_adjust_cfa_offset 8", ".endr",
                ".irp register, r9, r8, rcx, rdx, rsi, rdi", "push \\register", ".cfi_adjust_cfa_offset 8", ".endr",
                "mov rdi, rsp", "mov esi, r11d", "call {}", "add rsp, 104", ".cfi_adjust_cfa_offset -104", "ret",
                ".cfi_endproc", sym $wrap
            );
            #[cfg(target_arch = "aarch64")]
            std::arch::naked_asm!(
                ".cfi_startproc", "stp x29, x30, [sp, -128]!", ".cfi_def_cfa_offset 128", ".cfi_offset x29, -128",
                ".cfi_offset x30, -120", "mov x29, sp", "stp x0, x1, [sp, 16]", "stp x2, x3, [sp, 32]",
                "stp x4, x5, [sp, 48]", "stp x6, x7, [sp, 64]", "ldp x0, x1, [sp, 128]", "stp x0, x1, [sp, 80]",
                "ldp x0, x1, [sp, 144]", "stp x0, x1, [sp, 96]", "ldr x0, [sp, 160]", "str x0, [sp, 112]",
                "add x0, sp, 16", "mov w1, w9", "bl {}", "ldp x29, x30, [sp], 128", ".cfi_def_cfa_offset 0",
                ".cfi_restore x29", ".cfi_restore x30", "ret", ".cfi_endproc", sym $wrap
            );
        }
    };
    (@role _) => { None };
    (@role $role:ident) => { Some(Role::$role) };
    (@c $name:ident) => { export_calls!(@form $name "MPI_" "_c" Symbol::LARGE); };
    (@x $name:ident) => { export_calls!(@form $name "MPIX_" "" Symbol::EXTENSION); };
    (@form $name:ident $prefix:literal $suffix:literal $form:expr) => {
        export_calls!(@symbol $name, concat!($prefix, stringify!($name), $suffix), $form);
        export_calls!(@symbol $name, concat!("P", $prefix, stringify!($name), $suffix), $form + Symbol::PROFILING);
    };
    (@symbol $name:ident, $symbol:expr, $form:expr) => {
        const _: () = {
            const NUMBER: u32 = Row::$name as u32 * Symbol::FORMS as u32 + $form;
            #[unsafe(naked)]
            #[unsafe(export_name = $symbol)]
            unsafe extern "C" fn export() {
                #[cfg(target_arch = "x86_64")]
                std::arch::naked_asm!("endbr64", "mov r11d, {}", "jmp {}", const NUMBER, sym enter);
                #[cfg(target_arch = "aarch64")]
                std::arch::naked_asm!("hint 34", "mov w9, {}", "b {}", const NUMBER, sym enter);
            }
        };
    };
}
pub(super) use export_calls;
