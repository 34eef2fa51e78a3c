//! The stream's edge: it turns the replay of one journal into whole events on the run's clock.

use std::mem;
use std::sync::{Mutex, PoisonError};

use omnitrace_journal::format::attachment::{self, Value as Attached};
use omnitrace_journal::format::device_collective::DeviceCollective;
use omnitrace_journal::format::device_order::DeviceOrder;
use omnitrace_journal::format::fact::{Fact, Pattern};
use omnitrace_journal::replay::{self, Ending, Stretch, Thread, Timeline};

use super::call::{Call, Numbered, keeps_needs};
use super::causes::Causes;
use super::classify;
use super::device_causes::Target;
use super::event::{Awaited, Carrier, Collective, Event, Kind, Part, ThreadId, Value, Wait, Work};
use super::mpi::{Calls, Post, Rank, Reason};
use super::names::{Name, NameId, Names};
use super::thread_causes::ThreadCauses;
use crate::per_ring::PerRing;
use crate::sorter::{Sorted, Sorter};
use crate::{Error, Process};

/// The events that are wanted, by begin and number. The begin is only in the key, where it takes less room.
struct Kept {
    events: Sorter<Event>,
    keep: fn(&Kind) -> bool,
}

impl Kept {
    #[inline]
    fn push(&mut self, (number, mut event): Numbered) {
        if (self.keep)(&event.kind) {
            self.events.push((mem::take(&mut event.ns), number), &event);
        }
    }
}

/// What a name of the journal is to the stream.
#[derive(Clone, Copy)]
struct Known {
    id: NameId,
    /// What a region of this name waits for, if it has no facts.
    awaited: Option<Awaited>,
    /// What a flow that ends at it was waited for as.
    flow_end: Awaited,
    is_step: bool,
}

struct Open {
    number: u64,
    step: u64,
    ns: u64,
    name: NameId,
    /// Where the attachments of its begin start in [`Lane::attachments`].
    attachments: usize,
}

/// A thread that is on a ring.
#[derive(Default)]
struct Lane {
    thread: u32,
    open: Vec<Open>,
    attachments: Vec<u64>,
    /// A wait that ends at the next event began no sooner: at the last event or, if that was an end, at its begin.
    busy_ns: u64,
    after_region: bool,
    /// The time and the name of the last event.
    last: Option<(u64, NameId)>,
}

pub struct Intake<'a> {
    names: &'a Mutex<Names>,
    kept: Kept,
    keeps_regions: bool,
    causes: Causes,
    threads: ThreadCauses,
    mpi: Calls<'a>,
    /// The members and the process's rank of its largest communicator of devices.
    pub widest: Option<(u32, u32)>,
    pub has_work: bool,
    /// Those of the call at hand.
    facts: Vec<Fact>,
    process: u32,
    shift_ns: u64,
    start_ns: u64,
    /// The number of the last event. Its upper bits are the process.
    number: u64,
    /// How many begins and ends have come.
    steps: u64,
    /// By the journal's id.
    known: Vec<Option<Known>>,
    lane: PerRing<Lane>,
}

impl<'a> Intake<'a> {
    pub fn new(
        process: &Process,
        place: u32,
        keep: fn(&Kind) -> bool,
        names: &'a Mutex<Names>,
        post: &'a Post,
    ) -> Self {
        Self {
            names,
            kept: Kept { events: Sorter::on(&post.scratch), keep },
            keeps_regions: keep(&Kind::Region { thread: 0, depth: 0, complete: true }),
            causes: Causes::new(keeps_needs(keep)),
            threads: ThreadCauses::new(),
            mpi: Calls::new(post, process.header().rank),
            widest: None,
            has_work: false,
            facts: Vec::new(),
            process: place,
            shift_ns: process.shift_ns,
            start_ns: process.start_ns(),
            number: u64::from(place) << 40,
            steps: 0,
            known: Vec::new(),
            lane: PerRing::new(Lane { busy_ns: process.start_ns(), ..Lane::default() }),
        }
    }

