//! AMD's HIP runtime, once the program has loaded it. Its functions return 0 or a status, unless they return a text.

use std::ffi::{c_char, c_void};

use crate::loader::{Library, ROCM};

pub type Stream = usize;

library! {
    Library { variable: "", sonames: &["libamdhip64.so"], toolkit: ROCM };
    fn hipApiName(u32) -> *const c_char;
    // roctracer aborts the process if one of these two is missing.
    fn hipGetCmdName(u32) -> *const c_char;
    fn hipRegisterTracerCallback(*const c_void);
    fn hipPeekAtLastError() -> i32;
    fn hipSetDevice(i32) -> i32;
    fn hipStreamQuery(Stream) -> i32;
    // Negative for a stream that does not exist.
    fn hipGetStreamDeviceId(Stream) -> i32;
}

layout! {
    const hipErrorNoDevice: i32 = 100;
    const hipErrorNotReady: i32 = 600;

    struct SetDevice = "hip_api_data_t" {
        _head: [u64; 2],
        device as "args.hipSetDevice.deviceId": i32,
    }

    struct StreamCreate = "hip_api_data_t" {
        _head: [u64; 2],
        stream as "args.hipStreamCreateWithPriority.stream": *const Stream,
    }

    // The calls that begin and end a capture start alike.
    struct StreamDestroy = "hip_api_data_t" {
        _head: [u64; 2],
        stream as "args.hipStreamDestroy.stream": Stream,
    }

    struct LaunchKernel = "hip_api_data_t" {
        _head: [u64; 9],
        stream as "args.hipLaunchKernel.stream": Stream,
    }

    struct ExtLaunchKernel = "hip_api_data_t" {
        _head: [u64; 9],
        stream as "args.hipExtLaunchKernel.stream": Stream,
    }

    struct ModuleLaunchKernel = "hip_api_data_t" {
        _head: [u64; 7],
        stream as "args.hipModuleLaunchKernel.stream": Stream,
    }

    struct ExtModuleLaunchKernel = "hip_api_data_t" {
        _head: [u64; 7],
        stream as "args.hipExtModuleLaunchKernel.hStream": Stream,
    }

    struct GraphLaunch = "hip_api_data_t" {
        _head: [u64; 3],
        stream as "args.hipGraphLaunch.stream": Stream,
    }
}
