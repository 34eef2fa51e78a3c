//! `syscall`, through which Rust's locks, channels, scopes and parks wait, and C++'s futures and atomics.
//!
//! Any other system call is handed on by a jump: it may come back twice, or on another stack.
//!
//! A futex does not say what it is for. Rust's locks are known by the values that they wait on, and the rest counts as a
//! condition.

use std::arch::{asm, naked_asm};
use std::ffi::{c_int, c_long};
use std::mem::transmute;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use libc::{
    FUTEX_CLOCK_REALTIME, FUTEX_PRIVATE_FLAG, FUTEX_WAIT, FUTEX_WAIT_BITSET, FUTEX_WAKE, FUTEX_WAKE_BITSET,
};
use omnitrace_journal::format::fact::{Fact, Primitive};

use super::blocked::{self, Blocked};
use super::export::word;
use super::meetings;
use crate::next;
use crate::region::{Site, WAITS};

/// It is 0 until the constructor has run.
static NEXT: AtomicUsize = AtomicUsize::new(0);

pub fn start() {
    NEXT.store(next::find(c"syscall"), Relaxed);
}

#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn syscall() {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        ".cfi_startproc", "endbr64", "mov rax, [rip + {next}]", "test rax, rax", "jz {early}",
        "cmp edi, {number}", "je 2f", "jmp rax", "2:", "mov rdi, [rsp]", "jmp {futex}", ".cfi_endproc",
        next = sym NEXT, early = sym early, futex = sym futex, number = const libc::SYS_futex
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        ".cfi_startproc", "hint 34", "adrp x16, {next}", "ldr x16, [x16, :lo12:{next}]", "cbnz x16, 3f", "b {early}",
        "3:", "cmp w0, {number}", "b.eq 2f", "br x16", "2:", "mov x0, x30", "b {futex}", ".cfi_endproc",
        next = sym NEXT, early = sym early, futex = sym futex, number = const libc::SYS_futex
    );
}

/// For an allocator or a sanitizer that is starting, when the loader cannot be asked for anything.
unsafe extern "C" fn early(
    number: c_long,
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
) -> c_long {
    let result: c_long;
    // SAFETY: this is the kernel's convention, and the arguments are the program's.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!(
            "syscall", inout("rax") number => result, in("rdi") a, in("rsi") b, in("rdx") c, in("r10") d, in("r8") e,
            in("r9") f, out("rcx") _, out("r11") _
        );
        #[cfg(target_arch = "aarch64")]
        asm!(
            "svc 0", in("x8") number, inout("x0") a => result, in("x1") b, in("x2") c, in("x3") d, in("x4") e,
            in("x5") f
        );
        if result < 0 && result > -4096 {
            *libc::__errno_location() = -result as c_int;
            return -1;
        }
    }
    result
}

unsafe extern "C-unwind" fn futex(
    caller: usize,
    address: usize,
    operation: usize,
    value: usize,
    timeout: usize,
    other: usize,
    bits: usize,
) -> c_long {
    type Syscall = unsafe extern "C-unwind" fn(c_long, ...) -> c_long;
    static SITE: Site = Site::new(&WAITS, "futex_wait");
    // SAFETY: this is its type, and the arguments are the program's.
    let call = || unsafe {
        transmute::<usize, Syscall>(NEXT.load(Relaxed))(
            libc::SYS_futex,
            address,
            operation,
            value,
            timeout,
            other,
            bits,
        )
    };
    // If the word has changed before the thread could sleep, another thread has done that.
    let was_let_go =
        |result| result == 0 || std::io::Error::last_os_error().raw_os_error() == Some(libc::EAGAIN);
    let sleep = || meetings::wait([address, 0], call, was_let_go);
    match operation as c_int & !(FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME) {
        FUTEX_WAKE | FUTEX_WAKE_BITSET => {
            meetings::release(address);
            blocked::release_if_awaited(address)
        }
        FUTEX_WAIT | FUTEX_WAIT_BITSET if blocked::is_wanted(caller) => {
            let is_rust = operation as c_int == FUTEX_WAIT_BITSET | FUTEX_PRIVATE_FLAG
                && other == 0
                && bits as i32 == -1;
            // SAFETY: the program is about to sleep on that word.
            let is_lock = is_rust && timeout == 0 && unsafe { is_lock(address, value as u32) };
            let on = if is_lock { Primitive::Lock } else { Primitive::Condition };
            if let Some(wait) = Blocked::begin(&SITE, on, address) {
                let result = sleep();
                // SAFETY: the kernel has just read the word, and the caller is about to.
                let has_counted = is_lock
                    && value as u32 == CONTENDED
                    && result == 0
                    && unsafe { word(address, 0) } > CONTENDED;
                let condition = Fact::Waits { on: Primitive::Condition, object: address as u64 };
                wait.end(result == 0, has_counted.then_some(condition));
                return result;
            }
        }
        FUTEX_WAIT | FUTEX_WAIT_BITSET => return sleep(),
        _ => {}
    }
    call()
}

/// What a `Mutex` waits on. So does a `Condvar` after two notifications, but its word goes on to 3.
const CONTENDED: u32 = 2;

/// Whether Rust's standard library waits for a `Mutex` or an `RwLock` like this.
unsafe fn is_lock(address: usize, value: u32) -> bool {
    const READERS_WAIT: u32 = 1 << 30;
    const WRITERS_WAIT: u32 = 1 << 31;
    const WRITTEN: u32 = READERS_WAIT - 1;
    // With all bits set it is more likely a parked thread.
    let is_held = |state: u32| matches!(state & WRITTEN, 1..1024 | WRITTEN) && state != u32::MAX;
    let is_writer = || {
        // SAFETY: a writer sleeps on the word after the state, and this one is on the same page.
        let state = (address >= 4096 && address % 4096 >= 4 && address.is_multiple_of(4))
            .then(|| unsafe { word(address - 4, 0) });
        state.is_some_and(|state| state & WRITERS_WAIT != 0 && is_held(state))
    };
    value == CONTENDED || value & READERS_WAIT != 0 && is_held(value) || is_writer()
}