    pub fn finish(mut self) -> Result<(Sorted<Event>, Rank), Error> {
        self.threads.resolve(|event| self.kept.push(event))?;
        self.causes.resolve(|event| self.kept.push(event))?;
        Ok((self.kept.events.finish()?, self.mpi.finish()))
    }

    #[inline]
    fn name(&mut self, id: u32, names: &replay::Names) -> Known {
        self.known.get(id as usize).copied().flatten().unwrap_or_else(|| self.learn(id, names))
    }

    #[cold]
    fn learn(&mut self, id: u32, names: &replay::Names) -> Known {
        let defined = names.get(id);
        let (text, category) = (&defined.text, &names.get(defined.category).text);
        let unit = defined.quantity.as_ref().map_or("", |quantity| &quantity.unit).into();
        let known = Known {
            id: self.intern(Name { text: text.clone(), category: category.clone(), unit }),
            awaited: classify::region(category, text),
            flow_end: classify::flow_end(category, text),
            is_step: classify::is_step(category),
        };
        self.known.resize(names.all().len().max(self.known.len()), None);
        if let Some(slot) = self.known.get_mut(id as usize) {
            *slot = Some(known);
        }
        known
    }

    fn intern(&self, name: Name) -> NameId {
        self.names.lock().unwrap_or_else(PoisonError::into_inner).intern(name)
    }

    #[inline]
    fn time(&self, ns: u64) -> u64 {
        ns.wrapping_add(self.shift_ns)
    }

    fn numbered(&mut self, ns: u64, end_ns: u64, name: NameId, kind: Kind) -> Numbered {
        self.number += 1;
        let duration_ns = end_ns.saturating_sub(ns);
        (self.number, Event { ns, duration_ns, process: self.process, name, fields: Vec::new(), kind })
    }

    /// An event of no length yet.
    fn instant(&mut self, from: replay::Event<'_>, kind: Kind) -> Numbered {
        let (ns, name) = (self.time(from.ns), self.name(from.name, from.names).id);
        let mut event = self.numbered(ns, ns, name, kind);
        event.1.fields = self.fields(from.attachments, from.names);
        event
    }

    fn fields(&mut self, attachments: &[u64], names: &replay::Names) -> Vec<(NameId, Value)> {
        let field = |(key, value)| Value::of(value).map(|value| (self.name(key, names).id, value));
        attachment::decode(attachments).filter_map(field).collect()
    }

    /// A wait of this lane's thread that is over now.
    fn wait(&mut self, awaited: Awaited, ns: u64, name: NameId) -> Numbered {
        let wait = Wait { thread: self.lane.thread, awaited, object: 0, cause: None };
        self.numbered(self.lane.busy_ns.min(ns), ns, name, Kind::Wait(wait))
    }

    /// Follows an event's flows, and adds its facts to those at hand.
    fn follow(&mut self, attachments: &[u64], ns: u64, name: Known) {
        for (_, value) in attachment::decode(attachments) {
            match value {
                Attached::Fact(words) => self.facts.extend(Fact::from_words(words)),
                Attached::Flow(id) => self.causes.flow_begins(
                    id,
                    ns,
                    ThreadId { process: self.process, thread: self.lane.thread },
                ),
                Attached::FlowEnd(id) => {
                    let wait = self.wait(name.flow_end, ns, name.id);
                    self.causes.flow_ends(id, wait, self.lane.after_region);
                }
                _ => {}
            }
        }
    }

    /// Hands on the facts at hand, of a region or a mark with these attachments.
    fn call(&mut self, open: &Open, end_ns: u64, attachments: &[u64], names: &replay::Names) {
        self.number += 1;
        let (thread, steps) =
            (ThreadId { process: self.process, thread: self.lane.thread }, [open.step, self.steps]);
        let call = Call { thread, name: open.name, begin_ns: open.ns, end_ns, number: self.number, steps };
        if self.facts.iter().any(Fact::is_about_threads) {
            let fields = self.fields(attachments, names);
            self.threads.call(&call, &self.facts, &fields);
        } else {
            self.mpi.add(&call, &self.facts);
        }
    }

