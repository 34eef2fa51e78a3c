//! Which device a piece of work ran on, and whether it is a kernel.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::stream::{Event, NameId, Names, Work};

/// What the recorder calls the other kinds of work.
#[rustfmt::skip]
const NO_KERNELS: [&str; 8] = [
    "Copy", "CopyHostToDevice", "CopyDeviceToHost", "CopyDeviceToDevice", "CopyHostToHost", "CopyPeerToPeer", "Fill",
    "Barrier",
];

/// A device as one process uses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct DeviceId {
    /// As in [`Event::process`].
    pub process: u32,
    /// As on its tracks.
    pub number: u32,
}

pub fn is_kernel(name: &str) -> bool {
    !NO_KERNELS.contains(&name)
}

/// The number of a queue's device. The recorder names a queue `CUDA Activity Device 0, Queue 7`.
pub fn of_queue(name: &str) -> u32 {
    name.split(',').next().and_then(|device| device.rsplit(' ').next()?.parse().ok()).unwrap_or(0)
}

/// The number of each queue's device.
#[derive(Default)]
pub struct Queues(FxHashMap<NameId, u32>);

impl Queues {
    pub fn device(&mut self, event: &Event, work: Work, names: &Names) -> DeviceId {
        let number = *self.0.entry(work.queue).or_insert_with(|| of_queue(&names[work.queue].text));
        DeviceId { process: event.process, number }
    }
}
