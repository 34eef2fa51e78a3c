//! The gauges of the process and its CPUs, on Omnitrace's track names.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use omnitrace_settings::{Ranges, Settings};

use super::{Gauge, Reader, Tracks, reader};
use crate::component::perf::{Counter, OPENED};
use crate::component::readings::{memory, ns, of_process, peak_bytes};
use crate::os;

/// Each one's label, description, unit and category, its track, and its reading. The part of a label before the
/// slash names the profile that they share.
type Simple = ([&'static str; 4], &'static str, fn() -> Option<u64>);

#[rustfmt::skip]
pub const SIMPLE: [Simple; 7] = [
    (["process_sampling/memory_usage", "Resident size.", "B", "process_page_fault"], "CPU Memory Usage (S)", || memory(1)),
    (["process_sampling/virtual_memory_usage", "Virtual size.", "B", "process_virtual_memory"], "CPU Virtual Memory Usage (S)", || memory(0)),
    (["process_sampling/peak_memory", "Peak resident size.", "B", "process_memory_hwm"], "CPU Peak Memory (S)", peak_bytes),
    (["process_sampling/context_switches", "Context switches so far.", "", "process_context_switch"], "CPU Context Switches (S)", || of_process(|it| it.ru_nvcsw + it.ru_nivcsw)),
    (["process_sampling/page_faults", "Page faults so far.", "", "process_page_fault"], "CPU Page Faults (S)", || of_process(|it| it.ru_minflt + it.ru_majflt)),
    (["process_sampling/user_time", "User-mode time so far.", "ns", "process_user_cpu_time"], "CPU User Time (S)", || of_process(|it| ns(it.ru_utime))),
    (["process_sampling/kernel_time", "Kernel time so far.", "ns", "process_kernel_cpu_time"], "CPU Kernel Time (S)", || of_process(|it| ns(it.ru_stime))),
];

pub fn all(settings: &Settings) -> Vec<Reader> {
    let simple = |(about, track, read): Simple| -> Reader {
        let mut tracks = Tracks::new(about);
        Box::new(move || read().into_iter().for_each(|value| tracks.set(track, value as f64)))
    };
    let frequency = CpuFrequency { cpus: settings.sampling_cpus.clone(), pace: Pace::new(500) };
    let frequency = settings.cpu_freq_enabled.then(|| reader(frequency));
    SIMPLE.into_iter().map(simple).chain(frequency).chain([reader(ThreadCounters(Vec::new()))]).collect()
}

/// Keeps a slow reading to a share of a core, by leaving some out.
pub struct Pace {
    one_part_in: u64,
    next: Instant,
}

impl Pace {
    /// A reading that is due a little later than its turn is still taken, and paid for by the next.
    const SLACK: Duration = Duration::from_millis(100);

    pub fn new(one_part_in: u64) -> Self {
        Self { one_part_in, next: Instant::now() }
    }

    pub fn run(&mut self, read: impl FnOnce()) {
        let now = Instant::now();
        if now + Self::SLACK >= self.next {
            let start = os::clock_ns(libc::CLOCK_THREAD_CPUTIME_ID);
            read();
            let cost = os::clock_ns(libc::CLOCK_THREAD_CPUTIME_ID) - start;
            self.next = self.next.max(now)
                + Duration::from_nanos(cost * self.one_part_in).min(Duration::from_secs(2));
        }
    }
}

pub struct CpuFrequency {
    cpus: Ranges,
    pace: Pace,
}

impl CpuFrequency {
    /// The chosen CPUs that the process may run on, each with its MHz.
    pub fn now(chosen: &Ranges) -> Vec<(usize, f64)> {
        let cpus: Vec<_> = os::allowed_cpus().filter(|&cpu| chosen.contains(cpu)).collect();
        let scaling = |&cpu: &usize| {
            let khz: f64 = os::line(format!("/sys/devices/system/cpu/cpu{cpu}/cpufreq/scaling_cur_freq"))
                .parse()
                .ok()?;
            Some((cpu, khz / 1e3))
        };
        // A virtual machine has no cpufreq.
        cpus.iter().map(scaling).collect::<Option<_>>().unwrap_or_else(|| {
            let text = os::line("/proc/cpuinfo");
            let values = |key| {
                text.lines().filter_map(move |line| {
                    line.strip_prefix(key)?.split(':').nth(1)?.trim().parse::<f64>().ok()
                })
            };
            let all = values("processor").map(|cpu| cpu as usize).zip(values("cpu MHz"));
            all.filter(|(cpu, _)| cpus.contains(cpu)).collect()
        })
    }
}

impl Gauge for CpuFrequency {
    const LABEL: &'static str = "process_sampling/cpu_frequency";
    const DESCRIPTION: &'static str = "Frequency of each CPU that the process may use.";
    const UNIT: &'static str = "MHz";
    const CATEGORY: &'static str = "cpu_frequency";

    fn read(&mut self, tracks: &mut Tracks) {
        let set = |(cpu, mhz)| tracks.set(&format!("CPU Frequency [{cpu}] (S)"), mhz);
        self.pace.run(|| Self::now(&self.cpus).into_iter().for_each(set));
    }
}

/// Holds each counter for one reading after its thread has ended.
pub struct ThreadCounters(Vec<Arc<Counter>>);

impl Gauge for ThreadCounters {
    const LABEL: &'static str = "process_sampling/thread_counters";
    const DESCRIPTION: &'static str = "Each thread's perf counters so far, if components use them.";
    const CATEGORY: &'static str = "thread_hardware_counter";

    fn read(&mut self, tracks: &mut Tracks) {
        let mut counters = std::mem::take(&mut self.0);
        if let Ok(opened) = OPENED.try_lock() {
            counters.retain(|counter| Arc::strong_count(counter) == 1);
            self.0 = opened.iter().filter_map(Weak::upgrade).collect();
            self.0.retain(|counter| !counters.iter().any(|ended| Arc::ptr_eq(ended, counter)));
        }
        for counter in counters.iter().chain(&self.0) {
            if let Some(count) = counter.read() {
                tracks.set(&format!("Thread {} [{}] (S)", counter.event.0, counter.tid), count as f64);
            }
        }
    }
}
