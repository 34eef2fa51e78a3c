//! Messages for the user.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{fmt, io};

use omnitrace_settings::Noticeboard;

use super::host::{protect_host, with_file_io};

/// Writes to stderr without the standard library's lock, which a forked child may find held.
pub fn print(text: &str) {
    let write = || {
        let mut rest = text.as_bytes();
        while !rest.is_empty() && has_room() {
            let length = rest.len().min(libc::PIPE_BUF);
            // SAFETY: the pointer and the length are those of a slice.
            match usize::try_from(unsafe { libc::write(2, rest.as_ptr().cast(), length) }) {
                Ok(written @ 1..) => rest = &rest[written..],
                _ if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
                _ => break,
            }
        }
    };
    protect_host(|| with_file_io(write));
}

/// A pipe that nobody reads must not hold the host up for our sake. It is waited for once.
fn has_room() -> bool {
    static IS_STUCK: AtomicBool = AtomicBool::new(false);
    let wait = if IS_STUCK.load(Relaxed) { Duration::ZERO } else { Duration::from_secs(3) };
    let (end, mut stderr) =
        (Instant::now() + wait, libc::pollfd { fd: 2, events: libc::POLLOUT, revents: 0 });
    loop {
        let left = end.saturating_duration_since(Instant::now()).as_millis() as libc::c_int;
        // SAFETY: the pointer is to one local value.
        let ready = unsafe { libc::poll(&mut stderr, 1, left) };
        if ready >= 0 || io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
            IS_STUCK.store(ready == 0, Relaxed);
            return ready != 0;
        }
    }
}

/// Tells the user something, on one line.
pub fn say(message: impl fmt::Display) {
    let message = message.to_string();
    let plain = |c: char| if c.is_control() { c.escape_default().collect() } else { c.to_string() };
    print(&format!("omnitrace: {}\n", message.chars().map(plain).collect::<String>()));
}

static JOB: OnceLock<Noticeboard> = OnceLock::new();

/// Makes the process one of a job, for [`say_for_job`].
pub fn speak_with_job(job: &Noticeboard) {
    JOB.get_or_init(|| job.clone());
}

/// Says what every rank may have to say, unless another has. This asks the output folder, so it is no way to tell of a
/// disk that hangs.
pub fn say_for_job(message: impl fmt::Display) {
    let message = message.to_string();
    let is_first = |job: &Noticeboard| protect_host(|| with_file_io(|| job.claim(&message))) != Some(false);
    if JOB.get().is_none_or(is_first) {
        say(message);
    }
}
