//! The entry and the exit of a patched function on x86-64, and the unwind table of the return stubs.
//!
//! A caller that knows its callee may keep values in any register, so they change none but the flags. Their quick forms are
//! twins of the recorder's `begin_call_quickly` and `end_quickly`. For all else they save the CPU's whole state.
//!
//! The function is called anew from its stub, at the same stack pointer. So its arguments stay where they are, and the CPU
//! predicts both returns.

use std::arch::x86_64::{__cpuid_count, _xgetbv};
use std::arch::{global_asm, naked_asm};
use std::ffi::{c_int, c_void};
use std::mem::offset_of;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

use omnitrace_journal::format::record;
use omnitrace_recorder::thread::calls::{MOST_TAIL_CALLS, SPREAD};
use omnitrace_recorder::{gate, offsets as at};

use super::handlers::{self, _Unwind_GetCFA};
use super::patches::Patched;
use super::stubs::{self, INDEX, INDEX_SLOTS, POOL_BYTES, STUB_BYTES};
use super::unwinding::PUSHED_FROM;
use super::{calls, objects, throttle};

unsafe extern "C" {
    fn omnitrace_enter_patched();
    fn omnitrace_enter_patched_generally();
    fn omnitrace_leave_patched();
}

/// Which parts of the CPU's state are saved, and the room that they take.
static STATE_PARTS: AtomicU32 = AtomicU32::new(0);
static STATE_BYTES: AtomicUsize = AtomicUsize::new(0);
/// The program may have asked for traps on inexact results.
static USUAL_ROUNDING: u32 = 0x1f80;

/// Fails with what the CPU lacks.
#[allow(unused_unsafe, reason = "newer compilers make `__cpuid_count` safe")]
pub fn prepare() -> Result<(), &'static str> {
    /// x87, SSE, AVX, the three of AVX-512, and APX. Nothing that we call touches AMX's tiles.
    const WANTED: u32 = 0xe7 | 1 << 19;
    is_x86_feature_detected!("xsave").then_some(()).ok_or("this CPU lacks XSAVE")?;
    // SAFETY: the CPU has the instructions.
    unsafe {
        let parts = _xgetbv(0) as u32 & WANTED;
        let ends = (2..32)
            .filter(|it| parts >> it & 1 != 0)
            .map(|it| __cpuid_count(0xd, it))
            .map(|it| it.eax + it.ebx);
        STATE_BYTES.store(ends.max().unwrap_or(576) as usize, Relaxed);
        STATE_PARTS.store(parts, Relaxed);
    }
    Ok(())
}

/// The address that trampolines go to. The general one is taken also while nothing is recorded.
pub fn entry(is_general: bool) -> usize {
    (if is_general { omnitrace_enter_patched_generally } else { omnitrace_enter_patched }) as *const ()
        as usize
}

/// What every stub starts with: `call [rsp - 16]`, and most of `push [its return address]`.
const STUB_START: u64 = 0x35ff_f024_54ff | ((POOL_BYTES - PUSHED_FROM) as u64) << 48;

/// The stub at this address.
pub fn stub(address: usize) -> [u8; STUB_BYTES] {
    let [.., c, d] = ((POOL_BYTES - PUSHED_FROM) as u32).to_le_bytes();
    let [e, f, g, h] =
        ((omnitrace_leave_patched as *const () as usize).wrapping_sub(address + 15) as u32).to_le_bytes();
    (u128::from(STUB_START) | u128::from(u64::from_le_bytes([c, d, 0xe9, e, f, g, h, 0xcc])) << 64)
        .to_le_bytes()
}

/// An unwinder calls this for each stub that an exception passes.
#[unsafe(naked)]
unsafe extern "C" fn personality() {
    naked_asm!(".cfi_startproc", "endbr64", "mov rdi, [rsp]", "mov rdx, r8", "jmp {}", ".cfi_endproc", sym unwinds)
}

/// Unwinders tell frames apart by their stack pointers, and a stub has its caller's. So as an exception looks for its handler,
/// the stub is taken out. It is gone by the time that the frames are unwound.
unsafe extern "C" fn unwinds(unwinder: usize, actions: c_int, context: *mut c_void) -> c_int {
    const SEARCHING: c_int = 1;
    const GO_ON: c_int = 8;
    let is_searching = actions & SEARCHING != 0;
    let mut frame_end = 0;
    if objects::holding(_Unwind_GetCFA as *const () as usize)
        .is_some_and(|it| it.contains(&stubs::original(unwinder)))
    {
        // SAFETY: the context is this unwinder's.
        frame_end = unsafe { _Unwind_GetCFA(context) };
    } else if is_searching {
        // The program has an unwinder of its own, whose context we cannot read. That lies in the frame that it has started from.
        handlers::walk(&mut |frame| {
            let is_it = stubs::holds(frame.address) && frame.stack_pointer > context.addr();
            frame_end = if is_it { frame.stack_pointer } else { 0 };
            !is_it
        });
    }
    if frame_end != 0 && is_searching {
        // SAFETY: a frame's last word is its return address.
        unsafe {
            calls::restore_and(std::ptr::with_exposed_provenance_mut(frame_end - 8), || {
                calls::unwind(frame_end)
            })
        };
    } else if frame_end != 0 {
        calls::unwind(frame_end);
    }
    GO_ON
}

global_asm!(
    include_str!("x86.s"),
    personality = sym personality,
    enter = sym calls::enter,
    leave = sym calls::leave,
    gate = sym gate::PAGE,
    distance = sym calls::DISTANCE,
    timed_below = sym throttle::TIMED_BELOW,
    index = sym INDEX,
    state_parts = sym STATE_PARTS,
    state_bytes = sym STATE_BYTES,
    usual_rounding = sym USUAL_ROUNDING,
    INDEX_MASK = const 4 * (INDEX_SLOTS - 1),
    POOL_BYTES = const POOL_BYTES,
    PUSHED_FROM = const PUSHED_FROM,
    STUB_START = const STUB_START,
    MOST_TAIL_CALLS = const MOST_TAIL_CALLS,
    SPREAD = const SPREAD,
    END = const record::END,
    ITS_NAME = const offset_of!(Patched, name),
    MOVED = const offset_of!(Patched, moved),
    ENTRY = const at::ENTRY,
    QUICK = const at::QUICK,
    HIGH = const at::HIGH,
    CHUNK = const at::CHUNK,
    USED = const at::USED,
    TOP = const at::TOP,
    LAST = const at::LAST,
    SERIAL = const at::SERIAL,
    TOKEN = const at::TOKEN,
    NAME = const at::NAME,
    CALL = const at::CALL,
    FRAME_END = const at::FRAME_END,
    OPEN_BYTES = const at::OPEN_BYTES,
    COMMITTED = const at::COMMITTED,
    FIRST_WORD = const at::FIRST_WORD,
    BEGIN = const at::BEGIN,
    BUSY = const at::BUSY,
    WORDS = const at::WORDS,
    RECORDED = const at::RECORDED,
    SERIAL_STEP = const at::SERIAL_STEP,
);
