//! `omnitrace/categories.h`: categories and annotations, with the numbers of Omnitrace 1.12.

use std::ffi::{c_char, c_void};

/// A region's category.
#[repr(C)]
#[allow(missing_docs)]
pub enum OMNITRACE_CATEGORIES {
    OMNITRACE_CATEGORY_NONE = 0,
    OMNITRACE_CATEGORY_PYTHON = 1,
    OMNITRACE_CATEGORY_USER = 2,
    OMNITRACE_CATEGORY_HOST = 3,
    OMNITRACE_CATEGORY_DEVICE_HIP = 4,
    OMNITRACE_CATEGORY_DEVICE_HSA = 5,
    OMNITRACE_CATEGORY_ROCM_HIP = 6,
    OMNITRACE_CATEGORY_ROCM_HSA = 7,
    OMNITRACE_CATEGORY_ROCM_ROCTX = 8,
    OMNITRACE_CATEGORY_ROCM_SMI = 9,
    OMNITRACE_CATEGORY_ROCM_SMI_BUSY = 10,
    OMNITRACE_CATEGORY_ROCM_SMI_TEMP = 11,
    OMNITRACE_CATEGORY_ROCM_SMI_POWER = 12,
    OMNITRACE_CATEGORY_ROCM_SMI_MEMORY_USAGE = 13,
    OMNITRACE_CATEGORY_ROCM_RCCL = 14,
    OMNITRACE_CATEGORY_ROCTRACER = 15,
    OMNITRACE_CATEGORY_ROCPROFILER = 16,
    OMNITRACE_CATEGORY_SAMPLING = 17,
    OMNITRACE_CATEGORY_PTHREAD = 18,
    OMNITRACE_CATEGORY_KOKKOS = 19,
    OMNITRACE_CATEGORY_MPI = 20,
    OMNITRACE_CATEGORY_OMPT = 21,
    OMNITRACE_CATEGORY_PROCESS_SAMPLING = 22,
    OMNITRACE_CATEGORY_COMM_DATA = 23,
    OMNITRACE_CATEGORY_CAUSAL = 24,
    OMNITRACE_CATEGORY_CPU_FREQ = 25,
    OMNITRACE_CATEGORY_PROCESS_PAGE = 26,
    OMNITRACE_CATEGORY_PROCESS_VIRT = 27,
    OMNITRACE_CATEGORY_PROCESS_PEAK = 28,
    OMNITRACE_CATEGORY_PROCESS_CONTEXT_SWITCH = 29,
    OMNITRACE_CATEGORY_PROCESS_PAGE_FAULT = 30,
    OMNITRACE_CATEGORY_PROCESS_USER_MODE_TIME = 31,
    OMNITRACE_CATEGORY_PROCESS_KERNEL_MODE_TIME = 32,
    OMNITRACE_CATEGORY_THREAD_WALL_TIME = 33,
    OMNITRACE_CATEGORY_THREAD_CPU_TIME = 34,
    OMNITRACE_CATEGORY_THREAD_PAGE_FAULT = 35,
    OMNITRACE_CATEGORY_THREAD_PEAK_MEMORY = 36,
    OMNITRACE_CATEGORY_THREAD_CONTEXT_SWITCH = 37,
    OMNITRACE_CATEGORY_THREAD_HARDWARE_COUNTER = 38,
    OMNITRACE_CATEGORY_KERNEL_HARDWARE_COUNTER = 39,
    OMNITRACE_CATEGORY_NUMA = 40,
    OMNITRACE_CATEGORY_TIMER_SAMPLING = 41,
    OMNITRACE_CATEGORY_OVERFLOW_SAMPLING = 42,
    OMNITRACE_CATEGORY_LAST = 43,
}

/// What the trace and the filters call each category.
#[rustfmt::skip]
pub(crate) static NAMES: [&str; OMNITRACE_CATEGORIES::OMNITRACE_CATEGORY_LAST as usize] = [
    "none", "python", "user", "host", "device_hip", "device_hsa", "rocm_hip", "rocm_hsa", "rocm_roctx",
    "rocm_smi", "device_busy", "device_temp", "device_power", "device_memory_usage", "rccl", "roctracer",
    "rocprofiler", "sampling", "pthread", "kokkos", "mpi", "ompt", "process_sampling", "comm_data",
    "causal", "cpu_frequency", "process_page_fault", "process_virtual_memory", "process_memory_hwm",
    "process_context_switch", "process_page_fault", "process_user_cpu_time", "process_kernel_cpu_time",
    "thread_wall_time", "thread_cpu_time", "thread_page_fault", "thread_peak_memory",
    "thread_context_switch", "thread_hardware_counter", "kernel_hardware_counter", "numa",
    "timer_sampling", "overflow_sampling",
];

/// The type of an annotation's value.
#[repr(C)]
#[allow(missing_docs)]
pub enum OMNITRACE_ANNOTATION_TYPE {
    OMNITRACE_VALUE_NONE = 0,
    OMNITRACE_VALUE_CSTR = 1,
    OMNITRACE_VALUE_SIZE_T = 2,
    OMNITRACE_VALUE_INT64 = 3,
    OMNITRACE_VALUE_UINT64 = 4,
    OMNITRACE_VALUE_FLOAT64 = 5,
    OMNITRACE_VALUE_VOID_P = 6,
    OMNITRACE_VALUE_INT32 = 7,
    OMNITRACE_VALUE_UINT32 = 8,
    OMNITRACE_VALUE_FLOAT32 = 9,
    OMNITRACE_VALUE_INT16 = 10,
    OMNITRACE_VALUE_UINT16 = 11,
    OMNITRACE_VALUE_LAST = 12,
}

/// A value that a region or a mark carries into the trace. It is copied during the call. An entry whose name
/// or value is NULL, or whose type is `OMNITRACE_VALUE_NONE`, is passed over.
#[repr(C)]
pub struct omnitrace_annotation {
    /// Its key.
    pub name: *const c_char,
    /// An `omnitrace_annotation_type_t`.
    pub r#type: usize,
    /// The string or the pointer itself; for any other type, the address of the number.
    pub value: *mut c_void,
}

/// See `OMNITRACE_CATEGORIES`.
pub type omnitrace_category_t = OMNITRACE_CATEGORIES;
/// See `OMNITRACE_ANNOTATION_TYPE`.
pub type omnitrace_annotation_type_t = OMNITRACE_ANNOTATION_TYPE;
/// See `omnitrace_annotation`.
pub type omnitrace_annotation_t = omnitrace_annotation;
