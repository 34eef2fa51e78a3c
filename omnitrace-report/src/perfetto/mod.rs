//! The Perfetto trace: TrackEvent packets, streamed as replay goes.

mod direct;
mod lanes;
mod packets;
mod samples;
mod sequence;

use std::collections::BTreeMap;
use std::fs::File;
use std::hash::{BuildHasher, Hash};
use std::{io, mem};

use omnitrace_journal::format::attachment::{self, Value};
use omnitrace_journal::format::function::Function;
use omnitrace_journal::format::header::Header;
use omnitrace_journal::format::record::Sample;
use omnitrace_journal::replay::{Ending, Event, Names, Stretch, Thread, Timeline};
use omnitrace_settings::Settings;
use rustc_hash::{FxBuildHasher, FxHashMap};

use self::direct::Fields;
pub use self::lanes::Lanes;
use self::packets::SourceLocation;
use self::packets::*;
use self::samples::{Change, Chart};
use self::sequence::{Key, Sequence};
use crate::Symbols;
use crate::sampled::stack::StackMaker;
use crate::spool::Spool;
use crate::units::{Scale, Units};

/// In place of a track: the default one, which is the thread's.
const THREAD: u64 = 0;

/// The tracks of one process.
#[derive(Hash)]
enum Track {
    Process,
    Thread(u32),
    Counter(u32),
    Lane(u32, u32),
    Samples(u64),
    Added(String),
}

/// Writes the trace of one process. Several may follow one another in a file.
pub struct Perfetto<'a> {
    out: Spool,
    header: Header,
    settings: Settings,
    /// Mixed into every id, so that traces of several processes can be concatenated.
    salt: u64,
    /// For what belongs to no thread.
    process: Sequence,
    first_sequence: u32,
    ring: u32,
    selected: Sequence,
    /// The size of the trace when the ring was selected.
    selected_at: u64,
    others: FxHashMap<u32, Sequence>,
    units: Units,
    /// By the counters' labels.
    papi_names: FxHashMap<String, String>,
    counter_tracks: FxHashMap<u32, u64>,
    lanes: FxHashMap<u32, Lanes>,
    charts: BTreeMap<u64, Chart>,
    stacks: StackMaker,
    /// `None` for a recording without stack samples.
    symbols: Option<&'a mut Symbols>,
    annotations: Vec<u8>,
    flows: Vec<u8>,
    outage_end_ns: u64,
}

impl<'a> Perfetto<'a> {
    /// Appends to `file`. Its sequences are numbered from `first_sequence`, which is at least 1.
    pub fn new(
        first_sequence: u32,
        file: File,
        header: &'a Header,
        settings: &'a Settings,
        symbols: &'a mut Symbols,
    ) -> Self {
        Self::start(first_sequence, Spool::new(Box::new(file)), header, settings, Some(symbols))
    }

    pub(crate) fn start(
        first_sequence: u32,
        out: Spool,
        header: &Header,
        settings: &Settings,
        symbols: Option<&'a mut Symbols>,
    ) -> Self {
        let mut trace = Self {
            out,
            header: header.clone(),
            settings: settings.clone(),
            salt: FxBuildHasher.hash_one((&header.host, header.pid, header.start_ns)),
            process: Sequence::default(),
            first_sequence,
            ring: 0,
            selected: Sequence::default(),
            selected_at: 0,
            others: FxHashMap::default(),
            units: Units::default(),
            papi_names: FxHashMap::from_iter(
                header
                    .facts
                    .iter()
                    .filter_map(|it| Some((it.0.strip_prefix(Header::PAPI_NAME)?.into(), it.1.clone()))),
            ),
            counter_tracks: FxHashMap::default(),
            lanes: FxHashMap::default(),
            charts: BTreeMap::new(),
            stacks: StackMaker::default(),
            symbols,
            annotations: Vec::new(),
            flows: Vec::new(),
            outage_end_ns: 0,
        };
        let uuid = trace.uuid(Track::Process);
        // Ring 0 holds only names, so its sequence id is free.
        trace.process = Sequence::start(&mut trace.out, first_sequence, uuid);
        let rank = header.rank.map(|rank| format!(" (rank {rank})")).unwrap_or_default();
        let process = ProcessDescriptor {
            pid: header.pid,
            cmdline: header.command.clone(),
            process_name: format!("{}{rank}", header.program()),
        };
        trace.describe(TrackDescriptor { uuid, process: Some(process), ..Default::default() });
        trace
    }

    /// Adds a track. What it returns adds a slice there, given a name, a begin and an end.
    pub fn add_track_of_slices(&mut self, title: &str) -> impl FnMut(&str, u64, u64) {
        let track = self.add_track(Track::Added(title.into()), title, None);
        move |name, begin_ns, end_ns| {
            self.own_event(direct::SLICE_BEGIN, track, begin_ns, name, "");
            self.own_event(direct::SLICE_END, track, end_ns, "", "");
        }
    }

