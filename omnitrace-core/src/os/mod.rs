//! System calls, and the care that keeps them from being felt by the host.

#![allow(unsafe_code)]

mod descriptor;
mod forking;
mod worker;

use std::cell::Cell;
use std::ffi::{CStr, CString, c_void};
use std::fs::File;
use std::mem::zeroed;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering::*};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fmt, io, ptr};

pub use descriptor::{Descriptor, FileLock, KeptFile};
pub use forking::{Page, count_fork, forks, is_unknown_child};
pub use worker::{Worker, only_workers_are_left};

unsafe extern "C" {
    fn pthread_setcancelstate(state: libc::c_int, old: *mut libc::c_int) -> libc::c_int;
}
const PTHREAD_CANCEL_DISABLE: libc::c_int = 1;

/// Locks a mutex. Our state stays usable after a panic, and the host must not get a second one.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

thread_local! {
    static CONTAINED: Cell<bool> = const { Cell::new(false) };
}

/// Runs work on a host thread, keeping `errno` and stopping a panic.
#[inline]
pub fn contained<R>(work: impl FnOnce() -> R) -> Option<R> {
    // SAFETY: the call takes no arguments, and points to this thread's `errno`.
    let errno = unsafe { libc::__errno_location() };
    // SAFETY: as above.
    let (before, outer) = (unsafe { *errno }, CONTAINED.replace(true));
    let result = catch_unwind(AssertUnwindSafe(work)).ok();
    CONTAINED.set(outer);
    // SAFETY: as above.
    unsafe { *errno = before };
    result
}

/// Whether this thread is doing our work rather than the host's.
#[inline]
pub fn is_contained() -> bool {
    CONTAINED.get()
}

/// Runs work with calls at which `pthread_cancel` would act. Our frames cannot be unwound like that.
pub fn uncancellable<R>(work: impl FnOnce() -> R) -> R {
    let mut state = 0;
    // SAFETY: the pointer is to a local value.
    unsafe { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut state) };
    let result = work();
    // SAFETY: as above.
    unsafe { pthread_setcancelstate(state, &mut state) };
    result
}

/// [`contained`], for work that writes to files: it cannot be cancelled, and a file-size limit or a closed
/// pipe gives it an error and the host no signal.
pub fn shielded<R>(work: impl FnOnce() -> R) -> Option<R> {
    const SIGNALS: [libc::c_int; 2] = [libc::SIGXFSZ, libc::SIGPIPE];
    let without_signals = || {
        let (mut mask, mut pending) = (signals(&[]), signals(&[]));
        // SAFETY: every pointer is to a local value.
        unsafe {
            libc::pthread_sigmask(libc::SIG_BLOCK, &signals(&SIGNALS), &mut mask);
            libc::sigpending(&mut pending);
        }
        let result = contained(work);
        // SAFETY: every pointer is to a local value or null, where null is allowed.
        unsafe {
            for signal in SIGNALS.into_iter().filter(|&signal| libc::sigismember(&pending, signal) == 0) {
                libc::sigtimedwait(&signals(&[signal]), ptr::null_mut(), &zeroed());
            }
            libc::pthread_sigmask(libc::SIG_SETMASK, &mask, ptr::null_mut());
        }
        result
    };
    contained(|| uncancellable(without_signals))?
}

fn signals(members: &[libc::c_int]) -> libc::sigset_t {
    // SAFETY: all zeros are the empty set.
    let mut set = unsafe { zeroed() };
    for &signal in members {
        // SAFETY: the set is a local value.
        unsafe { libc::sigaddset(&mut set, signal) };
    }
    set
}

/// Writes to stderr without the standard library's lock, which a forked child may find held.
pub fn print(text: &str) {
    shielded(|| {
        let mut rest = text.as_bytes();
        while !rest.is_empty() {
            // SAFETY: the pointer and the length are those of a slice.
            match usize::try_from(unsafe { libc::write(2, rest.as_ptr().cast(), rest.len()) }) {
                Ok(written @ 1..) => rest = &rest[written..],
                _ if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
                _ => break,
            }
        }
    });
}

/// Tells the user something, on one line.
pub fn say(message: impl fmt::Display) {
    let message = message.to_string();
    let plain = |c: char| if c.is_control() { c.escape_default().collect() } else { c.to_string() };
    print(&format!("omnitrace: {}\n", message.chars().map(plain).collect::<String>()));
}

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

/// The one line of a file in `/proc` or `/sys`; empty if it cannot be read.
pub fn line(path: impl AsRef<Path>) -> String {
    String::from_utf8_lossy(&uncancellable(|| std::fs::read(path)).unwrap_or_default())
        .trim_end_matches('\n')
        .into()
}

/// Creates a file that only this user can read, for reading and writing.
pub fn create_private(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create_new(true).mode(0o600).open(path)
}

/// Whether a mapped file in this folder can be written without the network and, once its blocks are
/// reserved, without more space. Copy-on-write file systems fail the second test, with SIGBUS.
pub fn suits_mapping(folder: &Path) -> bool {
    const TYPES: [i64; 5] = [0xef53, 0x5846_5342, 0x0102_1994, 0x794c_7630, 0xf2f5_2010]; // ext4 xfs tmpfs overlay f2fs
    let Ok(path) = CString::new(folder.as_os_str().as_bytes()) else { return false };
    // SAFETY: all zeros are a valid `statfs`, and the path ends in NUL.
    unsafe {
        let mut facts: libc::statfs = zeroed();
        libc::statfs(path.as_ptr(), &mut facts) == 0 && TYPES.contains(&(facts.f_type as _))
    }
}

/// Runs `hook` when the process exits.
pub fn at_exit(hook: extern "C" fn()) {
    // SAFETY: the hook is a plain function.
    unsafe { libc::atexit(hook) };
}

/// Runs the hooks around each `fork`.
pub fn at_fork(before: extern "C" fn(), in_parent: extern "C" fn(), in_child: extern "C" fn()) {
    // SAFETY: the hooks are plain functions.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}

/// Runs `hook` when this thread ends, after the destructors of its thread-locals. The hook is the same on
/// every call.
pub fn at_thread_end(hook: extern "C" fn(*mut c_void)) {
    const NO_KEY: u32 = u32::MAX;
    static KEY: AtomicU32 = AtomicU32::new(NO_KEY);
    // SAFETY: the hook is a plain function, and only a key that was created is used.
    unsafe {
        let mut key = KEY.load(Acquire);
        if key == NO_KEY {
            if libc::pthread_key_create(&mut key, Some(hook)) != 0 {
                return;
            }
            if let Err(first) = KEY.compare_exchange(NO_KEY, key, AcqRel, Acquire) {
                libc::pthread_key_delete(std::mem::replace(&mut key, first));
            }
        }
        libc::pthread_setspecific(key, ptr::dangling());
    }
}

pub fn page_size() -> usize {
    // SAFETY: the call takes only a number.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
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
