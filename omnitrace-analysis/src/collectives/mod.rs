//! Collective operations on devices, as NCCL and RCCL make them: who came last, what they carried, what hid them.
//!
//! A rank's host only hands an operation over. Its kernel then waits on the device for those of the others. So a rank has
//! arrived when its kernel begins, and the transfer is what follows the last arrival.

mod absence;
mod devices;

use std::collections::BTreeMap;
use std::hash::BuildHasher;

pub use devices::Device;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use self::absence::{Absences, Entry};
use self::devices::Devices;
use crate::device::DeviceId;
use crate::sorter::Sorter;
use crate::stream::{Carrier, Cause, Collective, Event, NameId, Part, Work};
use crate::{Error, Timelines};

/// The operations of one name on one communicator.
#[derive(Clone, Debug, Default)]
pub struct Operations {
    /// What they are called.
    pub name: String,
    /// How many ranks the communicator has.
    pub members: u32,
    /// Whether they are sends or receives, which each rank makes by itself.
    pub are_transfers: bool,
    /// How often a rank has entered one.
    pub entries: u64,
    /// The sum of the sizes in those entries.
    pub bytes: u64,
    /// The time of their kernels on all ranks.
    pub kernels_ns: u64,
    /// The part of that before the last rank had arrived.
    pub waiting_ns: u64,
    /// Of those whose transfers were seen: the time after the last arrival.
    pub transfer_ns: u64,
    /// What crossed each rank's link in that time.
    pub bus_bytes: u64,
    /// How long the others waited for each device, in sum.
    pub waited_for: BTreeMap<DeviceId, u64>,
}

/// What a run's collective operations say.
#[derive(Default)]
pub struct Collectives {
    /// By communicator and name.
    pub operations: BTreeMap<(u64, NameId), Operations>,
    /// Those that have taken part.
    pub devices: BTreeMap<DeviceId, Device>,
    /// Entries whose kernels are not known.
    pub untied: u64,
    /// A sentence for each operation that some ranks have long been in, and others never entered.
    pub absences: Vec<String>,
}

impl Collectives {
    /// Whether several devices meet in them.
    pub fn has_ranks(&self) -> bool {
        self.devices.len() > 1
    }

    /// What the figures lack.
    pub fn note(&self) -> Option<String> {
        (self.untied > 0).then(|| {
            format!(
                "collective operations without times, since a graph replayed them or the GPU was not traced: {}",
                self.untied
            )
        })
    }
}

/// The kernel that a member of an operation has waited for.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Arrival {
    pub ns: u64,
    pub process: u32,
    pub launch: Option<Cause>,
    pub after: Option<Cause>,
}

#[derive(Serialize, Deserialize)]
struct Kernel {
    event: Event,
    work: Work,
    device: DeviceId,
}

#[derive(Serialize, Deserialize)]
enum Piece {
    Entry(Entry),
    Kernel(Box<Kernel>),
}

/// What is known of one operation.
#[derive(Default)]
struct Meeting {
    /// By rank. Those that a graph repeats all have one number, and only one of them is kept.
    entries: BTreeMap<u32, Entry>,
    kernels: Vec<Kernel>,
}

/// Takes the events of one process after another, and brings each operation's parts together by sorting.
pub(crate) struct Gatherer<'a> {
    timelines: &'a Timelines<'a>,
    pieces: Sorter<Piece>,
    devices: Devices<'a>,
    absences: Absences<'a>,
    found: Collectives,
}

impl<'a> Gatherer<'a> {
    /// None if the run has no such operation.
    pub fn of(timelines: &'a Timelines<'a>) -> Option<Self> {
        timelines.stream.device_ranks.iter().any(Option::is_some).then(|| Self {
            timelines,
            pieces: Sorter::new(),
            devices: Devices::new(timelines),
            absences: Absences::new(timelines),
            found: Collectives::default(),
        })
    }

    fn hold(&mut self, part: Part, piece: &Piece) {
        let key = (FxBuildHasher.hash_one((part.communicator, part.operation)), part.sequence.unwrap_or(0));
        self.pieces.push(key, piece);
    }

    fn row(&mut self, part: Part) -> &mut Operations {
        self.found.operations.entry((part.communicator, part.operation)).or_insert_with(|| Operations {
            name: self.timelines.stream.names[part.operation].text.to_string(),
            are_transfers: part.sequence.is_none(),
            ..Operations::default()
        })
    }

