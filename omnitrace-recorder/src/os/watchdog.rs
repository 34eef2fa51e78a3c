//! Work that the host waits for only while it gets on.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::locks::lock;
use super::own_stack::with_room;
use super::tasks::writers_cpu_ns;
use super::worker::Worker;

/// Work is given up when it has stood still for this long, as it does on a file system that no longer answers.
pub const STANDSTILL: Duration = Duration::from_secs(15);
/// Waits are counted in these steps, so a process that was stopped and continued loses only one.
const STEP: Duration = Duration::from_millis(250);
/// More CPU time than our threads take in that time when they have nothing to do.
const PROGRESS_NS: u64 = 10_000_000;

/// Why work has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unfinished {
    Panicked,
    /// It may go on later.
    StoodStill,
}

/// Runs `work` on a thread of ours and waits for it.
///
/// The work runs on this thread instead if no other has taken it up within one step. That is so when the dynamic
/// loader's lock is held, which the work may need: this thread holds it in a library's constructor or destructor.
pub fn unless_stuck<R: Send + 'static>(work: impl FnOnce() -> R + Send + 'static) -> Result<R, Unfinished> {
    let shared = Arc::new((Mutex::new(Some(work)), Mutex::new(None)));
    let theirs = shared.clone();
    let on_worker = move || {
        // SAFETY: the pointers are to a function and to a local value.
        unsafe { libc::dladdr(writers_cpu_ns as *const _, &mut std::mem::zeroed()) };
        let work = lock(&theirs.0).take();
        let result = work.map(|work| work());
        *lock(&theirs.1) = result;
    };
    // One of our threads may be the one that the work joins.
    let worker = (!Worker::is_calling()).then(|| Worker::spawn(c"omnitrace-end", on_worker).ok()).flatten();
    let mut worker = worker.and_then(|worker| worker.join_within(STEP).err());
    let unclaimed = lock(&shared.0).take();
    if let Some(work) = unclaimed {
        return Ok(with_room(work));
    }
    let (mut still, mut cpu_ns) = (Duration::ZERO, 0u64);
    while let Some(running) = worker.take_if(|_| still < STANDSTILL) {
        worker = running.join_within(STEP).err();
        still += STEP;
        if let Some(now) = worker.as_ref().map(|_| with_room(writers_cpu_ns))
            && now.abs_diff(cpu_ns) > PROGRESS_NS
        {
            (still, cpu_ns) = (Duration::ZERO, now);
        }
    }
    lock(&shared.1).take().ok_or(if worker.is_some() { Unfinished::StoodStill } else { Unfinished::Panicked })
}

#[cfg(test)]
mod tests {
    use std::panic::{catch_unwind, resume_unwind};

    use super::*;

    #[test]
    fn a_panic_is_not_taken_for_a_standstill() {
        assert_eq!(unless_stuck(|| 7), Ok(7));
        // On a busy machine the work may fall to this thread, and its panic with it.
        let outcome = catch_unwind(|| unless_stuck::<()>(|| resume_unwind(Box::new(()))));
        assert_eq!(outcome.unwrap_or(Err(Unfinished::Panicked)), Err(Unfinished::Panicked));
    }
}
