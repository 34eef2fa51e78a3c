//! AMD's amd-smi, the successor of rocm-smi. Its functions return 0 or a status.

use crate::loader::{Library, ROCM};

/// A socket or a processor.
pub type Handle = usize;

library! {
    Library { variable: "OMNITRACE_AMD_SMI_LIBRARY", sonames: &["libamd_smi.so", "libamd_smi.so.27", "libamd_smi.so.26"], toolkit: ROCM };
    fn amdsmi_init(u64) -> u32;
    fn amdsmi_get_socket_handles(*mut u32, *mut Handle) -> u32;
    fn amdsmi_get_processor_handles(Handle, *mut u32, *mut Handle) -> u32;
    fn amdsmi_get_gpu_busy_percent(Handle, *mut u32) -> u32;
    fn amdsmi_get_temp_metric(Handle, u32, u32, *mut i64) -> u32;
    fn amdsmi_get_gpu_memory_usage(Handle, u32, *mut u64) -> u32;
    fn amdsmi_get_power_info(Handle, *mut amdsmi_power_info_t) -> u32;
    optional
    fn amdsmi_get_gpu_bdf_id(Handle, *mut u64) -> u32;
}

layout! {
    const AMDSMI_INIT_AMD_GPUS: u64 = 2;
    const AMDSMI_TEMPERATURE_TYPE_EDGE: u32 = 0;
    const AMDSMI_TEMPERATURE_TYPE_HOTSPOT: u32 = 1;
    const AMDSMI_TEMP_CURRENT: u32 = 0;
    const AMDSMI_MEM_TYPE_VRAM: u32 = 0;

    struct amdsmi_power_info_t, 192 bytes {
        socket_power: u64,
        current_socket_power: u32,
        average_socket_power: u32,
        _rest: [u64; 22],
    }
}
