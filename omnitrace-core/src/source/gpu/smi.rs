//! The vendors' management libraries, each as a list of GPUs that can be read.

use std::ptr;

use omnitrace_settings::GpuMetric::{self, *};

use super::amd::topology;

pub struct Gpu {
    /// The number that its tracks have, if that is known.
    pub number: Option<usize>,
    /// Gives a metric in percent, degrees Celsius, watts or bytes.
    pub read: Box<dyn Fn(GpuMetric) -> Option<f64> + Send>,
}

/// The value that `call` fills in, if it returns 0.
pub fn ask<T>(mut value: T, call: impl FnOnce(&mut T) -> u32) -> Result<T, u32> {
    match call(&mut value) {
        0 => Ok(value),
        status => Err(status),
    }
}

pub fn some(gpus: Vec<Gpu>) -> Result<Vec<Gpu>, String> {
    if gpus.is_empty() { Err("it finds no GPU".into()) } else { Ok(gpus) }
}

/// Without the kernel's driver, both of AMD's libraries complain on the program's stderr or stdout.
fn amd_driver() -> Result<(), String> {
    std::fs::metadata("/sys/class/kfd")
        .map(|_| topology::read())
        .map_err(|_| "the amdgpu driver is not loaded".into())
}

pub fn rocm_smi() -> Result<Vec<Gpu>, String> {
    use omnitrace_sys::rocm_smi::*;
    let api = api()?;
    amd_driver()?;
    // SAFETY: every pointer is to a local value, and every index is below the count.
    unsafe {
        let count =
            ask((), |_| (api.rsmi_init)(0)).and_then(|()| ask(0, |it| (api.rsmi_num_monitor_devices)(it)));
        let gpu = |gpu| -> Gpu {
            let temperature =
                move |sensor| ask(0, |it| (api.rsmi_dev_temp_metric_get)(gpu, sensor, RSMI_TEMP_CURRENT, it));
            let number = ask(0, |it| (api.rsmi_dev_pci_id_get)(gpu, it)).ok().and_then(topology::number_at);
            let read = Box::new(move |metric| match metric {
                Busy => ask(0, |it| (api.rsmi_dev_busy_percent_get)(gpu, it)).ok().map(f64::from),
                Temperature => {
                    let millidegrees =
                        temperature(RSMI_TEMP_TYPE_JUNCTION).or_else(|_| temperature(RSMI_TEMP_TYPE_EDGE));
                    millidegrees.ok().map(|it| it as f64 / 1e3)
                }
                Power => {
                    let newer = api.rsmi_dev_power_get.and_then(|get| ask(0, |it| get(gpu, it, &mut 0)).ok());
                    let older =
                        || api.rsmi_dev_power_ave_get.and_then(|get| ask(0, |it| get(gpu, 0, it)).ok());
                    newer.or_else(older).map(|microwatts| microwatts as f64 / 1e6)
                }
                Memory => ask(0, |it| (api.rsmi_dev_memory_usage_get)(gpu, RSMI_MEM_TYPE_VRAM, it))
                    .ok()
                    .map(|it| it as f64),
            });
            Gpu { number, read }
        };
        some((0..count.map_err(|status| format!("rsmi_init says {status}"))?).map(gpu).collect())
    }
}

pub fn amd_smi() -> Result<Vec<Gpu>, String> {
    use omnitrace_sys::amd_smi::*;
    let api = api()?;
    amd_driver()?;
    let list = |get: &dyn Fn(&mut u32, *mut Handle) -> u32| {
        let mut handles = vec![0; ask(0, |count| get(count, ptr::null_mut())).unwrap_or(0) as usize];
        let count = ask(handles.len() as u32, |count| get(count, handles.as_mut_ptr())).unwrap_or(0);
        handles.into_iter().take(count as usize)
    };
    // SAFETY: every pointer is to a local value of the size that is told, and the handles are the library's.
    unsafe {
        ask((), |_| (api.amdsmi_init)(AMDSMI_INIT_AMD_GPUS))
            .map_err(|status| format!("amdsmi_init says {status}"))?;
        let gpu = |gpu| -> Gpu {
            let temperature =
                move |sensor| ask(0, |it| (api.amdsmi_get_temp_metric)(gpu, sensor, AMDSMI_TEMP_CURRENT, it));
            let address = api.amdsmi_get_gpu_bdf_id.and_then(|get| ask(0, |it| get(gpu, it)).ok());
            let number = address.and_then(topology::number_at);
            let read = Box::new(move |metric| match metric {
                Busy => ask(0, |it| (api.amdsmi_get_gpu_busy_percent)(gpu, it)).ok().map(f64::from),
                Temperature => {
                    let degrees = temperature(AMDSMI_TEMPERATURE_TYPE_HOTSPOT)
                        .or_else(|_| temperature(AMDSMI_TEMPERATURE_TYPE_EDGE));
                    degrees.ok().map(|it| it as f64)
                }
                Power => {
                    let power = ask(std::mem::zeroed(), |it| (api.amdsmi_get_power_info)(gpu, it)).ok()?;
                    // A field that the GPU lacks is all ones.
                    let fields = [power.current_socket_power, power.average_socket_power];
                    fields.into_iter().find(|watts| (1..0xffff).contains(watts)).map(f64::from)
                }
                Memory => ask(0, |it| (api.amdsmi_get_gpu_memory_usage)(gpu, AMDSMI_MEM_TYPE_VRAM, it))
                    .ok()
                    .map(|it| it as f64),
            });
            Gpu { number, read }
        };
        let sockets = list(&|count, handles| (api.amdsmi_get_socket_handles)(count, handles));
        let gpus = sockets.flat_map(|socket| {
            list(&|count, handles| (api.amdsmi_get_processor_handles)(socket, count, handles))
        });
        some(gpus.map(gpu).collect())
    }
}
