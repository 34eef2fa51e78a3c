//! Where the program would be without the patches, for whoever walks a stack while it is in a trampoline or a stub.

use super::{patches, stubs};

/// The offset in a stub from which it has pushed the original return address.
pub const PUSHED_FROM: usize = if cfg!(target_arch = "x86_64") { 10 } else { stubs::STUB_BYTES };

/// For the sampler, which is in another library. It changes an address and a stack pointer.
#[unsafe(no_mangle)]
extern "C" fn omnitrace_without_patches([address, stack_pointer]: &mut [usize; 2]) {
    let in_stub =
        || (stubs::original(*address), 8 * usize::from(*address % stubs::STUB_BYTES >= PUSHED_FROM));
    if let Some((origin, pushed)) = stubs::holds(*address).then(in_stub).or_else(|| patches::origin(*address))
    {
        (*address, *stack_pointer) = (origin, *stack_pointer + pushed);
    }
}

/// GCC's unwinder asks this for each frame's table. Trampolines lie outside any file, so it finds none where a signal has
/// interrupted one, as the fault of a moved instruction does. Registering tables would make every exception take a lock.
///
/// The one that is made here says that the function has called its trampoline, from the instruction that was moved.
#[cfg(all(target_arch = "x86_64", not(feature = "own-unwinder")))]
#[unsafe(no_mangle)]
unsafe extern "C" fn _Unwind_Find_FDE(address: usize, bases: *mut [usize; 3]) -> *const std::ffi::c_void {
    use std::cell::Cell;
    #[derive(Clone, Copy)]
    #[repr(C, align(8))]
    struct Table {
        common: [u8; 16],
        length_and_distance: [u32; 2],
        range: [usize; 2],
        /// The frame ends so far above the stack pointer, and the return address is the constant that follows.
        rules: [u8; 8],
        constant: usize,
    }
    const COMMON: [u8; 16] = [12, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0x78, 16, 0, 0, 0];
    thread_local!(static TABLE: Cell<Option<Table>> = const { Cell::new(None) });
    // SAFETY: this is its type, and the arguments are the unwinder's. That has read one table when it asks for the next.
    unsafe {
        let next =
            std::mem::transmute::<usize, Option<stubs::FindUnwindTable>>(stubs::FIND_UNWIND_TABLE.address());
        let found = next.map_or(std::ptr::null(), |next| next(address, bases));
        let Some((origin, pushed)) = found.is_null().then(|| patches::origin(address)).flatten() else {
            return found;
        };
        *bases = [0, 0, address];
        let (rules, constant) = ([0, 0x0c, 7, pushed as u8, 0x16, 16, 9, 0x0e], origin + 1);
        TABLE.set(Some(Table {
            common: COMMON,
            length_and_distance: [36, 20],
            range: [address, 1],
            rules,
            constant,
        }));
        TABLE
            .with(|it| (*it.as_ptr()).as_ref().map_or(found, |it| (&raw const it.length_and_distance).cast()))
    }
}
