//! The thread that folds old segments into the snapshot, so that the keeper is free to serve the rings.

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use omnitrace_journal::format::header::Shape;
use omnitrace_journal::{Compactor, Error};

use crate::local;
use crate::os::{self, Worker};

#[derive(Default)]
struct Progress {
    /// The segments before this one are to be replayed, and those before `done` have been.
    wanted: u64,
    done: u64,
    snapshot_bytes: u64,
    stop: bool,
    failure: Option<String>,
}

#[derive(Default)]
struct Shared {
    progress: Mutex<Progress>,
    changed: Condvar,
}

impl Shared {
    fn update(&self, change: impl FnOnce(&mut Progress)) {
        change(&mut os::lock(&self.progress));
        self.changed.notify_all();
    }

    fn wait_while(&self, pending: impl FnMut(&mut Progress) -> bool) -> MutexGuard<'_, Progress> {
        self.changed.wait_while(os::lock(&self.progress), pending).unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Folding {
    shared: Arc<Shared>,
    keep: u64,
    worker: Worker,
}

impl Folding {
    /// The first `keep` segments are replayed but never removed.
    pub fn start(journal: PathBuf, shape: Shape, keep: u64) -> io::Result<Self> {
        let shared = Arc::new(Shared::default());
        let theirs = shared.clone();
        let worker = Worker::spawn(c"omnitrace-fold", move || {
            let outcome =
                local::with(|_| os::protect_host(|| fold(Compactor::open(&journal, shape)?, keep, &theirs)));
            let failure = match outcome.flatten() {
                Some(outcome) => outcome.err().map(|error| error.to_string()),
                None => Some("an internal error".into()),
            };
            theirs.update(|progress| progress.failure = failure);
        })?;
        Ok(Self { shared, keep, worker })
    }

    pub fn fold_before(&self, segment: u64) {
        self.shared.update(|progress| progress.wanted = segment);
    }

    pub fn snapshot_bytes(&self) -> u64 {
        os::lock(&self.shared.progress).snapshot_bytes
    }

    /// Waits until the segments that were to go have gone.
    pub fn wait_for_commit(&self) -> io::Result<()> {
        let pending = |it: &mut Progress| it.failure.is_none() && it.wanted > it.done.max(self.keep);
        self.shared
            .wait_while(pending)
            .failure
            .clone()
            .map_or(Ok(()), |failure| Err(io::Error::other(failure)))
    }

    pub fn stop(self) {
        self.wait_for_commit().ok();
        self.shared.update(|progress| progress.stop = true);
        self.worker.join();
    }
}

fn fold(mut compactor: Compactor, keep: u64, shared: &Shared) -> Result<(), Error> {
    loop {
        let progress = shared.wait_while(|progress| !progress.stop && progress.done >= progress.wanted);
        if progress.stop {
            return Ok(());
        }
        let (next, wanted) = (progress.done + 1, progress.wanted);
        drop(progress);
        compactor.advance(next)?;
        let bytes = (next == wanted && next > keep).then(|| compactor.commit(keep)).transpose()?;
        shared.update(|progress| {
            progress.done = next;
            progress.snapshot_bytes = bytes.unwrap_or(progress.snapshot_bytes);
        });
    }
}
