//! A packet sequence: the scope of Perfetto's interned names and of its time stamps. A ring has one.
//!
//! Stamps start out whole, which readers take as they are. Deltas make a plain region a third smaller, but each
//! sequence that has them costs the reader a clock of its own, so only long ones change to them.

use omnitrace_journal::replay::{Ending, Names};
use prost::Message;
use rustc_hash::FxHashSet;

use super::direct::{self, Fields, Template};
use super::packets::*;
use crate::spool::Spool;

/// How many begin packets a sequence keeps ready, by name id.
const TEMPLATES: usize = 256;

/// A sequence is long from this size on.
const LONG_BYTES: u64 = 4 << 20;

/// The key of an annotation that replay adds. Keys from the journal follow these.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key {
    Incomplete,
    EndedInGap,
    Name(u32),
}

impl Key {
    /// The flag of a slice that ends in this way.
    pub fn of(ending: Ending) -> Option<Self> {
        match ending {
            Ending::Complete => None,
            Ending::Incomplete => Some(Self::Incomplete),
            Ending::InGap => Some(Self::EndedInGap),
        }
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Interned {
    Category(u32),
    Name(u32),
    Key(u64),
}

#[derive(Default)]
pub struct Sequence {
    id: u32,
    /// The default track. 0 until the sequence is started.
    pub track: u64,
    /// The previous stamp, masked with `deltas`.
    last_ns: u64,
    /// All ones once the stamps are deltas.
    deltas: u64,
    /// How much of the trace it has written.
    pub bytes: u64,
    interned: FxHashSet<Interned>,
    /// Grows with the ids in use, so thousands of small threads stay small.
    begins: Vec<Option<(u32, Template)>>,
    end: Template,
    scratch: Vec<u8>,
}

/// Perfetto's interned ids start at 1.
fn iid(id: u32) -> u64 {
    u64::from(id) + 1
}

impl Sequence {
    /// Starts a sequence, or starts it over, with events on `track` unless they name another.
    pub fn start(out: &mut Spool, id: u32, track: u64) -> Self {
        let end =
            Template::new(id, &Fields { kind: direct::SLICE_END, ..Fields::default() }, &mut Vec::new());
        let sequence = Self { id, track, end, ..Self::default() };
        sequence.value(out, TracePacket { sequence_flags: STATE_CLEARED, ..sequence.defaults(0) });
        sequence
    }

    /// Clock 0 is the trace's own.
    fn defaults(&self, timestamp_clock_id: u32) -> TracePacket {
        let track_event_defaults = Some(TrackEvent { track_uuid: self.track, ..Default::default() });
        let defaults = TracePacketDefaults { track_event_defaults, timestamp_clock_id };
        TracePacket { trace_packet_defaults: Some(defaults), ..Default::default() }
    }

    /// Changes to deltas if the sequence has grown long.
    pub fn compact(&mut self, out: &mut Spool) {
        if self.deltas == 0 && self.track != 0 && self.bytes > LONG_BYTES {
            self.deltas = u64::MAX;
            let clock_snapshot = Some(ClockSnapshot::at_zero(&[BOOTTIME, SEQUENCE_CLOCK]));
            self.value(out, TracePacket { clock_snapshot, ..self.defaults(SEQUENCE_CLOCK) });
        }
    }

    pub fn value(&self, out: &mut Spool, packet: TracePacket) {
        let packet = vec![TracePacket { trusted_packet_sequence_id: self.id, ..packet }];
        out.put(&Trace { packet }.encode_to_vec());
    }

    #[inline(always)]
    fn delta(&mut self, ns: u64) -> u64 {
        ns.wrapping_sub(std::mem::replace(&mut self.last_ns, ns & self.deltas))
    }

    #[inline(always)]
    pub fn plain_begin(&mut self, out: &mut Spool, ns: u64, name: u32, names: &Names) {
        let delta = self.delta(ns);
        match self.begins.get(name as usize % TEMPLATES) {
            Some(Some((id, template))) if *id == name => out.window(|window| template.stamp(window, delta)),
            _ => self.unprepared_begin(out, delta, name, names),
        }
    }

    #[cold]
    fn unprepared_begin(&mut self, out: &mut Spool, delta: u64, name: u32, names: &Names) {
        let fields = self.named(out, direct::SLICE_BEGIN, name, names);
        let template = Template::new(self.id, &fields, &mut self.scratch);
        let slot = name as usize % TEMPLATES;
        self.begins.resize(self.begins.len().max(slot + 1), None);
        self.begins[slot] = Some((name, template));
        out.window(|window| template.stamp(window, delta));
    }

    #[inline(always)]
    pub fn plain_end(&mut self, out: &mut Spool, ns: u64) {
        let delta = self.delta(ns);
        out.window(|window| self.end.stamp(window, delta));
    }

    pub fn event(&mut self, out: &mut Spool, ns: u64, fields: &Fields) {
        let delta = self.delta(ns);
        self.scratch.clear();
        direct::packet(&mut self.scratch, delta, self.id, fields);
        out.put(&self.scratch);
    }

    /// The fields of an event with this name, which is interned first if need be.
    pub fn named(&mut self, out: &mut Spool, kind: u32, id: u32, names: &Names) -> Fields<'static> {
        let name = names.get(id);
        if self.interned.insert(Interned::Name(id)) {
            let entry = |id| InternedName { iid: iid(id), name: names.get(id).text.to_string() };
            let new_category = self.interned.insert(Interned::Category(name.category));
            let location = name.origin.iter().map(|origin| SourceLocation {
                iid: iid(id),
                file_name: origin.file.clone(),
                function_name: origin.function.clone(),
                line_number: origin.line,
            });
            let data = InternedData {
                event_names: vec![entry(id)],
                event_categories: new_category.then(|| entry(name.category)).into_iter().collect(),
                source_locations: location.collect(),
                ..Default::default()
            };
            self.value(out, TracePacket { interned_data: Some(data), ..Default::default() });
        }
        let location = if name.origin.is_some() { iid(id) } else { 0 };
        Fields { kind, category: iid(name.category), name: iid(id), location, ..Fields::default() }
    }

    /// The interned id of an annotation's key.
    pub fn key(&mut self, out: &mut Spool, key: Key, names: &Names) -> u64 {
        let (iid, name) = match key {
            Key::Incomplete => (1, "incomplete"),
            Key::EndedInGap => (2, "ended_in_gap"),
            Key::Name(id) => (iid(id) + 2, &*names.get(id).text),
        };
        self.intern_key(out, iid, name)
    }

    /// The same for a second name of a key from the journal.
    pub fn other_key(&mut self, out: &mut Spool, id: u32, name: &str) -> u64 {
        self.intern_key(out, iid(id) + (2 << 32), name)
    }

    fn intern_key(&mut self, out: &mut Spool, iid: u64, name: &str) -> u64 {
        if self.interned.insert(Interned::Key(iid)) {
            let debug_annotation_names = vec![InternedName { iid, name: name.into() }];
            let data = InternedData { debug_annotation_names, ..Default::default() };
            self.value(out, TracePacket { interned_data: Some(data), ..Default::default() });
        }
        iid
    }
}
