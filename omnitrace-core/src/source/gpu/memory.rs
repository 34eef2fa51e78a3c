//! The memory that the program holds on each GPU: a track for the sum, and each allocation charged to its region.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{LazyLock, Mutex};

use omnitrace_journal::format::name::{Merge, Name};
use omnitrace_recorder::os;

use super::model;
use crate::gauge::Tracks;
use crate::link::{self, Slot};

const TRACK: [&str; 4] =
    ["gpu_memory", "Memory that the process has allocated on a GPU.", "B", "device_memory_usage"];

struct Held {
    /// The device and the size of each, by address.
    allocations: BTreeMap<u64, (u32, u64)>,
    by_device: BTreeMap<u32, u64>,
    tracks: Tracks,
}

/// It is kept between recordings too, so that a later one starts from the right sum.
static HELD: LazyLock<Mutex<Held>> = LazyLock::new(|| {
    Mutex::new(Held { allocations: BTreeMap::new(), by_device: BTreeMap::new(), tracks: Tracks::new(TRACK) })
});

impl Held {
    fn change(&mut self, device: u32, added: u64, removed: u64) {
        let sum = self.by_device.entry(device).or_default();
        *sum = sum.saturating_add(added).saturating_sub(removed);
        if link::is_listening() {
            self.tracks.set(&format!("GPU Memory Allocated [{device}]"), *sum as f64);
        }
    }

    fn free(&mut self, addresses: Range<u64>) {
        while let Some((&address, &(device, bytes))) = self.allocations.range(addresses.clone()).next() {
            self.allocations.remove(&address);
            self.change(device, 0, bytes);
        }
    }
}

/// To be called inside the call that allocates.
pub fn allocated(device: u32, address: u64, bytes: u64) {
    static METRIC: Slot = Slot::new();
    if bytes == 0 {
        return;
    }
    let mut held = os::lock(&HELD);
    // What was there has gone unseen, as with the reset of a device.
    held.free(address..address.saturating_add(bytes));
    held.allocations.insert(address, (device, bytes));
    held.change(device, bytes, 0);
    drop(held);
    let about = "Memory that a region has allocated on GPUs.";
    let define = || Some(Name::of_quantity("gpu_allocated", "gpu_allocated", about, "B", Merge::Sum));
    if model::has_slice()
        && let Some(metric) = METRIC.get_or(|| link::define(define))
    {
        link::store(metric, bytes as f64);
    }
}

/// Forgets the allocations that start in these bytes. To be called before they go, since another thread may get them at once.
pub fn freeing(address: u64, bytes: u64) {
    os::lock(&HELD).free(address..address.saturating_add(bytes));
}
