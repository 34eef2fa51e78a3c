//! The driver's calls that allocate and free a device's memory. The runtime's calls all come down to these.

use std::collections::BTreeMap;
use std::sync::Mutex;

use omnitrace_recorder::os;
use omnitrace_sys::cupti::*;

use super::devices;
use crate::source::gpu::memory;

/// Takes the data of a call as it begins or as it has succeeded.
pub type Watcher = unsafe fn(&CUpti_CallbackData);

/// The device of each piece that the program has created and not yet mapped. Others that it maps belong to its peers.
static CREATED: Mutex<BTreeMap<u64, u32>> = Mutex::new(BTreeMap::new());

macro_rules! watcher {
    (|$it:ident: $type:ty, $data:pat_param| $body:expr) => {
        |data| {
            // SAFETY: the function's name tells the type of its arguments. Their pointers are read once it has succeeded.
            unsafe {
                let ($it, $data) = (&*data.functionParams.cast::<$type>(), data);
                $body;
            }
        }
    };
}

/// What to do before a function of this name, and after it.
pub fn watchers(function: &str) -> [Option<Watcher>; 2] {
    let before = |watcher: Watcher| [Some(watcher), None];
    let after = |watcher: Watcher| [None, Some(watcher)];
    match function.trim_end_matches("_ptsz") {
        "cuMemAlloc_v2" => {
            after(watcher!(|it: cuMemAlloc_v2_params, data| here(data, *it.dptr, it.bytesize)))
        }
        "cuMemAllocManaged" => {
            after(watcher!(|it: cuMemAllocManaged_params, data| here(data, *it.dptr, it.bytesize)))
        }
        "cuMemAllocAsync" => {
            after(watcher!(|it: cuMemAllocAsync_params, data| here(data, *it.dptr, it.bytesize)))
        }
        "cuMemAllocFromPoolAsync" => {
            after(watcher!(|it: cuMemAllocFromPoolAsync_params, data| here(data, *it.dptr, it.bytesize)))
        }
        "cuMemAllocPitch_v2" => after(watcher!(|it: cuMemAllocPitch_v2_params, data| {
            here(data, *it.dptr, it.Height.saturating_mul(*it.pPitch))
        })),
        "cuMemCreate" => after(watcher!(|it: cuMemCreate_params, _| created(*it.handle, &*it.prop))),
        "cuMemMap" => after(watcher!(|it: cuMemMap_params, _| mapped(it))),
        "cuMemRelease" => {
            before(watcher!(|it: cuMemRelease_params, _| os::lock(&CREATED).remove(&it.handle)))
        }
        "cuMemFree_v2" => before(watcher!(|it: cuMemFree_v2_params, _| memory::freeing(it.dptr, 1))),
        "cuMemFreeAsync" => before(watcher!(|it: cuMemFreeAsync_params, _| memory::freeing(it.dptr, 1))),
        "cuMemUnmap" => before(watcher!(|it: cuMemUnmap_params, _| memory::freeing(it.ptr, it.size))),
        _ => [None; 2],
    }
}

/// An allocation on the device of the call's context.
fn here(call: &CUpti_CallbackData, address: u64, bytes: u64) {
    devices::of_call(call).inspect(|&device| memory::allocated(device, address, bytes));
}

fn created(handle: u64, properties: &CUmemAllocationProp) {
    if properties.place == CU_MEM_LOCATION_TYPE_DEVICE {
        os::lock(&CREATED).insert(handle, properties.device);
    }
}

fn mapped(call: &cuMemMap_params) {
    let device = os::lock(&CREATED).remove(&call.handle);
    device.inspect(|&device| memory::allocated(devices::number(device), call.ptr, call.size));
}
