//! The gauges of the process and its CPUs, on Omnitrace's track names.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use omnitrace_recorder::os::{self, KernelFile};
use omnitrace_settings::{Ranges, Settings};

use super::interface::{Item, Occasion, Section, Service, Source};
use super::polling::{Pace, Polling};
use crate::component::perf;
use crate::component::readings::{ns, of_process, peak_bytes_with};
use crate::environment::is_first_of_run;
use crate::gauge::{Gauge, Reader, Tracks, reader};

/// Each one's label, description, unit and category, its track, and its reading. The part of a label before the
/// slash names the profile that they share.
type Simple = ([&'static str; 4], &'static str, fn(&Memory) -> Option<u64>);

#[rustfmt::skip]
const SIMPLE: [Simple; 7] = [
    (["process_sampling/memory_usage", "Resident size.", "B", "process_page_fault"], "CPU Memory Usage (S)", Memory::resident),
    (["process_sampling/virtual_memory_usage", "Virtual size.", "B", "process_virtual_memory"], "CPU Virtual Memory Usage (S)", |it| it.size(0)),
    (["process_sampling/peak_memory", "Peak resident size.", "B", "process_memory_hwm"], "CPU Peak Memory (S)", Memory::peak),
    (["process_sampling/context_switches", "Context switches so far.", "", "process_context_switch"], "CPU Context Switches (S)", |_| of_process(|it| it.ru_nvcsw + it.ru_nivcsw)),
    (["process_sampling/page_faults", "Page faults so far.", "", "process_page_fault"], "CPU Page Faults (S)", |_| of_process(|it| it.ru_minflt + it.ru_majflt)),
    (["process_sampling/user_time", "User-mode time so far.", "ns", "process_user_cpu_time"], "CPU User Time (S)", |_| of_process(|it| ns(it.ru_utime))),
    (["process_sampling/kernel_time", "Kernel time so far.", "ns", "process_kernel_cpu_time"], "CPU Kernel Time (S)", |_| of_process(|it| ns(it.ru_stime))),
];

/// The kernel's files about the process's memory.
struct Memory {
    statm: KernelFile,
    status: KernelFile,
    /// The kernel's own peak goes by a rough count of pages, and can be below a size that it has told.
    largest_resident: AtomicU64,
}

impl Memory {
    fn open() -> Self {
        let [statm, status] = ["/proc/self/statm", "/proc/self/status"].map(KernelFile::open);
        Self { statm, status, largest_resident: AtomicU64::new(0) }
    }

    /// The virtual (0) or the resident (1) size.
    fn size(&self, index: usize) -> Option<u64> {
        Some(self.statm.text().split(' ').nth(index)?.parse::<u64>().ok()? * os::page_size() as u64)
    }

    fn resident(&self) -> Option<u64> {
        self.size(1).inspect(|&bytes| _ = self.largest_resident.fetch_max(bytes, Relaxed))
    }

    fn peak(&self) -> Option<u64> {
        Some(peak_bytes_with(|| Some(self.status.text()))?.max(self.largest_resident.load(Relaxed)))
    }
}

pub struct ProcessGauges;

impl Source for ProcessGauges {
    fn items(&self, settings: &Settings) -> Vec<Item> {
        let item = |label, about, told: bool| {
            Item::new(
                Section::Gauges,
                label,
                about,
                told.then_some(()).ok_or("the kernel does not tell".into()),
            )
        };
        let memory = Memory::open();
        let mut items =
            Vec::from_iter(SIMPLE.map(|(about, _, read)| item(about[0], about[1], read(&memory).is_some())));
        let frequencies = CpuFrequency::now(&settings.sampling_cpus);
        items.push(item(CpuFrequency::LABEL, CpuFrequency::DESCRIPTION, !frequencies.is_empty()));
        items.push(item(ThreadCounters::LABEL, ThreadCounters::DESCRIPTION, true));
        items
    }

    fn wants_recording(&self, settings: &Settings, _: Occasion) -> bool {
        settings.asks_for_gauges() && is_first_of_run()
    }

    fn services(&self, settings: &Settings) -> Vec<Box<dyn Service>> {
        if !settings.use_process_sampling {
            return Vec::new();
        }
        let memory = Arc::new(Memory::open());
        let simple = |(about, track, read): Simple| -> Reader {
            let (mut tracks, memory) = (Tracks::new(about), memory.clone());
            Box::new(move || read(&memory).into_iter().for_each(|value| tracks.set(track, value as f64)))
        };
        let frequency =
            CpuFrequency { cpus: settings.sampling_cpus.clone(), pace: Pace::new(500), is_first_turn: true };
        let frequency = settings.cpu_freq_enabled.then(|| reader(frequency));
        let gauges = SIMPLE.into_iter().map(simple).chain(frequency).chain([reader(ThreadCounters)]);
        Polling::of(settings, gauges.collect())
    }
}

struct CpuFrequency {
    cpus: Ranges,
    pace: Pace,
    /// It is left out, so that a short run needs no thread to open files for it.
    is_first_turn: bool,
}

impl CpuFrequency {
    /// The chosen CPUs that the process may run on, each with its MHz.
    fn now(chosen: &Ranges) -> Vec<(usize, f64)> {
        let cpus: Vec<_> = os::allowed_cpus().filter(|&cpu| chosen.contains(cpu)).collect();
        let scaling = |&cpu: &usize| {
            let khz: f64 =
                os::read_trimmed(format!("/sys/devices/system/cpu/cpu{cpu}/cpufreq/scaling_cur_freq"))
                    .parse()
                    .ok()?;
            Some((cpu, khz / 1e3))
        };
        // A virtual machine has no cpufreq.
        cpus.iter().map(scaling).collect::<Option<_>>().unwrap_or_else(|| {
            let text = os::read_trimmed("/proc/cpuinfo");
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
        let mut readings = Vec::new();
        if !std::mem::take(&mut self.is_first_turn) && self.pace.is_due() {
            os::with_private_files(|| self.pace.run(|| readings = Self::now(&self.cpus)));
        }
        for (cpu, mhz) in readings {
            tracks.set(&format!("CPU Frequency [{cpu}] (S)"), mhz);
        }
    }
}

/// Reads each counter once more after its thread has ended.
struct ThreadCounters;

impl Gauge for ThreadCounters {
    const LABEL: &'static str = "process_sampling/thread_counters";
    const DESCRIPTION: &'static str = "Each thread's perf counters so far, if components use them.";
    const CATEGORY: &'static str = "thread_hardware_counter";

    fn read(&mut self, tracks: &mut Tracks) {
        let mut readings = Vec::new();
        perf::OPEN.for_each(|counters| {
            readings.extend(counters.iter().filter_map(|it| Some((it.event.0, it.tid, it.read()?))));
            counters.retain(|counter| Path::new(&format!("/proc/self/task/{}", counter.tid)).exists());
        });
        for (event, tid, count) in readings {
            tracks.set(&format!("Thread {event} [{tid}] (S)"), count as f64);
        }
    }
}
