//! The devices that CUDA shows to this process.
//!
//! CUDA counts those that `CUDA_VISIBLE_DEVICES` leaves, in an order of its own. Tracks and gauges both have NVML's
//! number, which is `nvidia-smi`'s. The PCI address ties the two.

use std::ffi::{CStr, CString};
use std::sync::OnceLock;

use omnitrace_sys::cuda::*;
use omnitrace_sys::cupti;

use super::occupancy::Multiprocessor;
use crate::source::gpu::facts::note;

struct Device {
    number: u32,
    multiprocessor: Option<Multiprocessor>,
}

/// By CUDA's number.
static DEVICES: OnceLock<Vec<Device>> = OnceLock::new();

/// It is for a thread of the host, once the driver has started. `number_at` knows NVML's numbers, if NVML is used.
pub fn learn(number_at: impl Fn(&CStr) -> Option<u32>) {
    let Some(api) = (DEVICES.get().is_none() && LIBRARY.loaded().is_some()).then(api).and_then(Result::ok)
    else {
        return;
    };
    let mut count = 0;
    // SAFETY: the pointer is to a local value.
    if unsafe { (api.cuDeviceGetCount)(&mut count) } != 0 {
        return;
    }
    let device = |ordinal: i32| {
        let (address, multiprocessor) = describe(api, ordinal).unzip();
        let number = address.as_deref().and_then(&number_at).unwrap_or(ordinal as u32);
        if let Some(address) = address {
            note(
                format!("NVIDIA_GPU_{number}"),
                format!("{}, CUDA device {ordinal}", address.to_string_lossy()),
            );
        }
        Device { number, multiprocessor: multiprocessor.flatten() }
    };
    DEVICES.set((0..count).map(device).collect()).ok();
}

fn describe(api: &Api, ordinal: i32) -> Option<(CString, Option<Multiprocessor>)> {
    let (mut device, mut address) = (0, [0u8; 32]);
    // SAFETY: the pointers are to local values, and the text has the room that the call is told.
    unsafe {
        ((api.cuDeviceGet)(&mut device, ordinal) == 0).then_some(())?;
        ((api.cuDeviceGetPCIBusId)(address.as_mut_ptr().cast(), 31, device) == 0).then_some(())?;
    }
    let ask = |attribute| {
        let mut value = 0;
        // SAFETY: the pointer is to a local value.
        (unsafe { (api.cuDeviceGetAttribute)(&mut value, attribute, device) } == 0).then_some(value as u32)
    };
    let multiprocessor = || {
        Some(Multiprocessor {
            generation: ask(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
            threads: ask(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
            blocks: ask(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR)?,
            registers: ask(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR)?,
            shared_bytes: ask(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)?,
            reserved_bytes: ask(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK)?,
        })
    };
    Some((CStr::from_bytes_until_nul(&address).ok()?.into(), multiprocessor()))
}

fn get(ordinal: u32) -> Option<&'static Device> {
    DEVICES.get()?.get(ordinal as usize)
}

pub fn number(ordinal: u32) -> u32 {
    get(ordinal).map_or(ordinal, |it| it.number)
}

pub fn multiprocessor(ordinal: u32) -> Option<Multiprocessor> {
    get(ordinal)?.multiprocessor
}

/// The number of the device of a call's context.
pub fn of_call(call: &cupti::CUpti_CallbackData) -> Option<u32> {
    let mut device = 0;
    // SAFETY: the context is CUPTI's, and the pointer is to a local value.
    (unsafe { (cupti::api().ok()?.cuptiGetDeviceId)(call.context, &mut device) } == 0).then(|| number(device))
}
