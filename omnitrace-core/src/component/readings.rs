//! Raw readings from the kernel, for the built-in components and gauges.

#![allow(unsafe_code)]

use std::fs::File;
use std::io::Read;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use omnitrace_recorder::os;

#[inline]
pub fn clock(id: libc::clockid_t) -> Option<u64> {
    Some(os::clock_ns(id))
}

#[inline]
pub fn usage(who: libc::c_int) -> Option<libc::rusage> {
    // SAFETY: all zeros are a valid `rusage`, and the pointer is to it.
    unsafe {
        let mut usage = std::mem::zeroed();
        (libc::getrusage(who, &mut usage) == 0).then_some(usage)
    }
}

#[inline]
pub fn of_thread(field: fn(libc::rusage) -> i64) -> Option<u64> {
    usage(libc::RUSAGE_THREAD).map(|usage| field(usage) as u64)
}

#[inline]
pub fn of_process(field: fn(libc::rusage) -> i64) -> Option<u64> {
    usage(libc::RUSAGE_SELF).map(|usage| field(usage) as u64)
}

/// A time of the process together with the children that it has waited for.
pub fn with_children(field: fn(libc::rusage) -> i64) -> Option<u64> {
    Some(of_process(field)? + field(usage(libc::RUSAGE_CHILDREN)?) as u64)
}

pub fn ns(time: libc::timeval) -> i64 {
    time.tv_sec * 1_000_000_000 + time.tv_usec * 1000
}

pub fn peak_bytes() -> Option<u64> {
    peak_bytes_with(|| os::protect_host(|| os::read_trimmed("/proc/self/status")))
}

/// `getrusage` is the quick way, but it remembers the program that ran before `exec` until this one outgrows it. Until
/// then `status` is asked for the text of `/proc/self/status`.
pub fn peak_bytes_with(status: impl FnOnce() -> Option<String>) -> Option<u64> {
    static INHERITED: AtomicU64 = AtomicU64::new(u64::MAX);
    let reported = of_process(|usage| usage.ru_maxrss * 1024)?;
    if reported > INHERITED.load(Relaxed) {
        return Some(reported);
    }
    let own = 1024 * status()?.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<u64>().ok()?;
    INHERITED.store(if reported > own { reported } else { 0 }, Relaxed);
    Some(own)
}

/// One number of a short file, and the file's length. Nothing is allocated, and no descriptor is kept.
fn number(path: &str, index: usize) -> Option<(u64, u64)> {
    let mut bytes = [0; 512];
    let length = os::uncancellable(|| File::open(path)?.read(&mut bytes)).ok()?;
    let word = str::from_utf8(&bytes[..length]).ok()?.split_whitespace().nth(index)?;
    Some((word.parse().ok()?, length as u64))
}

/// The virtual (0) or the resident (1) size of the process.
pub fn memory(index: usize) -> Option<u64> {
    Some(number("/proc/self/statm", index)?.0 * os::page_size() as u64)
}

/// A line of the thread's I/O counts: characters read (0) and written (1), or bytes from (4) and to (5) storage.
pub fn io(line: usize) -> Option<u64> {
    thread_local! {
        /// Reading the counts is itself counted.
        static OWN: std::cell::Cell<u64> = const { std::cell::Cell::new(0) };
    }
    let (count, length) = number("/proc/thread-self/io", 2 * line + 1)?;
    let own = OWN.replace(OWN.get() + length);
    Some(count.wrapping_sub(if line == 0 { own } else { 0 }))
}
