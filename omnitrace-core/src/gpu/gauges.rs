//! The gauges of the GPUs.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use omnitrace_settings::{GpuMetric, Settings};

use super::smi::{self, Gpu};
use super::{Runtimes, cupti};
use crate::gauge::process::Pace;
use crate::gauge::{Reader, Tracks};
use crate::os;

/// Each metric's track, and its label, description, unit and category.
#[rustfmt::skip]
pub const METRICS: [(GpuMetric, &str, [&str; 4]); 4] = [
    (GpuMetric::Busy, "Busy", ["sampling_gpu_busy", "Share of time in which a GPU was busy.", "%", "device_busy"]),
    (GpuMetric::Temperature, "Temperature", ["sampling_gpu_temp", "Temperature of a GPU.", "deg C", "device_temp"]),
    (GpuMetric::Power, "Power", ["sampling_gpu_power", "Power that a GPU draws.", "watts", "device_power"]),
    (GpuMetric::Memory, "Memory Usage", ["sampling_gpu_memory_usage", "Memory in use on a GPU.", "B", "device_memory_usage"]),
];

fn amd() -> Result<Vec<Gpu>, String> {
    match omnitrace_sys::rocm_smi::api() {
        Ok(_) => smi::rocm_smi(),
        Err(first) => smi::amd_smi().map_err(|second| format!("{first}; {second}")),
    }
}

/// Whether AMD's and NVIDIA's libraries have been looked for.
static LOADED: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];

/// Starting a vendor's library takes long, so unless the settings ask it waits until the program uses that GPU.
///
/// This runs on a thread of the host. roctracer calls `dlopen` inside `dl_iterate_phdr`, which deadlocks with a
/// `dlopen` on another thread.
pub fn load(runtimes: Runtimes, settings: &Settings) {
    if settings.use_process_sampling && settings.use_rocm_smi.unwrap_or(runtimes.hip) {
        omnitrace_sys::rocm_smi::api().map(drop).or_else(|_| omnitrace_sys::amd_smi::api().map(drop)).ok();
        LOADED[0].store(true, Relaxed);
    }
    if settings.use_process_sampling && settings.use_nvml.unwrap_or(runtimes.cuda) {
        omnitrace_sys::nvml::api().ok();
        LOADED[1].store(true, Relaxed);
    }
    if LOADED.iter().any(|loaded| loaded.load(Relaxed)) && OWNER.swap(std::process::id(), Relaxed) == 0 {
        os::at_exit(stop);
    }
}

/// The process that has loaded them, and whether they may still be called. The lock is held during a call.
static OWNER: AtomicU32 = AtomicU32::new(0);
static USABLE: Mutex<bool> = Mutex::new(true);

/// The libraries destroy themselves at exit, before the recording ends. A hook that is newer than theirs runs first.
extern "C" fn stop() {
    if OWNER.load(Relaxed) == std::process::id() {
        *os::lock(&USABLE) = false;
    }
}

pub fn reader(settings: &Settings) -> Reader {
    type Vendor = (Option<bool>, fn() -> bool, fn() -> Result<Vec<Gpu>, String>);
    let mut waiting: Vec<Vendor> = vec![
        (settings.use_rocm_smi, || LOADED[0].load(Relaxed), amd),
        (settings.use_nvml, || LOADED[1].load(Relaxed) && !cupti::is_starting(), smi::nvml),
    ];
    let (chosen, wanted) = (settings.sampling_gpus.clone(), &settings.rocm_smi_metrics);
    let metrics = METRICS.into_iter().filter(|metric| wanted.contains(&metric.0));
    let mut metrics: Vec<_> =
        metrics.map(|(metric, track, about)| (metric, track, Tracks::new(about))).collect();
    let mut gpus = Vec::new();
    Box::new(move || {
        let Some(_usable) =
            (OWNER.load(Relaxed) == std::process::id()).then(|| os::lock(&USABLE)).filter(|it| **it)
        else {
            return;
        };
        let mut reasons = Vec::new();
        for (asked, _, find) in waiting.extract_if(.., |(asked, ready, _)| *asked != Some(false) && ready()) {
            let found = find();
            os::at_exit(stop);
            match found {
                Ok(found) => gpus.extend(found.into_iter().map(|gpu| (gpu, Pace::new(250)))),
                Err(reason) => reasons.extend(asked.map(|_| reason)),
            }
        }
        // One who asks for both vendors is content with either.
        if !reasons.is_empty() && gpus.is_empty() {
            os::say(format_args!("no GPU gauges: {}", reasons.join("; ")));
        }
        for (index, (gpu, pace)) in gpus.iter_mut().enumerate().filter(|(index, _)| chosen.contains(*index)) {
            pace.run(|| {
                for (metric, track, tracks) in &mut metrics {
                    gpu(*metric).inspect(|&value| tracks.set(&format!("GPU {track} [{index}] (S)"), value));
                }
            });
        }
    })
}
