//! The one thread that does the sources' periodic work. It records as any thread does.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crossbeam_utils::sync::{Parker, Unparker};
use omnitrace_journal::format::tally::Tally;
use omnitrace_recorder::os::{self, Deadline, PrivateFiles, Worker};
use omnitrace_recorder::{local, tallies};
use omnitrace_settings::Settings;

use crate::source::SOURCES;
use crate::source::interface::{PATIENCE, Service};

/// How long the start of a recording waits for an error to pass.
pub const START_PATIENCE: Duration = Duration::from_millis(250);

pub struct Background {
    stop: Arc<AtomicBool>,
    wake: Unparker,
    worker: Worker,
}

impl Background {
    pub fn start(settings: &Settings) -> Option<Self> {
        if settings.use_sampling && !cfg!(feature = "sampling") {
            os::say_for_job(
                "stacks are not sampled: turn on omnitrace's cargo feature `sampling`, or use `omnitrace run --sample`",
            );
        }
        let services = Vec::from_iter(SOURCES.iter().flat_map(|source| source.services(settings)));
        let (services, stop) = (Arc::new(Mutex::new(services)), Arc::new(AtomicBool::new(false)));
        let spawn = || {
            let (services, stopped, parker) = (services.clone(), stop.clone(), Parker::new());
            let wake = parker.unparker().clone();
            let work = move || {
                let mut services = std::mem::take(&mut *os::lock(&services));
                let files = PrivateFiles::new(|work| local::muted(work));
                serve(&mut services, &parker, &stopped);
                // The end of a recording opens its files in the process's table anyway.
                local::muted(|| drop(files));
                services.iter_mut().for_each(|service| service.detach());
            };
            Ok(Self { stop: stop.clone(), wake, worker: Worker::spawn(c"omnitrace-gauge", work)? })
        };
        let complain = |error: &io::Error| {
            tallies::count(Tally::UNSTARTED_SERVICES);
            os::say_for_job(format_args!(
                "gauges are not read and stacks are not sampled, for want of a thread: {error}"
            ));
        };
        Deadline::at(Instant::now() + START_PATIENCE).retry(spawn).inspect_err(complain).ok()
    }

    pub fn finish(self) {
        self.stop.store(true, SeqCst);
        self.wake.unpark();
        if !self.worker.is_this_thread() && self.worker.join_within(PATIENCE).is_err() {
            os::say("a gauge or a GPU driver does not answer; its last values are missing");
        }
    }
}

fn serve(services: &mut [Box<dyn Service>], parker: &Parker, stop: &AtomicBool) {
    let (start, mut dues) = (Instant::now(), vec![Duration::ZERO; services.len()]);
    loop {
        // Services with one period keep one moment, and so share a wake-up.
        let now = start.elapsed();
        for (service, due) in services.iter_mut().zip(&mut dues).filter(|(_, due)| **due <= now) {
            // One that is late does not catch up.
            *due = due.saturating_add(service.turn()).max(now);
        }
        let Some(next) = dues.iter().min() else { return };
        Worker::resting(|| parker.park_timeout(next.saturating_sub(start.elapsed())));
        if stop.load(SeqCst) {
            return;
        }
    }
}
