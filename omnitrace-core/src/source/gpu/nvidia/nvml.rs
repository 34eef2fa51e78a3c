//! The gauges of NVIDIA's GPUs.

use std::ffi::CStr;
use std::sync::OnceLock;

use omnitrace_settings::GpuMetric::*;
use omnitrace_sys::nvml::*;

use crate::source::gpu::model::bytes;
use crate::source::gpu::smi::{Gpu, ask, some};

static STARTED: OnceLock<&Api> = OnceLock::new();

/// The number of the GPU at a PCI address, if the gauges have started the library.
pub fn number_at(address: &CStr) -> Option<u32> {
    let api = STARTED.get()?;
    // SAFETY: the pointers are to a C string and to local values.
    unsafe {
        let gpu = ask(0, |it| (api.nvmlDeviceGetHandleByPciBusId_v2)(address.as_ptr(), it)).ok()?;
        ask(0, |it| (api.nvmlDeviceGetIndex)(gpu, it)).ok()
    }
}

pub fn gpus() -> Result<Vec<Gpu>, String> {
    let api = api()?;
    // SAFETY: every pointer is to a local value, and the handles and strings are the library's.
    unsafe {
        let count =
            ask((), |_| (api.nvmlInit_v2)()).and_then(|()| ask(0, |it| (api.nvmlDeviceGetCount_v2)(it)));
        let count = count.map_err(|status| {
            format!("NVML says: {}", String::from_utf8_lossy(bytes((api.nvmlErrorString)(status))))
        })?;
        STARTED.set(api).ok();
        let gpu = |index| -> Gpu {
            let gpu = ask(0, |it| (api.nvmlDeviceGetHandleByIndex_v2)(index, it)).ok();
            let read = Box::new(move |metric| {
                let gpu = gpu?;
                match metric {
                    Busy => ask(std::mem::zeroed(), |it| (api.nvmlDeviceGetUtilizationRates)(gpu, it))
                        .map(|it| it.gpu.into()),
                    Temperature => ask(0, |it| (api.nvmlDeviceGetTemperature)(gpu, NVML_TEMPERATURE_GPU, it))
                        .map(f64::from),
                    Power => ask(0, |it| (api.nvmlDeviceGetPowerUsage)(gpu, it))
                        .map(|milliwatts| f64::from(milliwatts) / 1e3),
                    Memory => {
                        let memory = nvmlMemory_v2_t { version: nvmlMemory_v2, ..std::mem::zeroed() };
                        ask(memory, |it| (api.nvmlDeviceGetMemoryInfo_v2)(gpu, it)).map(|it| it.used as f64)
                    }
                }
                .ok()
            });
            Gpu { number: Some(index as usize), read }
        };
        some((0..count).map(gpu).collect())
    }
}
