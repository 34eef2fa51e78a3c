//! The threads of this process, from `/proc`.

use super::kernel::clock_ns;
use super::private_files::with_private_files;
use super::reading::read_trimmed;

/// The kernel's ids of all threads, in order; none if they cannot be read.
pub fn tids() -> Option<Vec<u32>> {
    with_private_files(|| {
        let tasks = std::fs::read_dir("/proc/self/task").ok()?.flatten();
        let mut tids = Vec::from_iter(tasks.filter_map(|task| task.file_name().to_str()?.parse().ok()));
        tids.sort_unstable();
        Some(tids)
    })
}

/// The part of a thread's name after `omnitrace-`, if it is one of ours.
pub fn our_role(tid: u32) -> Option<String> {
    let name = read_trimmed(format!("/proc/self/task/{tid}/comm"));
    name.strip_prefix("omnitrace-").filter(|_| tid != std::process::id()).map(Into::into)
}

/// Where a thread stands in the kernel.
#[derive(Clone, Copy, PartialEq)]
pub struct BlockedAt {
    /// The number of the system call; -1 in none, as in a page fault.
    pub call: libc::c_long,
    pub stack: u64,
    pub code: u64,
}

/// None if the thread runs, or could.
pub fn blocked_at(tid: u32) -> Option<BlockedAt> {
    let text = read_trimmed(format!("/proc/self/task/{tid}/syscall"));
    let mut words = text.rsplit(' ').map(|it| u64::from_str_radix(it.strip_prefix("0x")?, 16).ok());
    let (code, stack) = (words.next()?.filter(|&it| it != 0)?, words.next()??);
    Some(BlockedAt { call: text.split_once(' ')?.0.parse().ok()?, stack, code })
}

/// The clock of a thread's CPU time, as the kernel numbers it.
pub fn cpu_clock(tid: u32) -> libc::clockid_t {
    (!tid << 3 | 6) as libc::clockid_t
}

/// The CPU time so far of those of our threads that write the journal and the reports.
pub(super) fn writers_cpu_ns() -> u64 {
    let writes = |&tid: &u32| our_role(tid).is_some_and(|role| !["gauge", "files", "gpu"].contains(&&*role));
    tids().into_iter().flatten().filter(writes).map(|tid| clock_ns(cpu_clock(tid))).sum()
}

/// A process whose main thread has called `pthread_exit` ends with its last thread. Ours must not count.
pub fn only_workers_are_left() -> bool {
    let pid = std::process::id();
    // The first test needs no descriptor: an ended thread has no working folder.
    std::fs::read_link("/proc/self/cwd").is_err()
        && omnitrace_settings::Launch::stat(pid).first().is_some_and(|state| state == "Z")
        && tids().is_some_and(|tids| tids.into_iter().all(|tid| tid == pid || our_role(tid).is_some()))
}
