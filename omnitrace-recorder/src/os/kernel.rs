//! What the kernel tells of time, the machine and this thread.

use std::ffi::CStr;
use std::mem::zeroed;

/// Reads one of the kernel's clocks, in nanoseconds.
#[inline]
pub fn clock_ns(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a local value.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// The kernel's id of this thread.
pub fn tid() -> u32 {
    // SAFETY: the call takes no arguments.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}

/// The kernel's name of this thread: at most 15 bytes.
pub fn thread_name() -> String {
    let mut name = [0u8; 16];
    // SAFETY: the kernel writes at most 16 bytes.
    unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) };
    CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned()
}

pub fn page_size() -> usize {
    // SAFETY: the call takes only a number.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// A bit for each CPU that a thread may run on, without trailing words of zeros. It is empty if the thread is gone.
pub fn cpu_mask(tid: u32) -> Vec<u64> {
    let mut mask = [0u64; 128];
    // SAFETY: the call is told the array's size.
    unsafe { libc::sched_getaffinity(tid as libc::pid_t, size_of_val(&mask), mask.as_mut_ptr().cast()) };
    mask[..mask.iter().rposition(|&word| word != 0).map_or(0, |last| last + 1)].into()
}

/// The CPUs that the main thread may run on.
pub fn allowed_cpus() -> impl Iterator<Item = usize> {
    // SAFETY: all zeros are the empty set, and the call is told its size.
    let set = unsafe {
        let mut set: libc::cpu_set_t = zeroed();
        libc::sched_getaffinity(libc::getpid(), size_of_val(&set), &mut set);
        set
    };
    // SAFETY: each number is within the set.
    (0..8 * size_of_val(&set)).filter(move |&cpu| unsafe { libc::CPU_ISSET(cpu, &set) })
}
