//! NVIDIA's driver, for what it says of its devices. Its functions return 0 or a status.

use std::ffi::{c_char, c_int};

use crate::loader::{CUDA, Library};

library! {
    Library { variable: "", sonames: &["libcuda.so.1"], toolkit: CUDA };
    fn cuDeviceGetCount(*mut c_int) -> u32;
    fn cuDeviceGet(*mut c_int, c_int) -> u32;
    fn cuDeviceGetPCIBusId(*mut c_char, c_int, c_int) -> u32;
    fn cuDeviceGetAttribute(*mut c_int, u32, c_int) -> u32;
}

layout! {
    const CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: u32 = 39;
    const CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: u32 = 75;
    const CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: u32 = 81;
    const CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR: u32 = 82;
    const CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR: u32 = 106;
    const CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK: u32 = 111;
}