    fn collective(&mut self, open: &Open, fact: DeviceCollective) {
        let DeviceCollective { communicator, members, rank, pattern, launch, .. } = fact;
        let sequence = (pattern != Pattern::Loose).then_some(fact.sequence);
        let collective = Collective {
            part: Part { communicator, operation: open.name, sequence, rank },
            members,
            needs_all: pattern == Pattern::All,
            bytes: [fact.bytes, fact.bus_bytes],
            kernel: if launch == 0 { Carrier::Unknown } else { Carrier::Unreported },
        };
        self.widest = self.widest.filter(|it| it.0 >= members).or(Some((members, rank)));
        match self.numbered(open.ns, open.ns, open.name, Kind::Collective(collective)) {
            event if launch == 0 => self.kept.push(event),
            event => self.causes.collective(launch, event),
        }
    }

    /// Hands on what a call says of the order of a device's work, and returns what it names as the thing that it waits for.
    fn device_order(
        &mut self,
        open: &Open,
        end_ns: u64,
        attachments: &[u64],
        names: &replay::Names,
    ) -> Option<Target> {
        let mut target = None;
        for (_, value) in attachment::decode(attachments) {
            if let Attached::Flow(_) = value {
                self.causes.device.launch(open.ns, end_ns);
                target = Some(Target::Own);
            } else if let Some(order) = DeviceOrder::in_attachment(value) {
                let mut queue = |id| self.name(id, names).id;
                match order {
                    DeviceOrder::AwaitsEvent { event } => target = Some(Target::Event(event)),
                    DeviceOrder::AwaitsQueue { queue: id } => target = Some(Target::Queue(queue(id))),
                    DeviceOrder::Records { event, queue: id } => {
                        let queue = queue(id);
                        self.causes.device.record(open.ns, event, queue)
                    }
                    DeviceOrder::QueueAwaits { event, queue: id } => {
                        let queue = queue(id);
                        self.causes.device.queue_awaits(open.ns, event, queue)
                    }
                }
            }
        }
        target
    }

    /// A begin or a mark of this lane's thread.
    #[inline]
    fn open(&mut self, event: replay::Event<'_>) -> Open {
        let (ns, name) = (self.time(event.ns), self.name(event.name, event.names));
        self.number += 1;
        let attachments = self.lane.attachments.len();
        let open = Open { number: self.number, step: self.steps, ns, name: name.id, attachments };
        self.facts.clear();
        if !event.attachments.is_empty() {
            self.follow(event.attachments, ns, name);
        }
        (self.lane.busy_ns, self.lane.after_region, self.lane.last) = (ns, false, Some((ns, name.id)));
        open
    }

    /// The end of a region that has attachments, may be a wait, or is kept.
    fn close(&mut self, open: Open, end: replay::Event<'_>, complete: bool) {
        let (ns, name) = (self.time(end.ns), self.name(end.name, end.names));
        let mut begun = mem::take(&mut self.lane.attachments);
        self.facts.clear();
        self.facts.extend(
            attachment::decode(&begun[open.attachments..]).filter_map(|it| Fact::in_attachment(it.1)),
        );
        self.follow(end.attachments, ns, name);
        let attachments = if begun.len() == open.attachments {
            end.attachments
        } else {
            begun.extend(end.attachments);
            &begun[open.attachments..]
        };
        let target = self.device_order(&open, ns, attachments, end.names);
        if !self.facts.is_empty() {
            self.call(&open, ns, attachments, end.names);
        } else if let Some(awaited) = name.awaited {
            self.mpi.rank.has_waits |= complete && awaited.is_in_mpi();
            match self.wait(awaited, ns, open.name) {
                mut wait if awaited == Awaited::Device => {
                    wait.1.fields = self.fields(attachments, end.names);
                    self.causes.device.synchronize(wait, target)
                }
                wait => self.kept.push(wait),
            }
        }
        if self.keeps_regions {
            let kind =
                Kind::Region { thread: self.lane.thread, depth: self.lane.open.len() as u32, complete };
            let (_, mut region) = self.numbered(open.ns, ns, open.name, kind);
            region.fields = self.fields(attachments, end.names);
            self.kept.push((open.number, region));
        }
        begun.truncate(open.attachments);
        self.lane.attachments = begun;
    }
}

