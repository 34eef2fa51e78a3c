//! Errors that may pass, and how long it is worth holding up the host for one.

use std::io;
use std::time::{Duration, Instant};

/// Whether another try may go better, with nobody having changed a setting or a permission.
fn may_pass(error: &io::Error) -> bool {
    use libc::{EAGAIN, EBUSY, EDQUOT, EINTR, EIO, EMFILE, ENFILE, ENOMEM, ENOSPC, ESTALE, ETIMEDOUT};
    let passing = [EAGAIN, EBUSY, EDQUOT, EINTR, EIO, EMFILE, ENFILE, ENOMEM, ENOSPC, ESTALE, ETIMEDOUT];
    error.raw_os_error().is_some_and(|code| passing.contains(&code))
}

/// One allowance of time for steps that cannot be put off, at the start and the end of a recording.
#[derive(Clone, Copy, Debug)]
pub struct Deadline(Instant);

impl Deadline {
    const PAUSE: Duration = Duration::from_millis(5);

    pub fn at(end: Instant) -> Self {
        Self(end)
    }

    /// Repeats a step for as long as its error may pass and there is time.
    pub fn retry<T>(self, mut step: impl FnMut() -> io::Result<T>) -> io::Result<T> {
        loop {
            match step() {
                Err(error) if may_pass(&error) && Instant::now() < self.0 => std::thread::sleep(Self::PAUSE),
                outcome => return outcome,
            }
        }
    }
}
