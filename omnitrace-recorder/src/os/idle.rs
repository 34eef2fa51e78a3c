//! Time that nobody else wants.

use std::io;
use std::mem::zeroed;

use super::reading::KernelFile;

/// Tells a thread whether there is a core to spare.
pub struct IdleTime {
    load: KernelFile,
    cores: usize,
}

impl IdleTime {
    /// From now on any other thread goes before the calling one. There is no way back.
    pub fn for_this_thread() -> io::Result<Self> {
        // SAFETY: the pointer is to a local value, in which all zeros are valid.
        match unsafe { libc::pthread_setschedparam(libc::pthread_self(), libc::SCHED_IDLE, &zeroed()) } {
            0 => {}
            error => return Err(io::Error::from_raw_os_error(error)),
        }
        let cores = std::thread::available_parallelism()?.get();
        Ok(Self { load: KernelFile::open("/proc/loadavg"), cores })
    }

    /// Whether the machine's runnable threads, this one among them, fit on the cores that the process may use. The priority
    /// alone would not do: such a thread still uses up a container's quota, and may lose its core while it holds a lock.
    pub fn is_there(&self) -> bool {
        let runnable = || self.load.held_text()?.split([' ', '/']).nth(3)?.parse::<usize>().ok();
        self.cores > 1 && runnable().is_some_and(|threads| threads <= self.cores)
    }
}
