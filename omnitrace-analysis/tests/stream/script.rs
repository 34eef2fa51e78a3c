//! Journals that are written by hand, so that every time in them is known.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use omnitrace_journal::format::attachment::{Attachments, Value};
use omnitrace_journal::format::header::Header;
use omnitrace_journal::format::name::Name;
use omnitrace_journal::format::record::{Kind, Long, Work};
use omnitrace_journal::format::{codec, frame, layout};
use omnitrace_journal::replay::{Pair, Thread};
use omnitrace_journal::{Batch, Form, Piece, Scratch};

/// What one process records. A name is `category/text`, or a text of the category `user`.
#[derive(Default)]
pub struct Script {
    names: Vec<String>,
    /// The words of each ring. The first has the names, and the others a thread each.
    rings: BTreeMap<u32, Vec<u64>>,
}

impl Script {
    fn append(&mut self, ring: u32, kind: Kind, name: u32, ticks: u64, payload: &[u64]) {
        let head = Long { kind, name, ticks, payload }.head();
        self.rings.entry(ring).or_default().extend(head.iter().chain(payload));
    }

    pub fn name(&mut self, name: &str) -> u32 {
        if let Some(id) = self.names.iter().position(|known| known == name) {
            return id as u32;
        }
        let (category, text) = name.split_once('/').unwrap_or(("user", name));
        let category = if text == "user" { 0 } else { self.name(category) };
        let (id, definition) =
            (self.names.len() as u32, Name { text: text.into(), category, ..Name::default() });
        self.names.push(name.into());
        self.append(0, Kind::DEFINE, id, 0, &codec::to_words(&definition));
        id
    }

    fn record(&mut self, thread: u32, kind: Kind, name: &str, ns: u64, payload: &[u64]) {
        if !self.rings.contains_key(&(thread + 1)) {
            let start = Thread { number: thread, ..Thread::default() };
            self.append(thread + 1, Kind::THREAD_START, 0, ns, &codec::to_words(&start));
        }
        let name = self.name(name);
        self.append(thread + 1, kind, name, ns, payload);
    }

    /// A begin, an end or a mark.
    pub fn event(&mut self, thread: u32, kind: Kind, name: &str, ns: u64, values: &[Value<'_>]) {
        let (mut attachments, key) = (Attachments::default(), self.name("field"));
        values.iter().for_each(|&value| attachments.push(key, value));
        self.record(thread, kind, name, ns, attachments.words());
    }

    pub fn region(&mut self, thread: u32, name: &str, [from, to]: [u64; 2], values: &[Value<'_>]) {
        self.event(thread, Kind::BEGIN, name, from, values);
        self.event(thread, Kind::END, name, to, &[]);
    }

    /// Work is reported by a thread of the vendor's, whose ring is written last.
    pub fn work(&mut self, queue: &str, name: &str, [begin_ns, end_ns]: [u64; 2], launch: u64) {
        let (name, track) = (self.name(name), self.name(queue).into());
        self.append(9999, Kind::WORK, name, 0, &Work { launch, track, metric: 0, begin_ns, end_ns }.words());
    }

    /// Writes one thread after another, however their times lie.
    pub fn write(&self, folder: &Path, header: &Header, end_ns: u64) {
        self.write_by_clock(folder, header, end_ns, |ns| ns);
    }

    /// The same on a host whose clock, which must run evenly, shows other times than the script.
    pub fn write_by_clock(&self, folder: &Path, header: &Header, end_ns: u64, clock: impl Fn(u64) -> u64) {
        let journal = folder.join(format!("journal-{}", header.rank.unwrap_or(0)));
        fs::create_dir(&journal).unwrap();
        header.write(&journal).unwrap();
        let mut batch = Batch { bytes: frame::preamble().into(), weight: 0 };
        for ns in [0, end_ns] {
            batch.value(frame::Kind::CLOCK, &Pair { ticks: ns, ns: clock(ns) });
        }
        for (&ring, words) in &self.rings {
            batch.events(Piece { ring, position: 0, words }, Form::Whole, &mut Scratch::default());
        }
        batch.value(frame::Kind::FINISH, &());
        fs::write(layout::segment(&journal, 0), batch.bytes).unwrap();
    }
}