    /// What the ids of its flows are mixed with. A flow between processes is mixed with it beforehand, which undoes that.
    pub fn salt(&self) -> u64 {
        self.salt
    }

    /// Returns the first sequence number that it has not used.
    pub fn finish(mut self) -> io::Result<u32> {
        for chart in mem::take(&mut self.charts).values() {
            self.draw(chart.track, chart.end());
        }
        let rings = self.others.keys().fold(self.ring, |last, &ring| last.max(ring));
        self.out.finish().map(|()| self.first_sequence.saturating_add(rings).saturating_add(1))
    }

    pub(crate) fn spool(&mut self) -> &mut Spool {
        &mut self.out
    }

    fn uuid(&self, track: Track) -> u64 {
        FxBuildHasher.hash_one((self.salt, track)).max(1)
    }

    fn describe(&mut self, track: TrackDescriptor) {
        self.process
            .value(&mut self.out, TracePacket { track_descriptor: Some(track), ..Default::default() });
    }

    /// Adds a named track to the process.
    fn add_track(&mut self, track: Track, name: &str, counter: Option<CounterDescriptor>) -> u64 {
        let (uuid, parent_uuid) = (self.uuid(track), self.uuid(Track::Process));
        self.describe(TrackDescriptor {
            uuid,
            parent_uuid,
            name: name.into(),
            counter,
            ..Default::default()
        });
        uuid
    }

    /// Writes an event whose name is not the journal's.
    fn own_event(&mut self, kind: u32, track_uuid: u64, ns: u64, name: &str, category: &str) {
        let event = TrackEvent {
            r#type: kind,
            track_uuid,
            name: name.into(),
            categories: category.into(),
            ..Default::default()
        };
        let packet = TracePacket { timestamp: Some(ns), track_event: Some(event), ..Default::default() };
        self.process.value(&mut self.out, packet);
    }

    /// Writes what has changed on a chart of samples.
    fn draw(&mut self, track: u64, change: Change<'_>) {
        for _ in 0..change.ended {
            self.own_event(direct::SLICE_END, track, change.end_ns, "", "");
        }
        let all = self.symbols.as_ref().map_or(&[][..], |it| it.all());
        for Function { name, file, line, .. } in change.begun.iter().map(|&id| &all[id as usize]) {
            let location =
                || SourceLocation { file_name: file.clone(), line_number: *line, ..Default::default() };
            let event = TrackEvent {
                r#type: direct::SLICE_BEGIN,
                track_uuid: track,
                name: name.clone(),
                categories: "timer_sampling".into(),
                source_location: (*line > 0).then(location),
                ..Default::default()
            };
            let packet = TracePacket {
                timestamp: Some(change.begin_ns),
                track_event: Some(event),
                ..Default::default()
            };
            self.process.value(&mut self.out, packet);
        }
    }

    /// Writes an event that has attachments or a flag, on the thread's track or on another.
    #[inline(never)]
    fn detailed(&mut self, kind: u32, track: u64, event: Event<'_>, flag: Option<Key>) {
        self.annotations.clear();
        self.flows.clear();
        let sequence = if track == THREAD { &mut self.selected } else { &mut self.process };
        let attachments = attachment::decode(event.attachments).map(|(key, value)| (Key::Name(key), value));
        for (key, value) in attachments.chain(flag.map(|key| (key, Value::Bool(true)))) {
            let value = match (key, value) {
                (_, Value::Flow(id) | Value::FlowEnd(id)) => {
                    direct::flow(&mut self.flows, id ^ self.salt, matches!(value, Value::FlowEnd(_)));
                    continue;
                }
                (_, Value::Resumed | Value::Title(_) | Value::Fact(_)) => continue,
                (_, Value::Poll(_) | Value::Context(_) | Value::Began(_)) => continue,
                (Key::Name(_), _) if !self.settings.perfetto_annotations => continue,
                (Key::Name(id), Value::Metric(value)) => {
                    let value = Value::Float(self.units.convert(value, id, event.names, &self.settings));
                    // Queries for Omnitrace's traces look for that name.
                    if let Some(name) = self.papi_names.get(&*event.names.get(id).text) {
                        let key = sequence.other_key(&mut self.out, id, name);
                        direct::annotation(&mut self.annotations, key, value);
                    }
                    value
                }
                (_, Value::Runnable(ns)) => Value::Uint(ns),
                _ => value,
            };
            direct::annotation(&mut self.annotations, sequence.key(&mut self.out, key, event.names), value);
        }
        let fields = match kind {
            direct::SLICE_END => Fields { kind, ..Fields::default() },
            _ => sequence.named(&mut self.out, kind, event.name, event.names),
        };
        let title = event.title().unwrap_or_default();
        let name = if title.is_empty() { fields.name } else { 0 };
        let fields = Fields {
            annotations: &self.annotations,
            flows: &self.flows,
            track,
            name,
            title: &title,
            ..fields
        };
        sequence.event(&mut self.out, event.ns, &fields);
    }
}

