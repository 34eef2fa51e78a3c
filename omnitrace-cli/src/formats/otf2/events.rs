//! Writes the timeline of one process into an archive.

use std::collections::BTreeMap;
use std::mem;

use omnitrace_analysis::{PerRing, Process};
use omnitrace_journal::format::attachment::{self, Value};
use omnitrace_journal::format::fact::Fact;
use omnitrace_journal::format::record::Sample;
use omnitrace_journal::replay::{Ending, Event, Names, Stretch, Thread, Timeline};
use omnitrace_report::Lanes;
use rustc_hash::FxHashMap;

use super::archive::Archive;
use super::communicators::Communicators;
use super::definitions::Definitions;
use super::location::Location;
use super::records::{Attribute, LocationKind, NONE, Record, Ref, Type};
use super::requests::{Call, Requests};

/// What overlaps needs a location for each lane, and a location is two files and a buffer. This is for each process,
/// for spans and for devices alike.
const MOST_LANES: usize = 256;
/// The library's limit is four times this.
const MOST_ATTRIBUTES: usize = 256;

const PLAIN_COLLECTIVES: &str =
    "collective calls that are only regions, such as those on files and neighbours, and persistent ones";
const CROWDED: &str = "spans or kernels left out, since a process has at most 256 lanes for each";
const LONG_VALUES: &str = "string fields left out, past 64 MiB of distinct values";
const SAMPLES: &str = "stack samples left out";

/// What the processes of a run share.
pub struct Export {
    pub archive: Archive,
    pub definitions: Definitions,
    pub job: Communicators,
    /// The number for the next process that is no rank, or for the next one's devices.
    pub next_process: Ref,
    pub first_ns: u64,
    pub last_ns: u64,
    /// How often each thing could not be written.
    pub omissions: BTreeMap<&'static str, u64>,
}

impl Export {
    pub fn new_process(&mut self) -> Ref {
        self.next_process += 1;
        self.next_process - 1
    }

    pub fn close(&mut self, location: Location) {
        self.last_ns = self.last_ns.max(location.close(&mut self.archive, &mut self.definitions));
    }

    fn omit(&mut self, what: &'static str, count: u64) {
        if count > 0 {
            *self.omissions.entry(what).or_default() += count;
        }
    }
}

/// The thread on a ring.
#[derive(Default)]
struct Ring {
    thread: Thread,
    /// Each is opened for its first event.
    regions: Option<Location>,
    counters: Option<Location>,
    /// The open regions. The flag is for the outermost call of MPI's.
    open: Vec<(Ref, bool)>,
    is_in_call: bool,
    requests: Requests,
}

pub struct Events<'a> {
    export: &'a mut Export,
    process: &'a Process,
    id: Ref,
    devices: Option<Ref>,
    /// The location that stands for the process in its communicators. The main thread takes it.
    first: Option<Location>,
    locations: u64,
    /// By the journal's ids. The flag is for MPI's calls.
    regions: Vec<Option<(Ref, bool)>>,
    metrics: FxHashMap<(u32, u64), Ref>,
    ring: PerRing<Ring>,
    tracks: FxHashMap<u32, Lanes>,
    /// For spans and for devices, by track and lane.
    lanes: [BTreeMap<(u32, u32), Location>; 2],
}

impl<'a> Events<'a> {
    pub fn new(export: &'a mut Export, process: &'a Process, id: Ref, name: &str) -> Self {
        export.definitions.process(id, name, (process.host, &process.header().host), NONE);
        let first =
            Location::open(&mut export.archive, id.into(), "Thread 0".into(), LocationKind::Thread, id);
        let (regions, metrics, ring, tracks, lanes) = Default::default();
        let (first, locations, devices) = (Some(first), 0, None);
        Self { export, process, id, devices, first, locations, regions, metrics, ring, tracks, lanes }
    }

    pub fn finish(self) {
        let rings = self.ring.into_values().flat_map(|it| [it.regions, it.counters]);
        let lanes = self.lanes.into_iter().flat_map(BTreeMap::into_values);
        rings.chain([self.first]).flatten().chain(lanes).for_each(|location| self.export.close(location));
    }