    pub fn add_entry(&mut self, event: &Event, collective: Collective) {
        let (entry, row) =
            (Entry { ns: event.ns, process: event.process, collective }, self.row(collective.part));
        (row.members, row.entries) = (collective.members, row.entries + 1);
        row.bytes = row.bytes.saturating_add(collective.bytes[0]);
        self.found.untied += u64::from(collective.kernel == Carrier::Unknown);
        self.absences.add_entry(&entry);
        if collective.part.sequence.is_some() {
            self.hold(collective.part, &Piece::Entry(entry));
        }
    }

    /// Returns whether it keeps the work, to give it back with what it has waited for.
    pub fn add_work(&mut self, event: &Event, work: Work) -> bool {
        let device = self.devices.add_work(event, work);
        let Some(part) = work.part else { return false };
        let row = self.row(part);
        row.kernels_ns = row.kernels_ns.saturating_add(event.duration_ns);
        let members = row.members;
        self.devices.add_rank(device, members, part.rank);
        if part.sequence.is_some() {
            self.hold(part, &Piece::Kernel(Kernel { event: event.clone(), work, device }.into()));
        }
        part.sequence.is_some()
    }

    pub fn finish(
        mut self,
        mut give_back: impl FnMut(&Event, Work, Option<Arrival>),
    ) -> Result<Collectives, Error> {
        let (mut meeting, mut current) = (Meeting::default(), None);
        for piece in std::mem::replace(&mut self.pieces, Sorter::new()).finish()?.read()? {
            let (key, piece) = piece?;
            if current.replace(key) != Some(key) {
                self.judge(std::mem::take(&mut meeting), &mut give_back);
            }
            match piece {
                Piece::Kernel(kernel) => meeting.kernels.push(*kernel),
                Piece::Entry(entry) => {
                    let kept = meeting.entries.entry(entry.collective.part.rank).or_insert(entry);
                    if !matches!(kept.collective.kernel, Carrier::Own(_) | Carrier::Shared) {
                        *kept = entry;
                    }
                }
            }
        }
        self.judge(meeting, &mut give_back);
        Ok(Collectives { devices: self.devices.finish(), absences: self.absences.sentences(), ..self.found })
    }

    fn judge(&mut self, meeting: Meeting, give_back: &mut impl FnMut(&Event, Work, Option<Arrival>)) {
        self.absences.add_meeting(&meeting.entries);
        let Meeting { entries, kernels } = meeting;
        let whole =
            entries.values().map(|it| it.collective).next().filter(|it| kernels.len() == it.members as usize);
        // Where all need all they end together. So the shortest has come last, whatever the hosts' clocks say.
        let goes_by_length = whole.is_some_and(|it| it.needs_all) && self.timelines.run.hosts > 1;
        let last = match goes_by_length {
            true => kernels.iter().min_by_key(|it| it.event.duration_ns),
            false => kernels.iter().max_by_key(|it| it.event.ns),
        };
        let Some((whole, last)) = whole.zip(last) else {
            return kernels.iter().for_each(|it| give_back(&it.event, it.work, None));
        };
        let Work { launch, after, .. } = last.work;
        let arrival = Arrival { ns: last.event.ns, process: last.event.process, launch, after };
        let mut waiting_ns = 0u64;
        for Kernel { event, work, .. } in &kernels {
            let has_waited = event.ns < arrival.ns && arrival.ns <= event.end_ns();
            let ns = match goes_by_length {
                true => event.duration_ns - last.event.duration_ns,
                false if has_waited => arrival.ns - event.ns,
                false => 0,
            };
            waiting_ns = waiting_ns.saturating_add(ns);
            give_back(event, *work, has_waited.then_some(arrival));
        }
        self.devices.add_lateness(last.device, waiting_ns / u64::from(whole.members.max(2) - 1));
        // Where one has left before the last came, the data waited in a buffer, and its transfer was not seen.
        let ends = || kernels.iter().map(|it| it.event.end_ns());
        let (bus_bytes, transfer_ns) = match whole.kernel {
            Carrier::Own([_, bytes]) if whole.needs_all => (bytes, last.event.duration_ns),
            Carrier::Own([_, bytes]) if self.timelines.run.hosts == 1 && ends().all(|ns| ns > arrival.ns) => {
                (bytes, ends().fold(0, u64::max) - arrival.ns)
            }
            _ => (0, 0),
        };
        let row = self.row(whole.part);
        for (sum, more) in [
            (&mut row.waiting_ns, waiting_ns),
            (&mut row.transfer_ns, transfer_ns),
            (&mut row.bus_bytes, bus_bytes),
            (row.waited_for.entry(last.device).or_default(), waiting_ns),
        ] {
            *sum = sum.saturating_add(more);
        }
    }
}
