//! The one thread that does the sources' periodic work. It records as any thread does.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use crossbeam_utils::sync::{Parker, Unparker};
use omnitrace_recorder::local;
use omnitrace_recorder::os::{self, PrivateFiles, Worker};
use omnitrace_settings::Settings;

use crate::source::SOURCES;
use crate::source::interface::{PATIENCE, Service};

pub struct Background {
    stop: Arc<AtomicBool>,
    wake: Unparker,
    worker: Worker,
}

impl Background {
    pub fn start(settings: &Settings) -> Option<Self> {
        if settings.use_sampling && !cfg!(feature = "sampling") {
            os::say(
                "stacks are not sampled: turn on omnitrace's cargo feature `sampling`, or use `omnitrace run --sample`",
            );
        }
        let mut services = Vec::from_iter(SOURCES.iter().flat_map(|source| source.services(settings)));
        let (stop, parker) = (Arc::new(AtomicBool::new(false)), Parker::new());
        let (stopped, wake) = (stop.clone(), parker.unparker().clone());
        let work = move || {
            let files = PrivateFiles::new(|work| local::muted(work));
            serve(&mut services, &parker, &stopped);
            // The end of a recording opens its files in the process's table anyway.
            local::muted(|| drop(files));
            services.iter_mut().for_each(|service| service.detach());
        };
        let worker = Worker::spawn(c"omnitrace-gauge", work);
        let worker =
            worker.inspect_err(|error| os::say(format_args!("cannot start the thread for gauges: {error}")));
        Some(Self { stop, wake, worker: worker.ok()? })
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
