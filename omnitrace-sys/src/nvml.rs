//! NVIDIA's NVML. Its functions return 0 or a status.

use std::ffi::c_char;

use crate::loader::{CUDA, Library};

pub type Device = usize;

library! {
    Library { variable: "OMNITRACE_NVML_LIBRARY", sonames: &["libnvidia-ml.so.1"], toolkit: CUDA };
    fn nvmlInit_v2() -> u32;
    fn nvmlErrorString(u32) -> *const c_char;
    fn nvmlDeviceGetCount_v2(*mut u32) -> u32;
    fn nvmlDeviceGetHandleByIndex_v2(u32, *mut Device) -> u32;
    fn nvmlDeviceGetHandleByPciBusId_v2(*const c_char, *mut Device) -> u32;
    fn nvmlDeviceGetIndex(Device, *mut u32) -> u32;
    fn nvmlDeviceGetUtilizationRates(Device, *mut nvmlUtilization_t) -> u32;
    fn nvmlDeviceGetTemperature(Device, u32, *mut u32) -> u32;
    fn nvmlDeviceGetPowerUsage(Device, *mut u32) -> u32;
    fn nvmlDeviceGetMemoryInfo_v2(Device, *mut nvmlMemory_v2_t) -> u32;
}

layout! {
    const NVML_TEMPERATURE_GPU: u32 = 0;
    const nvmlMemory_v2: u32 = 2 << 24 | 40;

    struct nvmlUtilization_t, 8 bytes {
        gpu: u32,
        memory: u32,
    }

    struct nvmlMemory_v2_t, 40 bytes {
        version: u32,
        total: u64,
        reserved: u64,
        free: u64,
        used: u64,
    }
}
