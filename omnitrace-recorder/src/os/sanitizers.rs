//! The sanitizers, and the allocator, that the host may have been built with, and the patches that it may have got.

/// The address of a function that need not exist, or 0. Asking the dynamic loader would take its lock.
macro_rules! weak {
    ($name:literal) => {{
        let address: usize;
        // SAFETY: the instructions read the symbol's slot in the global offset table.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            std::arch::asm!(
                concat!(".weak ", $name),
                concat!("mov {}, qword ptr [rip + ", $name, "@GOTPCREL]"),
                out(reg) address,
                options(pure, nomem, nostack, preserves_flags)
            );
            #[cfg(target_arch = "aarch64")]
            std::arch::asm!(
                concat!(".weak ", $name),
                concat!("adrp {0}, :got:", $name),
                concat!("ldr {0}, [{0}, :got_lo12:", $name, "]"),
                out(reg) address,
                options(pure, nomem, nostack, preserves_flags)
            );
        }
        address
    }};
}

/// Whether the host has ThreadSanitizer or MemorySanitizer, which cannot bear a signal handler that they do not know.
pub fn watch_signal_handlers() -> bool {
    weak!("__tsan_init") | weak!("__msan_init") != 0
}

/// Whether the host has ThreadSanitizer. Linked into a program, it starts each thread through our wrapper of
/// `pthread_create`, and faults if the thread calls it before that start.
pub fn must_start_threads() -> bool {
    weak!("__tsan_init") != 0
}

/// Whether the host has replaced the C library's allocator. A fork may leave the locks of another held, as it does
/// those of many sanitizers, which a program that has only one thread never meets.
pub(super) fn has_other_allocator() -> bool {
    ![0, libc::malloc as *const () as usize].contains(&weak!("__libc_malloc"))
}

/// The C library's `pthread_mutex_unlock`, if it is not safe to ask the loader for the next one. Another allocator unlocks
/// as it starts, and before glibc 2.34 the loader would allocate.
pub fn unlock_for_allocator() -> Option<usize> {
    Some(weak!("__pthread_mutex_unlock"))
        .filter(|&it| it != 0 && has_other_allocator() && !must_start_threads())
}

/// For an address in code that stands in for a patched function's: where the program would be without that, and its
/// stack pointer there. Safe in a signal handler.
#[inline]
pub fn without_patches(mut place: [u64; 2]) -> [u64; 2] {
    type Translate = extern "C" fn(&mut [u64; 2]);
    let address = weak!("omnitrace_without_patches");
    // SAFETY: this is its type in `libomnitrace-preload.so`.
    let translate = unsafe { std::mem::transmute::<usize, Option<Translate>>(address) };
    translate.inspect(|translate| translate(&mut place));
    place
}

/// Whether there is anything to hide our work from.
#[inline]
pub(super) fn checks_leaks_or_races() -> bool {
    weak!("__lsan_disable") | weak!("AnnotateIgnoreWritesBegin") != 0
}

/// Keeps what this thread does from both checks, or stops that. Calls nest.
#[cold]
#[inline(never)]
pub(super) fn hide(hide: bool) {
    if hide {
        hide_allocations(true);
    }
    hide_accesses(hide);
    if !hide {
        hide_allocations(false);
    }
}

/// Keeps what this thread allocates out of the host's leak check, or stops that.
///
/// Our names live for ever, and a forked child cannot free what its parent's threads had. Our own sanitized builds
/// are checked like any program.
fn hide_allocations(hide: bool) {
    let address = if hide { weak!("__lsan_disable") } else { weak!("__lsan_enable") };
    // SAFETY: both take no arguments.
    let function = unsafe { std::mem::transmute::<usize, Option<extern "C" fn()>>(address) };
    function.filter(|_| !cfg!(sanitized)).inspect(|function| function());
}

/// The same for the host's race check. It sees our calls to the C library, but not what orders them.
fn hide_accesses(hide: bool) {
    type Annotation = extern "C" fn(file: *const libc::c_char, line: libc::c_int);
    let address = if hide { weak!("AnnotateIgnoreWritesBegin") } else { weak!("AnnotateIgnoreWritesEnd") };
    // SAFETY: both have this type. To ThreadSanitizer they stand for reads too.
    let function = unsafe { std::mem::transmute::<usize, Option<Annotation>>(address) };
    function.filter(|_| !cfg!(sanitized)).inspect(|function| function(c"".as_ptr(), 0));
}
