//! The stream's edge: it turns the replay of one journal into whole events on the run's clock.

use std::mem;

use omnitrace_journal::format::attachment::{self, Value as Attached};
use omnitrace_journal::format::fact::Fact;
use omnitrace_journal::replay::{self, Ending, Stretch, Thread, Timeline};
use rustc_hash::FxHashMap;

use super::call::{Call, Numbered};
use super::causes::Causes;
use super::classify;
use super::event::{Awaited, Event, Kind, ThreadId, Value, Wait, Work};
use super::names::{Name, NameId, Names};
use super::thread_causes::ThreadCauses;
use crate::sorter::Sorter;
use crate::{Error, Process};

/// What the processes of a stream add to.
pub struct Gathered {
    pub names: Names,
    /// By begin and number. The begin is only in the key, where it takes less room.
    pub events: Sorter<Event>,
    keep: fn(&Kind) -> bool,
    /// How many events have begun.
    count: u64,
}

impl Gathered {
    pub fn new(keep: fn(&Kind) -> bool) -> Self {
        Self { names: Names::default(), events: Sorter::new(), keep, count: 0 }
    }

    #[inline]
    fn push(&mut self, (number, mut event): Numbered) {
        if (self.keep)(&event.kind) {
            self.events.push((mem::take(&mut event.ns), number), &event);
        }
    }
}

/// A thread that is on a ring.
struct Lane {
    thread: u32,
    open: Vec<Numbered>,
    /// A wait that ends at the next event began no sooner: at the last event or, if that was an end, at its begin.
    busy_ns: u64,
    after_region: bool,
    /// The time and the name of the last event.
    last: Option<(u64, NameId)>,
}

impl Lane {
    fn new(thread: u32, start_ns: u64) -> Self {
        Self { thread, open: Vec::new(), busy_ns: start_ns, after_region: false, last: None }
    }
}

pub struct Intake<'a> {
    to: &'a mut Gathered,
    causes: Causes,
    threads: ThreadCauses,
    /// Those of the call at hand.
    facts: Vec<Fact>,
    process: u32,
    shift_ns: u64,
    start_ns: u64,
    /// By the journal's id of a name: the stream's, and what such a region waits for.
    known: Vec<Option<(NameId, Option<Awaited>)>>,
    ring: u32,
    lane: Lane,
    others: FxHashMap<u32, Lane>,
}

impl<'a> Intake<'a> {
    pub fn new(to: &'a mut Gathered, process: &Process, number: u32) -> Self {
        let (shift_ns, start_ns) = (process.shift_ns, process.start_ns());
        let ((known, ring, others), lane) = (Default::default(), Lane::new(0, start_ns));
        Self {
            to,
            causes: Causes::new(),
            threads: ThreadCauses::new(),
            facts: Vec::new(),
            process: number,
            shift_ns,
            start_ns,
            known,
            ring,
            lane,
            others,
        }
    }

    pub fn finish(self) -> Result<(), Error> {
        self.threads.resolve(|event| self.to.push(event))?;
        self.causes.resolve(|event| self.to.push(event))
    }

    #[inline]
    fn name(&mut self, id: u32, names: &replay::Names) -> (NameId, Option<Awaited>) {
        self.known.get(id as usize).copied().flatten().unwrap_or_else(|| self.learn(id, names))
    }

    #[cold]
    fn learn(&mut self, id: u32, names: &replay::Names) -> (NameId, Option<Awaited>) {
        let defined = names.get(id);
        let unit = defined.quantity.as_ref().map_or("", |quantity| &quantity.unit).into();
        let name =
            Name { text: defined.text.clone(), category: names.get(defined.category).text.clone(), unit };
        let awaited = classify::region(&name.category, &name.text);
        let known = (self.to.names.intern(name), awaited);
        self.known.resize(names.all().len().max(self.known.len()), None);
        if let Some(slot) = self.known.get_mut(id as usize) {
            *slot = Some(known);
        }
        known
    }

    fn time(&self, ns: u64) -> u64 {
        ns.wrapping_add(self.shift_ns)
    }

    #[inline]
    fn numbered(&mut self, ns: u64, end_ns: u64, name: NameId, kind: Kind) -> Numbered {
        self.to.count += 1;
        let duration_ns = end_ns.saturating_sub(ns);
        (self.to.count, Event { ns, duration_ns, process: self.process, name, fields: Vec::new(), kind })
    }

    /// An event of no length yet.
    #[inline]
    fn instant(&mut self, from: replay::Event<'_>, kind: Kind) -> Numbered {
        let (ns, name) = (self.time(from.ns), self.name(from.name, from.names).0);
        let mut event = self.numbered(ns, ns, name, kind);
        if !from.attachments.is_empty() {
            self.add_fields(from, &mut event.1);
        }
        event
    }

    fn add_fields(&mut self, from: replay::Event<'_>, to: &mut Event) {
        for (key, value) in attachment::decode(from.attachments) {
            let value = match value {
                Attached::Int(value) => Value::Integer(value.into()),
                Attached::Uint(value) | Attached::Pointer(value) => Value::Integer(value.into()),
                Attached::Float(value) | Attached::Metric(value) => Value::Float(value),
                Attached::Bool(value) => Value::Bool(value),
                Attached::Text(bytes) | Attached::Title(bytes) => {
                    Value::Text(String::from_utf8_lossy(bytes).into())
                }
                _ => continue,
            };
            to.fields.push((self.name(key, from.names).0, value));
        }
    }