    fn new_location(&mut self, name: String, kind: LocationKind) -> Location {
        let process = match kind {
            LocationKind::Stream => *self.devices.get_or_insert_with(|| {
                let (id, name) = (self.export.new_process(), format!("GPUs of {}", self.process.label()));
                self.export.definitions.process(
                    id,
                    &name,
                    (self.process.host, &self.process.header().host),
                    self.id,
                );
                id
            }),
            _ => self.id,
        };
        self.locations += 1;
        Location::open(
            &mut self.export.archive,
            self.locations << 32 | u64::from(self.id),
            name,
            kind,
            process,
        )
    }

    /// The location of the selected thread.
    #[inline]
    fn here(&mut self) -> (&mut Location, &mut Archive) {
        if self.ring.regions.is_none() {
            let first = self.first.take_if(|_| self.ring.thread.number == 0);
            let mut location =
                first.unwrap_or_else(|| self.new_location(String::new(), LocationKind::Thread));
            location.name = name_of(&self.ring.thread);
            self.ring.regions = Some(location);
        }
        (self.ring.regions.as_mut().expect("it was just opened"), &mut self.export.archive)
    }

    #[inline]
    fn region(&mut self, id: u32, names: &Names) -> (Ref, bool) {
        self.regions.get(id as usize).copied().flatten().unwrap_or_else(|| {
            let (name, category) = (names.get(id), &names.get(names.get(id).category).text);
            let region = (self.export.definitions.region(name, category), &**category == "mpi");
            self.regions.resize(names.all().len().max(self.regions.len()), None);
            self.regions.get_mut(id as usize).map(|slot| slot.replace(region));
            region
        })
    }

    /// An event's fields and what its components have measured.
    #[inline]
    fn attributes(&mut self, event: Event<'_>, ending: Ending) -> Vec<Attribute> {
        let mut attributes = Vec::<Attribute>::new();
        for (key, value) in attachment::decode(event.attachments).take(MOST_ATTRIBUTES) {
            let (kind, bits) = match value {
                Value::Int(value) => (Type::Int, value as u64),
                Value::Uint(value) | Value::Pointer(value) => (Type::Uint, value),
                Value::Bool(value) => (Type::Uint, value.into()),
                Value::Float(value) | Value::Metric(value) => (Type::Double, value.to_bits()),
                Value::Text(text) => match self.export.definitions.value(&String::from_utf8_lossy(text)) {
                    Some(string) => (Type::String, string.into()),
                    None => {
                        self.export.omit(LONG_VALUES, 1);
                        continue;
                    }
                },
                _ => continue,
            };
            let name = event.names.get(key);
            let unit = name.quantity.as_ref().map_or("", |quantity| &quantity.unit);
            let key = self.export.definitions.attribute(&name.text, unit, kind);
            attributes.retain(|it| it.key != key);
            attributes.push(Attribute { key, kind, bits });
        }
        if ending != Ending::Complete {
            let (key, kind) = (self.export.definitions.attribute("incomplete", "", Type::Uint), Type::Uint);
            attributes.retain(|it| it.key != key);
            attributes.push(Attribute { key, kind, bits: 1 });
        }
        attributes
    }

    fn call(&mut self, end: Event<'_>) -> Call {
        let (mut call, name) = (Call::default(), &*end.names.get(end.name).text);
        for fact in attachment::decode(end.attachments).filter_map(|it| Fact::in_attachment(it.1)) {
            // A process that shares its rank with another has no place in a communicator.
            if self.id < self.export.job.ranks {
                self.ring.requests.add(&mut call, fact, (name, self.id), &self.export.job);
            }
        }
        self.export.omit(PLAIN_COLLECTIVES, call.plain_collectives);
        call
    }

    #[inline]
    fn write(&mut self, ns: u64, record: Record) {
        self.export.first_ns = self.export.first_ns.min(ns);
        let (location, archive) = self.here();
        location.write(archive, ns, record);
    }
}

fn name_of(thread: &Thread) -> String {
    format!("Thread {} ({})", thread.number, thread.name)
}

