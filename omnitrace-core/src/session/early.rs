//! The thread that writes the trace while the program runs, in time that nobody else wants.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crossbeam_utils::sync::{Parker, Unparker};
use omnitrace_journal::Journal;
use omnitrace_recorder::keeper::{Keeper, lasting_segments};
use omnitrace_recorder::local;
use omnitrace_recorder::os::{self, IdleTime, KeptFile, Worker};
use omnitrace_report::{EarlyTrace, Sink};
use omnitrace_settings::Settings;

use crate::source::interface::PATIENCE;

/// Each pause without work is twice as long as the one before, within these bounds.
const PAUSES: (Duration, Duration) = (Duration::from_micros(500), Duration::from_millis(100));
/// It leaves this much of the disk to the program and the journal, and looks this often.
const FREE_BYTES: u64 = 2 << 30;
const LOOK_EVERY: Duration = Duration::from_millis(250);

#[derive(Default)]
struct Shared {
    stop: AtomicBool,
    /// `None` until the recording has grown long.
    worker: Mutex<Option<Worker>>,
    /// What the thread has left.
    trace: Mutex<Option<EarlyTrace>>,
}

pub struct EarlyTracing {
    shared: Arc<Shared>,
    wake: Unparker,
}

impl EarlyTracing {
    pub fn prepare(journal: &Path, settings: &Settings, keeper: &Keeper) -> Option<Self> {
        let segments =
            Some(lasting_segments(settings)).filter(|&it| it > 0 && EarlyTrace::suits(journal, settings))?;
        let (shared, parker, journal) = (Arc::<Shared>::default(), Parker::new(), PathBuf::from(journal));
        let this = Self { shared: shared.clone(), wake: parker.unparker().clone() };
        keeper.when_long(Box::new(move || {
            let (mut worker, theirs) = (os::lock(&shared.worker), shared.clone());
            let work = move |_: &mut _| {
                let trace = follow(&journal, segments, &parker, &theirs.stop);
                *os::lock(&theirs.trace) = trace;
            };
            if !shared.stop.load(SeqCst) {
                *worker = Worker::spawn(c"omnitrace-trace", move || _ = local::with(work)).ok();
            }
        }));
        Some(this)
    }

    /// Ends the thread, and returns what it has written.
    pub fn finish(self) -> Option<EarlyTrace> {
        self.shared.stop.store(true, SeqCst);
        self.wake.unpark();
        let worker = os::lock(&self.shared.worker).take()?;
        worker.join_within(PATIENCE).ok()?;
        os::lock(&self.shared.trace).take()
    }
}

/// Goes through the first `segments`, which stay in the timeline whatever comes.
fn follow(journal: &Path, segments: u64, parker: &Parker, stop: &AtomicBool) -> Option<EarlyTrace> {
    let create = |path: &Path| {
        let file = File::options().append(true).create_new(true).open(path)?;
        Ok(Box::new(KeptFile::new(file, path.into())?) as Sink)
    };
    let mut trace = EarlyTrace::start(&Journal::open_own(journal).ok()?, KeptFile::source, create).ok()?;
    let idle_time = IdleTime::for_this_thread().ok()?;
    let (mut pause, mut next_look) = (PAUSES.0, Instant::now());
    while !stop.load(SeqCst) && trace.segment() < segments {
        if next_look <= Instant::now() {
            (os::free_bytes(journal) >= FREE_BYTES).then_some(())?;
            next_look = Instant::now() + LOOK_EVERY;
        }
        if idle_time.is_there() && trace.step().ok()? {
            pause = PAUSES.0;
            // A fork may be waiting for our threads to rest.
            Worker::resting(|| ());
        } else {
            Worker::resting(|| parker.park_timeout(pause));
            pause = (2 * pause).min(PAUSES.1);
        }
    }
    Some(trace)
}