    /// A wait of this lane's thread that is over now.
    fn wait(&mut self, awaited: Awaited, (ns, name): (u64, NameId)) -> Numbered {
        let wait = Wait { thread: self.lane.thread, awaited, object: 0, cause: None };
        self.numbered(self.lane.busy_ns.min(ns), ns, name, Kind::Wait(wait))
    }

    fn follow_flows(&mut self, attachments: &[u64], (ns, name): (u64, NameId)) {
        for (_, value) in attachment::decode(attachments) {
            match value {
                Attached::Flow(id) => self.causes.flow_begins(
                    id,
                    ns,
                    ThreadId { process: self.process, thread: self.lane.thread },
                ),
                Attached::FlowEnd(id) => {
                    let Name { category, text, .. } = &*self.to.names[name];
                    let wait = self.wait(classify::flow_end(category, text), (ns, name));
                    self.causes.flow_ends(id, wait, self.lane.after_region);
                }
                _ => {}
            }
        }
    }

    /// Hands on the facts at a region's end or on a mark. Returns whether there are any.
    fn follow_facts(&mut self, attachments: &[u64], event: &Event) -> bool {
        self.facts.clear();
        self.facts.extend(attachment::decode(attachments).filter_map(|(_, value)| match value {
            Attached::Fact(words) => Fact::from_words(words),
            _ => None,
        }));
        if self.facts.is_empty() {
            return false;
        }
        self.to.count += 1;
        let thread = ThreadId { process: self.process, thread: self.lane.thread };
        let call = Call {
            thread,
            name: event.name,
            begin_ns: event.ns,
            end_ns: event.end_ns(),
            number: self.to.count,
        };
        self.threads.call(&call, &self.facts, &event.fields);
        true
    }

    /// A begin or a mark of this lane's thread.
    #[inline]
    fn step(&mut self, from: replay::Event<'_>, kind: Kind) -> Numbered {
        let event = self.instant(from, kind);
        let now = (event.1.ns, event.1.name);
        if !from.attachments.is_empty() {
            self.follow_flows(from.attachments, now);
        }
        (self.lane.busy_ns, self.lane.after_region, self.lane.last) = (now.0, false, Some(now));
        event
    }
}

impl Timeline for Intake<'_> {
    fn select(&mut self, ring: u32) {
        if ring != self.ring {
            let next = self.others.remove(&ring).unwrap_or_else(|| Lane::new(0, self.start_ns));
            let previous = mem::replace(&mut self.lane, next);
            self.others.insert(mem::replace(&mut self.ring, ring), previous);
        }
    }

    fn thread(&mut self, thread: &Thread) {
        if self.lane.thread != thread.number {
            self.lane = Lane::new(thread.number, self.start_ns);
        }
    }

    fn thread_end(&mut self) {
        if let Some((ns, name)) = self.lane.last.take() {
            let end = self.numbered(ns, ns, name, Kind::ThreadEnd { thread: self.lane.thread });
            self.to.push(end);
        }
    }

    #[inline]
    fn begin(&mut self, event: replay::Event<'_>) {
        let (thread, depth) = (self.lane.thread, self.lane.open.len() as u32);
        let region = self.step(event, Kind::Region { thread, depth, complete: false });
        self.lane.open.push(region);
    }

    #[inline]
    fn end(&mut self, event: replay::Event<'_>, ending: Ending) {
        let Some((number, mut region)) = self.lane.open.pop() else { return };
        let now = (self.time(event.ns), region.name);
        region.duration_ns = now.0.saturating_sub(region.ns);
        if let Kind::Region { complete, .. } = &mut region.kind {
            *complete = ending == Ending::Complete;
        }
        (self.lane.busy_ns, self.lane.after_region) = (region.ns, false);
        if !event.attachments.is_empty() {
            self.add_fields(event, &mut region);
            self.follow_flows(event.attachments, now);
        }
        let has_facts = self.follow_facts(event.attachments, &region);
        if let Some(awaited) = self.name(event.name, event.names).1.filter(|_| !has_facts) {
            match self.wait(awaited, now) {
                wait if awaited == Awaited::Device => self.causes.synchronize(wait),
                wait => self.to.push(wait),
            }
        }
        (self.lane.after_region, self.lane.last) = (true, Some(now));
        self.to.push((number, region));
    }

    fn mark(&mut self, event: replay::Event<'_>) {
        let (thread, depth) = (self.lane.thread, self.lane.open.len() as u32);
        let mark = self.step(event, Kind::Mark { thread, depth, titled: event.title().is_some() });
        self.follow_facts(event.attachments, &mark.1);
        self.to.push(mark);
    }

    fn counter(&mut self, event: replay::Event<'_>, value: f64) {
        let counter = self.instant(event, Kind::Counter(value));
        self.to.push(counter);
    }

    fn stretch(&mut self, stretch: Stretch<'_>) {
        let complete = stretch.ending == Ending::Complete;
        let (number, mut event) = self.instant(stretch.event, Kind::Span { complete });
        event.duration_ns = stretch.end_ns.saturating_sub(stretch.event.ns);
        let Some(launch) = stretch.launch else { return self.to.push((number, event)) };
        let queue = self.name(stretch.track, stretch.event.names).0;
        event.kind = Kind::Work(Work { id: number, queue, launch: None, after: None });
        self.causes.work(launch, (number, event));
    }

    fn gap(&mut self, from_ns: u64, to_ns: u64) {
        let from_ns = if from_ns == 0 { self.start_ns } else { self.time(from_ns) };
        let name = Name { text: "timeline not kept".into(), category: "".into(), unit: "".into() };
        let name = self.to.names.intern(name);
        let gap = self.numbered(from_ns, self.time(to_ns), name, Kind::Gap);
        self.to.push(gap);
    }
}