impl Timeline for Events<'_> {
    fn select(&mut self, ring: u32) {
        self.ring.select(ring, Ring::default);
    }

    fn thread(&mut self, thread: &Thread) {
        if thread.number != self.ring.thread.number {
            self.thread_end();
        }
        self.ring.regions.iter_mut().for_each(|location| location.name = name_of(thread));
        self.ring.thread = thread.clone();
    }

    fn thread_end(&mut self) {
        // The next thread on the ring is later, and so can go on with its counters.
        let counters = self.ring.counters.take();
        let ended = mem::replace(&mut *self.ring, Ring { counters, ..Ring::default() });
        match ended.regions {
            Some(location) if location.id == u64::from(self.id) => self.first = Some(location),
            location => location.into_iter().for_each(|location| self.export.close(location)),
        }
    }

    #[inline]
    fn begin(&mut self, event: Event<'_>) {
        let ((region, is_mpi), attributes) =
            (self.region(event.name, event.names), self.attributes(event, Ending::Complete));
        self.write(event.ns, Record::Enter(region, attributes));
        let is_call = is_mpi && !mem::replace(&mut self.ring.is_in_call, true);
        if is_call {
            self.here().0.hold();
        }
        self.ring.open.push((region, is_call));
    }

    #[inline]
    fn end(&mut self, event: Event<'_>, ending: Ending) {
        let Some((region, is_call)) = self.ring.open.pop() else { return };
        if is_call {
            let (Call { first, last, .. }, (location, archive)) = (self.call(event), self.here());
            location.release(archive, first);
            last.into_iter().for_each(|record| location.write(archive, event.ns, record));
            self.ring.is_in_call = false;
        }
        let attributes = self.attributes(event, ending);
        self.write(event.ns, Record::Leave(region, attributes));
    }

    fn mark(&mut self, event: Event<'_>) {
        let mut attachments = attachment::decode(event.attachments);
        if !attachments.any(|it| matches!(it.1, Value::Fact(_))) {
            (self.export.first_ns, self.export.last_ns) =
                (self.export.first_ns.min(event.ns), self.export.last_ns.max(event.ns));
            // A thread with nothing but marks, as one of MPI's own, gets no location.
            let (location, title) = (self.ring.regions.as_ref().map(|it| it.id), event.title());
            let text = title.as_deref().unwrap_or(&event.names.get(event.name).text);
            self.export.archive.mark(location, self.id, event.ns, text);
        }
    }

    fn counter(&mut self, event: Event<'_>, value: f64) {
        let location = self.ring.counters.take();
        let mut location =
            location.unwrap_or_else(|| self.new_location("Counters".into(), LocationKind::Metric));
        let define = || self.export.definitions.metric(event.names.get(event.name), location.id, self.id);
        let metric = *self.metrics.entry((event.name, location.id)).or_insert_with(define);
        self.export.first_ns = self.export.first_ns.min(event.ns);
        location.write(&mut self.export.archive, event.ns, Record::Metric(metric, value));
        self.ring.counters = Some(location);
    }

    fn stretch(&mut self, Stretch { event, end_ns, track, launch, ending, .. }: Stretch<'_>) {
        let (side, end_ns) = (usize::from(launch.is_some()), end_ns.max(event.ns));
        let (lanes, has_room) = (self.tracks.entry(track).or_default(), self.lanes[side].len() < MOST_LANES);
        if !has_room && !lanes.has_free(event.ns) {
            return self.export.omit(CROWDED, 1);
        }
        let key = (track, lanes.take(event.ns, end_ns).0);
        let mut location = self.lanes[side].remove(&key).unwrap_or_else(|| {
            let kind = if launch.is_some() { LocationKind::Stream } else { LocationKind::Thread };
            let lane = if key.1 > 0 { format!(", lane {}", key.1) } else { String::new() };
            self.new_location(format!("{}{lane}", event.names.get(track).text), kind)
        });
        let (region, attributes) = (self.region(event.name, event.names).0, self.attributes(event, ending));
        self.export.first_ns = self.export.first_ns.min(event.ns);
        location.write(&mut self.export.archive, event.ns, Record::Enter(region, attributes));
        location.write(&mut self.export.archive, end_ns, Record::Leave(region, Vec::new()));
        self.lanes[side].insert(key, location);
    }

    fn sample(&mut self, _: &Sample, _: &[u64], _: &Names) {
        self.export.omit(SAMPLES, 1);
    }
}
