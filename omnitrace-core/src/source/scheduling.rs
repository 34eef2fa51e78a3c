//! Each thread's binding, its CPU time, and how long it was ready to run without a CPU.
//!
//! The last of these is in a file, which is read only for threads that have run for a while. A thread that ends adds the
//! first two itself.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use omnitrace_journal::format::name::USER;
use omnitrace_journal::format::record::{Kind, Scheduled};
use omnitrace_recorder::current::{self, Recording};
use omnitrace_recorder::os;
use omnitrace_settings::Settings;

use super::interface::{Service, Source};
use crate::link;

const PERIOD: Duration = Duration::from_millis(100);
/// A thread is read again when its CPU time has grown by an eighth, within these bounds.
const LEAST_GROWTH_NS: u64 = 10_000_000;
const MOST_GROWTH_NS: u64 = 10_000_000_000;

pub struct Scheduling;

impl Source for Scheduling {
    fn services(&self, _: &Settings) -> Vec<Box<dyn Service>> {
        let recording = current::published().current.as_ref().map(|current| current.recording.clone());
        let service = |recording| Box::new(Readings { recording, recorded_ns: None }) as Box<dyn Service>;
        recording.map(service).into_iter().collect()
    }
}

struct Readings {
    recording: Arc<Recording>,
    /// By tid, the CPU time in its last record. There is none before the first turn.
    recorded_ns: Option<HashMap<u32, u64>>,
}

impl Readings {
    fn record(&mut self, is_last: bool) {
        let before = self.recorded_ns.take().unwrap_or_default();
        let (recorded_ns, own) = (self.recorded_ns.insert(HashMap::new()), os::tid());
        for (_, tid) in self.recording.pool.owners().into_iter().filter(|it| it.1 != own) {
            let (cpu_ns, last_ns) = (os::clock_ns(os::tasks::cpu_clock(tid)), before.get(&tid).copied());
            let is_due =
                |last_ns: u64| cpu_ns >= last_ns + (last_ns / 8).clamp(LEAST_GROWTH_NS, MOST_GROWTH_NS);
            match last_ns {
                Some(last_ns) if !is_last && !is_due(last_ns) => recorded_ns.insert(tid, last_ns),
                _ => {
                    record(tid, cpu_ns);
                    recorded_ns.insert(tid, cpu_ns)
                }
            };
        }
    }
}

fn record(tid: u32, cpu_ns: u64) {
    let runnable_ns = || {
        os::read_trimmed(format!("/proc/self/task/{tid}/schedstat")).split(' ').nth(1)?.parse::<u64>().ok()
    };
    let runnable_ns = (cpu_ns >= LEAST_GROWTH_NS).then(runnable_ns).flatten().unwrap_or(0);
    let (scheduled, mask) = (Scheduled { tid: tid.into(), cpu_ns, runnable_ns }, os::cpu_mask(tid));
    if let Some(name) = link::intern(USER, b"user").filter(|_| !mask.is_empty()) {
        link::event(Kind::SCHEDULING, name, &[&scheduled.words()[..], &mask].concat());
    }
}

impl Service for Readings {
    fn turn(&mut self) -> Duration {
        match self.recorded_ns {
            None => self.recorded_ns = Some(HashMap::new()),
            Some(_) => self.record(false),
        }
        PERIOD
    }

    fn detach(&mut self) {
        self.record(true);
    }
}