impl Timeline for Perfetto<'_> {
    fn select(&mut self, ring: u32) {
        self.selected.bytes += self.out.bytes() - mem::replace(&mut self.selected_at, self.out.bytes());
        self.selected.compact(&mut self.out);
        if ring != self.ring {
            let previous = mem::replace(&mut self.selected, self.others.remove(&ring).unwrap_or_default());
            self.others.insert(mem::replace(&mut self.ring, ring), previous);
        }
    }

    fn thread(&mut self, thread: &Thread) {
        let uuid = self.uuid(Track::Thread(thread.number));
        let thread =
            ThreadDescriptor { pid: self.header.pid, tid: thread.tid, thread_name: thread.name.clone() };
        self.describe(TrackDescriptor { uuid, thread: Some(thread), ..Default::default() });
        if self.selected.track != uuid {
            self.selected =
                Sequence::start(&mut self.out, self.ring.saturating_add(self.first_sequence), uuid);
        }
    }

    fn thread_end(&mut self) {
        self.selected = Sequence::default();
    }

    #[inline(always)]
    fn begin(&mut self, event: Event<'_>) {
        if event.attachments.is_empty() {
            self.selected.plain_begin(&mut self.out, event.ns, event.name, event.names);
        } else {
            self.detailed(direct::SLICE_BEGIN, THREAD, event, None);
        }
    }

    #[inline(always)]
    fn end(&mut self, event: Event<'_>, ending: Ending) {
        match ending {
            Ending::Complete if event.attachments.is_empty() => {
                self.selected.plain_end(&mut self.out, event.ns)
            }
            _ => self.detailed(direct::SLICE_END, THREAD, event, Key::of(ending)),
        }
    }

    fn mark(&mut self, event: Event<'_>) {
        self.detailed(direct::INSTANT, THREAD, event, None);
    }

    fn counter(&mut self, event: Event<'_>, value: f64) {
        let track = self.counter_tracks.get(&event.name).copied().unwrap_or_else(|| {
            let name = event.names.get(event.name);
            let counter = CounterDescriptor { unit_name: Scale::of(name, &self.settings).unit };
            let track = self.add_track(Track::Counter(event.name), &name.text, Some(counter));
            self.counter_tracks.insert(event.name, track);
            track
        });
        let value = Some(self.units.convert(value, event.name, event.names, &self.settings));
        self.process.event(
            &mut self.out,
            event.ns,
            &Fields { kind: direct::COUNTER, track, value, ..Fields::default() },
        );
    }

    fn stretch(&mut self, Stretch { event, end_ns, track, ending, .. }: Stretch<'_>) {
        let (lane, new) = self.lanes.entry(track).or_default().take(event.ns, end_ns);
        let uuid = self.uuid(Track::Lane(track, lane));
        if new {
            self.add_track(Track::Lane(track, lane), &event.names.get(track).text, None);
        }
        self.detailed(direct::SLICE_BEGIN, uuid, event, None);
        self.detailed(
            direct::SLICE_END,
            uuid,
            Event { ns: end_ns, attachments: &[], ..event },
            Key::of(ending),
        );
    }

    fn sample(&mut self, sample: &Sample, frames: &[u64], names: &Names) {
        let mut chart = self.charts.remove(&sample.thread).unwrap_or_else(|| {
            let name = format!("Thread {} (S) {}", sample.thread, sample.tid);
            Chart::new(self.add_track(Track::Samples(sample.thread), &name, None))
        });
        if let Some(symbols) = &mut self.symbols {
            let stack = self.stacks.stack(frames, symbols, names).functions;
            let (track, change) = (chart.track, chart.advance(sample, stack, symbols.all()));
            self.draw(track, change);
        }
        self.charts.insert(sample.thread, chart);
    }

    fn gap(&mut self, from_ns: u64, to_ns: u64) {
        let name = if self.settings.writes_trace() && self.settings.keep_slower_than.is_some() {
            "timeline not kept, but for the slow calls"
        } else if self.settings.writes_trace() {
            "timeline not kept: the journal reached its size limit"
        } else {
            "timeline not kept: only a profile was recorded"
        };
        let [from_ns, to_ns] = [from_ns, to_ns].map(|ns| ns.max(self.header.start_ns));
        self.add_track_of_slices("omnitrace")(name, from_ns, to_ns);
    }

    fn outage(&mut self, from_ns: u64, to_ns: u64, error: &str) {
        let name = format!("timeline not whole: the journal could not be written ({error})");
        // The stretch in which events may be missing can reach back into that of an earlier outage.
        let from_ns = from_ns.max(mem::replace(&mut self.outage_end_ns, to_ns)).min(to_ns);
        self.add_track_of_slices("omnitrace outages")(&name, from_ns, to_ns);
    }
}
