//! System calls, and the care that keeps them from being felt by the host.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_void};
use std::fs::File;
use std::mem::zeroed;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fmt, io, ptr};

unsafe extern "C" {
    fn pthread_setcancelstate(state: libc::c_int, old: *mut libc::c_int) -> libc::c_int;
}
const PTHREAD_CANCEL_DISABLE: libc::c_int = 1;

/// Locks a mutex. Our state stays usable after a panic, and the host must not get a second one.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs work on a host thread, keeping `errno` and stopping a panic.
pub fn contained<R>(work: impl FnOnce() -> R) -> Option<R> {
    // SAFETY: the pointer is to this thread's `errno`.
    let errno = unsafe { *libc::__errno_location() };
    let result = catch_unwind(AssertUnwindSafe(work)).ok();
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = errno };
    result
}

/// [`contained`], for work that writes to files: it cannot be cancelled, and a file-size limit or a closed
/// pipe gives it an error and the host no signal.
pub fn shielded<R>(work: impl FnOnce() -> R) -> Option<R> {
    const SIGNALS: [libc::c_int; 2] = [libc::SIGXFSZ, libc::SIGPIPE];
    contained(|| {
        let (mut mask, mut pending, mut cancel) = (signals(&[]), signals(&[]), 0);
        // SAFETY: every pointer is to a local value.
        unsafe {
            pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut cancel);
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
            pthread_setcancelstate(cancel, &mut cancel);
        }
        result
    })?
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
    String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).trim_end_matches('\n').into()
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

/// A thread of ours. It takes none of the host's signals.
///
/// The standard library's threads take the dynamic loader's lock as they start, so one could not help a
/// host thread that records from a library's constructor.
#[derive(Debug)]
pub struct Worker(libc::pthread_t);

// SAFETY: any thread may join a `pthread_t`, which some C libraries define as a pointer.
unsafe impl Send for Worker {}

impl Worker {
    pub fn spawn(name: &'static CStr, work: impl FnOnce() + Send + 'static) -> io::Result<Self> {
        type Work = Box<dyn FnOnce() + Send>;
        extern "C" fn run(work: *mut c_void) -> *mut c_void {
            // SAFETY: `spawn` made this pointer from a box, and gave it to this thread alone.
            contained(unsafe { Box::from_raw(work.cast::<Work>()) });
            ptr::null_mut()
        }
        let work: Work = Box::new(move || {
            // SAFETY: the name ends in NUL.
            unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) };
            work();
        });
        let work = Box::into_raw(Box::new(work));
        // SAFETY: the other pointers are to local values. The box is taken back only if no thread got it.
        unsafe {
            let (mut thread, mut all, mut mask) = (zeroed(), zeroed(), zeroed());
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut mask);
            let error = libc::pthread_create(&mut thread, ptr::null(), run, work.cast());
            libc::pthread_sigmask(libc::SIG_SETMASK, &mask, ptr::null_mut());
            if error != 0 {
                drop(Box::from_raw(work));
                return Err(io::Error::from_raw_os_error(error));
            }
            Ok(Self(thread))
        }
    }

    pub fn join(self) {
        // SAFETY: the thread is joinable, and `self` is used up.
        unsafe { libc::pthread_join(self.0, ptr::null_mut()) };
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
    use std::sync::atomic::{AtomicU32, Ordering::*};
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
