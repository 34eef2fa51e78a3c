//! The one thread that does a recording's periodic work. It records as any thread does.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use omnitrace_settings::Settings;

use crate::gauge::sampler::Sampler;
use crate::os::{self, Worker};

/// A driver or a gauge may hang, and the program must still be able to end.
const PATIENCE: Duration = Duration::from_secs(10);

/// Work that recurs. It has a turn at the start of a recording, and one at its end.
pub trait Service {
    /// Returns the time from the start of this turn to the start of the next.
    fn turn(&mut self) -> Duration;

    /// The last turn.
    fn finish(&mut self) {
        self.turn();
    }
}

/// Gives a service if the settings want it.
type Start = fn(&Settings) -> Option<Box<dyn Service>>;

const SERVICES: &[Start] = &[
    #[cfg(feature = "sampling")]
    crate::sampling::StackSampler::start,
    Sampler::start,
    #[cfg(feature = "gpu")]
    crate::gpu::Flusher::start,
];

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Running,
    Stopping,
    Stopped,
}

pub struct Background {
    phase: Arc<(Mutex<Phase>, Condvar)>,
    worker: Worker,
}

impl Background {
    pub fn start(settings: &Settings) -> Option<Self> {
        let phase = Arc::new((Mutex::new(Phase::Running), Condvar::new()));
        let (shared, settings) = (phase.clone(), settings.clone());
        let worker = Worker::spawn(c"omnitrace-gauge", move || {
            os::contained(|| serve(&settings, &shared));
            enter(&shared, Phase::Stopped);
        });
        let worker =
            worker.inspect_err(|error| os::say(format_args!("cannot start the thread for gauges: {error}")));
        Some(Self { phase, worker: worker.ok()? })
    }

    pub fn finish(self) {
        if self.worker.is_this_thread() {
            return;
        }
        enter(&self.phase, Phase::Stopping);
        if wait(&self.phase, Phase::Stopping, PATIENCE) == Phase::Stopped {
            self.worker.join();
        } else {
            os::say("a gauge or a GPU driver does not answer; its last values are missing");
        }
    }
}

fn enter(phase: &(Mutex<Phase>, Condvar), next: Phase) {
    let mut now = os::lock(&phase.0);
    *now = if *now == Phase::Stopped { *now } else { next };
    phase.1.notify_all();
}

/// Waits while the phase is `from`, and returns the phase.
fn wait(phase: &(Mutex<Phase>, Condvar), from: Phase, limit: Duration) -> Phase {
    *phase
        .1
        .wait_timeout_while(os::lock(&phase.0), limit, |now| *now == from)
        .unwrap_or_else(PoisonError::into_inner)
        .0
}

fn serve(settings: &Settings, phase: &(Mutex<Phase>, Condvar)) {
    if settings.use_sampling && !cfg!(feature = "sampling") {
        os::say(
            "stacks are not sampled: turn on omnitrace's cargo feature `sampling`, or use `omnitrace run --sample`",
        );
    }
    let start = Instant::now();
    let mut services: Vec<_> =
        SERVICES.iter().filter_map(|start| Some((start(settings)?, Duration::ZERO))).collect();
    loop {
        for (service, due) in services.iter_mut().filter(|(_, due)| *due <= start.elapsed()) {
            // One that is late does not catch up.
            *due = due.saturating_add(service.turn()).max(start.elapsed());
        }
        let Some(next) = services.iter().map(|(_, due)| *due).min() else { return };
        if wait(phase, Phase::Running, next.saturating_sub(start.elapsed())) != Phase::Running {
            return services.iter_mut().for_each(|(service, _)| service.finish());
        }
    }
}
