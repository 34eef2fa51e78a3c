//! The gauges of the GPUs.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, TryLockError};
use std::time::{Duration, Instant};

use omnitrace_recorder::os;
use omnitrace_settings::{GpuMetric, Settings};
use omnitrace_sys::{amd_smi, rocm_smi};

use super::nvidia::{cupti, nvml};
use super::runtimes::Runtimes;
use super::smi::{self, Gpu};
use crate::gauge::{Reader, Tracks};
use crate::source::interface::PATIENCE;
use crate::source::polling::Pace;

/// Each metric's track, and its label, description, unit and category.
#[rustfmt::skip]
pub const METRICS: [(GpuMetric, &str, [&str; 4]); 4] = [
    (GpuMetric::Busy, "Busy", ["sampling_gpu_busy", "Share of time in which a GPU was busy.", "%", "device_busy"]),
    (GpuMetric::Temperature, "Temperature", ["sampling_gpu_temp", "Temperature of a GPU.", "deg C", "device_temp"]),
    (GpuMetric::Power, "Power", ["sampling_gpu_power", "Power that a GPU draws.", "watts", "device_power"]),
    (GpuMetric::Memory, "Memory Usage", ["sampling_gpu_memory_usage", "Memory in use on a GPU.", "B", "device_memory_usage"]),
];

fn amd() -> Result<Vec<Gpu>, String> {
    // Every copy of either library has statics of the same names. One that we load would take those of the program's,
    // and destroy them a second time.
    if rocm_smi::LIBRARY.loaded().is_some() {
        return rocm_smi::LIBRARY.refuse_second_copy().and_then(|()| smi::rocm_smi());
    } else if amd_smi::LIBRARY.loaded().is_some() {
        return amd_smi::LIBRARY.refuse_second_copy().and_then(|()| smi::amd_smi());
    }
    match rocm_smi::api() {
        Ok(_) => smi::rocm_smi(),
        Err(first) => smi::amd_smi().map_err(|second| format!("{first}; {second}")),
    }
}

/// The GPUs that were found, each with its number. The lock is held while one is read.
static GPUS: Mutex<Vec<(usize, Gpu, Pace)>> = Mutex::new(Vec::new());
/// The process that has started the vendors' libraries; 0 before that, and [`STOPPED`] once they are going.
static OWNER: AtomicU32 = AtomicU32::new(0);
const STOPPED: u32 = u32::MAX;

/// Starting a vendor's library takes long, so unless the settings ask it waits until the program uses that GPU.
///
/// They load more libraries and read the environment as they start, which only a thread of the host may do: it could
/// be doing the same, or be in roctracer, which calls `dlopen` inside `dl_iterate_phdr`.
pub fn start(runtimes: Runtimes, settings: &Settings) {
    static TRIED: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];
    let vendors: [(_, _, fn() -> _); 2] = [
        (settings.use_rocm_smi, settings.use_rocm_smi.unwrap_or(runtimes.hip), amd),
        (settings.use_nvml, settings.use_nvml.unwrap_or(runtimes.cuda) && !cupti::is_starting(), nvml::gpus),
    ];
    let mut reasons = Vec::new();
    for ((asked, wanted, find), tried) in vendors.into_iter().zip(&TRIED) {
        if !(wanted && settings.use_process_sampling) || tried.swap(true, Relaxed) {
            continue;
        }
        match find() {
            Ok(found) => adopt(found),
            Err(reason) => reasons.extend(asked.map(|_| reason)),
        }
    }
    // One who asks for both vendors is content with either, and NVIDIA's may be yet to come.
    let waits = settings.use_nvml == Some(true) && !TRIED[1].load(Relaxed);
    if !reasons.is_empty() && !waits && OWNER.load(Relaxed) == 0 {
        os::say_for_job(format_args!("no GPU gauges: {}", reasons.join("; ")));
    }
}

fn adopt(mut found: Vec<Gpu>) {
    // One without a number must not take another's.
    found.sort_by_key(|gpu| gpu.number.is_none());
    let pid = std::process::id();
    if OWNER.compare_exchange(0, pid, Relaxed, Relaxed).map_or_else(|owner| owner == pid, |_| true) {
        os::at_exit(stop);
        when_unread(|gpus| {
            for gpu in found {
                let number =
                    gpu.number.into_iter().chain(0..).find(|&number| gpus.iter().all(|it| it.0 != number));
                gpus.extend(number.map(|number| (number, gpu, Pace::new(250))));
            }
        });
    }
}

/// The libraries destroy themselves at exit, before the recording ends. A hook that is newer than theirs runs first.
extern "C" fn stop() {
    if OWNER.compare_exchange(std::process::id(), STOPPED, Relaxed, Relaxed).is_ok() {
        os::protect_host(|| os::uncancellable(|| when_unread(|_| ())));
    }
}

/// Runs `work` between two readings, unless one never ends.
fn when_unread(work: impl FnOnce(&mut Vec<(usize, Gpu, Pace)>)) {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        match GPUS.try_lock() {
            Ok(mut gpus) => return work(&mut gpus),
            Err(TryLockError::Poisoned(_)) => return,
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_micros(200)),
        }
    }
}

pub fn reader(settings: &Settings) -> Reader {
    let (chosen, wanted) = (settings.sampling_gpus.clone(), &settings.rocm_smi_metrics);
    let metrics = METRICS.into_iter().filter(|metric| wanted.contains(&metric.0));
    let mut metrics =
        Vec::from_iter(metrics.map(|(metric, track, about)| (metric, track, Tracks::new(about))));
    Box::new(move || {
        let is_usable = || OWNER.load(Relaxed) == std::process::id();
        let Some(mut gpus) = is_usable().then(|| os::lock(&GPUS)).filter(|_| is_usable()) else { return };
        for (index, gpu, pace) in gpus.iter_mut().filter(|it| chosen.contains(it.0)) {
            pace.run(|| {
                for (metric, track, tracks) in &mut metrics {
                    (gpu.read)(*metric)
                        .inspect(|&value| tracks.set(&format!("GPU {track} [{index}] (S)"), value));
                }
            });
        }
    })
}
