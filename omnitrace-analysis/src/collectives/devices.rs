//! Each device's time in communication, in other kernels, and in both at once.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::Timelines;
use crate::device::{DeviceId, Queues, is_kernel};
use crate::stream::{Event, NameId, Work};

/// What it has done.
#[derive(Clone, Debug, Default)]
pub struct Device {
    /// That of its process or, in a process with several, its own in its largest communicator.
    pub rank: u32,
    /// The time in which it ran a kernel of the library's.
    pub communication_ns: u64,
    /// The part of that in which it ran another kernel too.
    pub overlap_ns: u64,
    /// In how many operations it came last.
    pub times_last: u64,
    /// How long one of the others waited for it there, on average.
    pub lateness_ns: u64,
    /// The time of its other work, by name.
    pub(crate) work_ns: FxHashMap<NameId, u64>,
    /// The members of that communicator; 0 if it is in none.
    members: u32,
    /// Up to when its time is counted, and when the known communication and computation end.
    counted_ns: u64,
    ends_ns: [u64; 2],
}

impl Device {
    fn count_up_to(&mut self, ns: u64) {
        let [communication, computation] =
            self.ends_ns.map(|end_ns| end_ns.min(ns).saturating_sub(self.counted_ns));
        self.communication_ns += communication;
        self.overlap_ns += communication.min(computation);
        self.counted_ns = ns.max(self.counted_ns);
    }
}

pub struct Devices<'a> {
    timelines: &'a Timelines<'a>,
    all: BTreeMap<DeviceId, Device>,
    queues: Queues,
}

impl<'a> Devices<'a> {
    pub fn new(timelines: &'a Timelines<'a>) -> Self {
        Self { timelines, all: BTreeMap::new(), queues: Queues::default() }
    }

    /// Each device's work comes in the order of its begins.
    pub fn add_work(&mut self, event: &Event, work: Work) -> DeviceId {
        let names = &self.timelines.stream.names;
        let id = self.queues.device(event, work, names);
        let device = self.all.entry(id).or_default();
        device.count_up_to(event.ns);
        if work.part.is_none() {
            let sum = device.work_ns.entry(event.name).or_default();
            *sum = sum.saturating_add(event.duration_ns);
        }
        if is_kernel(&names[event.name].text) {
            let end_ns = &mut device.ends_ns[usize::from(work.part.is_none())];
            *end_ns = event.end_ns().max(*end_ns);
        }
        id
    }

    pub fn add_rank(&mut self, id: DeviceId, members: u32, rank: u32) {
        let device = self.all.entry(id).or_default();
        if members.max(1) > device.members {
            (device.members, device.rank) = (members.max(1), rank);
        }
    }

    pub fn add_lateness(&mut self, id: DeviceId, ns: u64) {
        let device = self.all.entry(id).or_default();
        (device.times_last, device.lateness_ns) =
            (device.times_last + 1, device.lateness_ns.saturating_add(ns));
    }

    /// Those that have communicated.
    pub fn finish(mut self) -> BTreeMap<DeviceId, Device> {
        self.all.retain(|_, it| it.members > 0);
        let mut counts = FxHashMap::<u32, u32>::default();
        self.all.keys().for_each(|id| *counts.entry(id.process).or_default() += 1);
        for (id, device) in &mut self.all {
            device.count_up_to(u64::MAX);
            device.rank =
                self.timelines.rank(id.process).filter(|_| counts[&id.process] == 1).unwrap_or(device.rank);
        }
        self.all
    }
}
