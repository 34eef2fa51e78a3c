//! AMD's rocm-smi. Its functions return 0 or a status, and crash on a device index that is out of range.

use crate::loader::{Library, ROCM};

library! {
    Library { variable: "OMNITRACE_ROCM_SMI_LIBRARY", sonames: &["librocm_smi64.so", "librocm_smi64.so.7", "librocm_smi64.so.6", "librocm_smi64.so.5", "librocm_smi64.so.1"], toolkit: ROCM };
    fn rsmi_init(u64) -> u32;
    fn rsmi_num_monitor_devices(*mut u32) -> u32;
    fn rsmi_dev_busy_percent_get(u32, *mut u32) -> u32;
    fn rsmi_dev_temp_metric_get(u32, u32, u32, *mut i64) -> u32;
    fn rsmi_dev_memory_usage_get(u32, u32, *mut u64) -> u32;
    fn rsmi_dev_pci_id_get(u32, *mut u64) -> u32;
    optional
    fn rsmi_dev_power_get(u32, *mut u64, *mut u32) -> u32;
    fn rsmi_dev_power_ave_get(u32, u32, *mut u64) -> u32;
}

layout! {
    const RSMI_TEMP_TYPE_EDGE: u32 = 0;
    const RSMI_TEMP_TYPE_JUNCTION: u32 = 1;
    const RSMI_TEMP_CURRENT: u32 = 0;
    const RSMI_MEM_TYPE_VRAM: u32 = 0;
}