impl Timeline for Intake<'_> {
    fn select(&mut self, ring: u32) {
        self.lane.select(ring, || Lane { busy_ns: self.start_ns, ..Lane::default() });
    }

    fn thread(&mut self, thread: &Thread) {
        self.threads.thread(thread.number, thread.tid);
        if self.lane.thread != thread.number {
            *self.lane = Lane { thread: thread.number, busy_ns: self.start_ns, ..Lane::default() };
        }
    }

    fn thread_end(&mut self) {
        if let Some((ns, name)) = self.lane.last.take() {
            let end = self.numbered(ns, ns, name, Kind::ThreadEnd { thread: self.lane.thread });
            self.kept.push(end);
        }
    }

    #[inline]
    fn begin(&mut self, event: replay::Event<'_>) {
        let open = self.open(event);
        self.lane.open.push(open);
        if !event.attachments.is_empty() {
            self.lane.attachments.extend(event.attachments);
        }
        self.steps += 1;
    }

    #[inline]
    fn end(&mut self, event: replay::Event<'_>, ending: Ending) {
        if let Some(open) = self.lane.open.pop() {
            let last = Some((self.time(event.ns), open.name));
            (self.lane.busy_ns, self.lane.after_region) = (open.ns, false);
            let is_plain = event.attachments.is_empty() && self.lane.attachments.len() == open.attachments;
            if !is_plain || self.keeps_regions || self.name(event.name, event.names).awaited.is_some() {
                self.close(open, event, ending == Ending::Complete);
            }
            (self.lane.after_region, self.lane.last) = (true, last);
        }
        self.steps += 1;
    }

    fn mark(&mut self, event: replay::Event<'_>) {
        let open = self.open(event);
        if !self.facts.is_empty() {
            self.call(&open, open.ns, event.attachments, event.names);
        }
        if let Some(fact) =
            attachment::decode(event.attachments).find_map(|it| DeviceCollective::in_attachment(it.1))
        {
            self.collective(&open, fact);
        }
        if self.name(event.name, event.names).is_step {
            let step = self.numbered(open.ns, open.ns, open.name, Kind::Step);
            self.kept.push(step);
        }
        let (thread, depth) = (self.lane.thread, self.lane.open.len() as u32);
        let kind = Kind::Mark { thread, depth, titled: event.title().is_some() };
        if (self.kept.keep)(&kind) {
            let (_, mark) = self.instant(event, kind);
            self.kept.push((open.number, mark));
        }
    }

    fn counter(&mut self, event: replay::Event<'_>, value: f64) {
        let counter = self.instant(event, Kind::Counter(value));
        self.kept.push(counter);
    }

    fn stretch(&mut self, stretch: Stretch<'_>) {
        let complete = stretch.ending == Ending::Complete;
        let (number, mut event) = self.instant(stretch.event, Kind::Span { complete });
        event.duration_ns = stretch.end_ns.saturating_sub(stretch.event.ns);
        let Some(launch) = stretch.launch else { return self.kept.push((number, event)) };
        let queue = self.name(stretch.track, stretch.event.names).id;
        event.kind = Kind::Work(Work { id: number, queue, launch: None, after: None, part: None });
        self.has_work = true;
        self.causes.work(launch, (number, event));
    }

    fn gap(&mut self, from_ns: u64, to_ns: u64) {
        let from_ns = if from_ns == 0 { self.start_ns } else { self.time(from_ns) };
        self.mpi.rank.doubt_from(from_ns, Reason::Gap);
        let name =
            self.intern(Name { text: "timeline not kept".into(), category: "".into(), unit: "".into() });
        let gap = self.numbered(from_ns, self.time(to_ns), name, Kind::Gap);
        self.kept.push(gap);
    }
}
