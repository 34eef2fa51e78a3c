//! The thread that folds old segments into the snapshot, so that the keeper is free to serve the rings.

use std::io;
use std::path::Path;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use omnitrace_journal::format::header::Shape;
use omnitrace_journal::{Compactor, Error};

use crate::local;
use crate::os::{self, KeptFile, Worker};

/// After a failure it pauses for a tenth of the time that it has been failing, within these bounds.
const PAUSES: (Duration, Duration) = (Duration::from_millis(5), Duration::from_secs(5));

#[derive(Default)]
struct Progress {
    /// The segments before this one are to be replayed, and those before `done` have been.
    wanted: u64,
    done: u64,
    snapshot_bytes: u64,
    stop: bool,
    /// Since when every step has failed, and why the last one did.
    failure: Option<(Instant, Error)>,
}

struct Shared {
    progress: Mutex<Progress>,
    changed: Condvar,
    compactor: Mutex<Compactor>,
    keep: u64,
}

impl Shared {
    fn update(&self, change: impl FnOnce(&mut Progress)) {
        change(&mut os::lock(&self.progress));
        self.changed.notify_all();
    }

    fn wait_while(&self, pending: impl FnMut(&mut Progress) -> bool) -> MutexGuard<'_, Progress> {
        let progress = Worker::resting(|| self.changed.wait_while(os::lock(&self.progress), pending));
        progress.unwrap_or_else(PoisonError::into_inner)
    }

    /// Folds the next segment. Returns whether that went well.
    fn step(&self) -> bool {
        let next = os::lock(&self.progress).done + 1;
        let outcome = os::protect_host(|| os::lock(&self.compactor).fold(next, self.keep));
        let outcome = outcome.unwrap_or_else(|| Err(io::Error::other("an internal error").into()));
        let is_ok = outcome.is_ok();
        self.update(|progress| match outcome {
            Ok(bytes) => {
                (progress.done, progress.failure) = (next, None);
                progress.snapshot_bytes = bytes.unwrap_or(progress.snapshot_bytes);
            }
            Err(error) => {
                progress.failure = Some((progress.failure.take().map_or_else(Instant::now, |it| it.0), error))
            }
        });
        is_ok
    }

    fn serve(&self) {
        while !self.wait_while(|progress| !progress.stop && progress.done >= progress.wanted).stop {
            if !self.step() {
                let progress = os::lock(&self.progress);
                let failing = progress.failure.as_ref().map_or(Duration::ZERO, |failure| failure.0.elapsed());
                let pause = (failing / 10).clamp(PAUSES.0, PAUSES.1);
                Worker::resting(|| drop(self.changed.wait_timeout_while(progress, pause, |it| !it.stop)));
            }
        }
    }
}

pub struct Folding {
    shared: Arc<Shared>,
    /// `None` until there is work, and for as long as no thread can be had. Then whoever waits does the work.
    worker: Option<Worker>,
}

impl Folding {
    /// The first `keep` segments are replayed but never removed. Of the others, the calls of `slow_ns` or more stay.
    pub fn new(journal: &Path, shape: Shape, keep: u64, slow_ns: Option<u64>) -> Self {
        let compactor =
            Mutex::new(Compactor::new(journal, shape, KeptFile::source).keeping_slow_calls(slow_ns));
        let shared = Shared { progress: Mutex::default(), changed: Condvar::new(), compactor, keep };
        Self { shared: shared.into(), worker: None }
    }

    pub fn fold_before(&mut self, segment: u64) {
        self.shared.update(|progress| progress.wanted = segment);
        if self.worker.is_none() {
            let shared = self.shared.clone();
            self.worker = Worker::spawn(c"omnitrace-fold", move || _ = local::with(|_| shared.serve())).ok();
        }
    }

    pub fn snapshot_bytes(&self) -> u64 {
        os::lock(&self.shared.progress).snapshot_bytes
    }

    /// The first segment that has not been folded.
    pub fn done(&self) -> u64 {
        os::lock(&self.shared.progress).done
    }

    /// Waits until those of the segments before `end` that were to go have gone.
    pub fn wait_for(&self, end: u64) -> io::Result<()> {
        let is_pending = |progress: &Progress| end.min(progress.wanted) > progress.done.max(self.shared.keep);
        while self.worker.is_none() && is_pending(&os::lock(&self.shared.progress)) && self.shared.step() {}
        let progress = self.shared.wait_while(|progress| progress.failure.is_none() && is_pending(progress));
        let Some((_, error)) = progress.failure.as_ref().filter(|_| is_pending(&progress)) else {
            return Ok(());
        };
        let code = if let Error::Io(error) = error { error.raw_os_error() } else { None };
        Err(code.map_or_else(
            || io::Error::other(format!("a segment cannot be folded: {error}")),
            io::Error::from_raw_os_error,
        ))
    }

    /// Ends the thread once the segments that were to go have gone. More work starts another.
    pub fn stop(&mut self) {
        self.wait_for(u64::MAX).ok();
        if let Some(worker) = self.worker.take() {
            self.shared.update(|progress| progress.stop = true);
            worker.join();
            self.shared.update(|progress| progress.stop = false);
        }
    }
}
