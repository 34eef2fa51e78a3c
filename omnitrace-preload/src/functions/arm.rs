//! The entry and the exit of a patched function on aarch64, and the unwind table of the return stubs.
//!
//! There are only the general forms. They save every register that a caller which knows its callee may count on.

use std::arch::global_asm;
use std::mem::offset_of;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::calls;
use super::patches::Patched;
use super::stubs::{self, PART_BYTES, POOL_BYTES, STUB_BYTES};

unsafe extern "C" {
    fn omnitrace_enter_patched();
    fn omnitrace_leave_patched();
}

static HAS_SVE: AtomicBool = AtomicBool::new(false);

/// Fails with what the CPU lacks.
pub fn prepare() -> Result<(), &'static str> {
    HAS_SVE.store(std::arch::is_aarch64_feature_detected!("sve"), Relaxed);
    Ok(())
}

/// The address that trampolines go to.
pub fn entry(_is_general: bool) -> usize {
    omnitrace_enter_patched as *const () as usize
}

/// The stub at this address. A function returns to its second instruction, since unwinders look at the one before.
pub fn stub(address: usize) -> [u8; STUB_BYTES] {
    let words = (omnitrace_leave_patched as *const () as usize).wrapping_sub(address + 4) / 4;
    (0xd503_201f | u128::from(0x9400_0000 | words as u32 & 0x03ff_ffff) << 32).to_le_bytes()
}

/// Gives the address to return to.
extern "C" fn enter(function: &'static Patched, return_address: usize, frame_end: usize) -> usize {
    match calls::enter(function, return_address, frame_end) {
        0 => return_address,
        stub => stub + 4,
    }
}

/// Gives the address to go on at.
extern "C" fn leave(stub: usize, frame_end: usize) -> usize {
    calls::leave(frame_end);
    stubs::original(stub)
}

global_asm!(
    include_str!("arm.s"),
    enter = sym enter,
    leave = sym leave,
    has_sve = sym HAS_SVE,
    MOVED = const offset_of!(Patched, moved),
    POOL_BYTES = const POOL_BYTES,
    PART_BYTES = const PART_BYTES,
);
