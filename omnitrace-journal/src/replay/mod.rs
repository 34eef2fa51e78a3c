//! Replay: from frames and records to a call tree and a timeline.
//!
//! A [`Replay`] is a state machine over the journal. Its state is the profile, and a snapshot is that
//! state on disk. The end of a normal run, the recovery of a killed one and the fold that bounds a long one
//! all run this code, so their results cannot disagree.

mod clock;
mod counted;
mod distribution;
mod estimate;
mod gap;
mod histogram;
mod idle;
mod names;
mod pending;
mod ring;
mod samples;
mod scheduling;
pub(crate) mod snapshot;
mod stats;
mod timeline;
mod totals;
mod tree;

use std::collections::BTreeMap;
use std::io::Read;

pub use clock::Pair;
pub use distribution::{DISTRIBUTION_BYTES, Distribution, SlowestCall};
pub use estimate::Estimate;
pub use histogram::Histogram;
pub use names::Names;
pub use pending::{OPEN_SPANS, Unfinished};
pub use samples::{Sampled, Samples, Step};
pub use scheduling::Scheduling;
pub use stats::{Durations, Values};
pub use timeline::{Ending, Event, NoTimeline, Stretch, Timeline};
pub use tree::{NO_NODE, Node, SHARED_THREAD, Tree};

use crate::format::experiment::Experiment;
pub use crate::format::thread::Thread;
pub use crate::format::totals::SLOWEST;

use self::clock::Clock;
use self::idle::IdleThreads;
use self::pending::{Pending, Results};
use self::ring::Ring;
use crate::Error;
use crate::condenser::Condenser;
use crate::format::attachment::{self, Value};
use crate::format::chunk::Leftover;
use crate::format::frame::{self, Frames};
use crate::format::header::Shape;
use crate::format::outage::Outage;
use crate::format::record::{self, Counted, Kind, Long};
use crate::format::{codec, fact, packing, tally::Tallies};
use crate::liveness::Liveness;

/// Outages past this many are counted with the last.
const OUTAGES: usize = 8;

/// How a recording stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Its session was finished.
    Finished,
    /// Its process still records.
    Running,
    /// Its process ended without finishing it.
    Unfinished,
    /// Its session ended while the journal could not be written.
    Unwritten,
    /// It is not finished, and there is no telling whether its process still records.
    Unknown,
}

/// What a journal has said so far.
#[derive(Debug)]
#[non_exhaustive]
pub struct Replay {
    /// The definitions of name ids.
    pub names: Names,
    /// The profile.
    pub tree: Tree,
    /// The threads that have a root in the tree, by number.
    pub threads: BTreeMap<u32, Thread>,
    /// How many threads recorded.
    pub thread_count: u64,
    /// The stack samples.
    pub samples: Samples,
    /// The statistics of each counter, and of the durations of each kind of work on a device, by label.
    pub counters: BTreeMap<u32, Values>,
    /// What the recorder learned for the metadata after the start.
    pub facts: BTreeMap<String, String>,
    /// Those of causal profiling, in order.
    pub experiments: Vec<Experiment>,
    /// What the recorder counted.
    pub tallies: Tallies,
    /// How the recording stands.
    pub status: Status,
    /// The last time known.
    pub end_ns: u64,
    /// When the program was done, if the session was finished. The time from then on is the recorder's.
    pub stopped_ns: Option<u64>,
    /// A stretch that holds every event that is missing from the timeline. It starts at 0 if the start is missing.
    pub gap: Option<(u64, u64)>,
    /// The part of it whose segments were folded into the snapshot.
    pub folded: Option<(u64, u64)>,
    /// The times in which the recorder could not write, and had to give up events.
    pub outages: Vec<Outage>,
    /// Whatever [`Self::damage`] and [`Self::missing`] keep from the replay happened after this time.
    pub flushed_ns: Option<u64>,
    /// How the process stood when the replay began.
    pub liveness: Liveness,
    /// The regions that were open at the end, outermost first, for each thread that had some.
    pub open: Vec<(Thread, Vec<u32>)>,
    /// The spans and futures that had not ended then, the oldest first.
    pub unfinished: Vec<Unfinished>,
    /// Why a part of the journal could not be read.
    pub damage: Option<String>,
    /// That was the file system's refusal, so another try may get further.
    pub read_failed: bool,
    /// Why the end of an unfinished recording is not all there.
    pub missing: Vec<String>,
    pub(crate) next_segment: u64,
    /// How many bytes of that segment have been replayed.
    pub(crate) offset: u64,
    /// Set if the timeline is of no interest. Then events are replayed in their condensed form, which is quicker.
    pub(crate) condenser: Option<Box<Condenser>>,
    pending: Pending,
    /// By tid.
    scheduling: BTreeMap<u32, Scheduling>,
    idle: IdleThreads,
    clock: Clock,
    rings: BTreeMap<u32, Ring>,
}

impl Replay {
    pub(crate) fn new(shape: Shape) -> Self {
        Self {
            names: Names::default(),
            tree: Tree::new(shape),
            threads: BTreeMap::new(),
            thread_count: 0,
            counters: BTreeMap::new(),
            facts: BTreeMap::new(),
            tallies: Tallies::default(),
            status: Status::Unfinished,
            end_ns: 0,
            stopped_ns: None,
            gap: None,
            open: Vec::new(),
            unfinished: Vec::new(),
            damage: None,
            folded: None,
            outages: Vec::new(),
            flushed_ns: None,
            liveness: Liveness::Ended,
            read_failed: false,
            missing: Vec::new(),
            next_segment: 0,
            offset: 0,
            condenser: None,
            experiments: Vec::new(),
            samples: Samples::default(),
            pending: Pending::default(),
            scheduling: BTreeMap::new(),
            idle: IdleThreads::default(),
            clock: Clock::default(),
            rings: BTreeMap::new(),
        }
    }

    /// How many spans were ended early, since more than [`OPEN_SPANS`] were open.
    pub fn abandoned_spans(&self) -> u64 {
        self.pending.abandoned_spans
    }

    /// How many launches have come after the last one whose work a device has reported.
    pub fn unreported_launches(&self) -> u64 {
        self.pending.unreported_launches(self.folded.is_some())
    }

    /// How the thread with this number was scheduled. Journals of release 1.0 do not say.
    pub fn scheduling_of(&self, number: u32) -> Option<&Scheduling> {
        self.scheduling.get(&self.threads.get(&number)?.tid)
    }

    /// Whether it can turn ticks into time.
    pub(crate) fn has_clock(&self) -> bool {
        self.clock.has_slope()
    }

    /// Replays what is left of the next segment. The file is read from [`Self::offset`] on.
    pub(crate) fn segment(&mut self, file: impl Read, timeline: &mut impl Timeline) -> Result<(), Error> {
        self.frames(&mut Frames::at(file, self.offset)?, u64::MAX, timeline)?;
        (self.next_segment, self.offset) = (self.next_segment.saturating_add(1), 0);
        Ok(())
    }

    /// The same for about this many bytes of it. Returns whether the file has ended.
    pub(crate) fn frames(
        &mut self,
        frames: &mut Frames<impl Read>,
        bytes: u64,
        timeline: &mut impl Timeline,
    ) -> Result<bool, Error> {
        let (end, mut words, mut fewer) = (self.offset.saturating_add(bytes), Vec::new(), Vec::new());
        let mut has_copy = false;
        while self.offset < end {
            let Some(frame) = frames.read()? else { return Ok(true) };
            match frame.kind {
                frame::Kind::EVENTS if std::mem::take(&mut has_copy) => {}
                frame::Kind::CONDENSED_COPY if self.condenser.is_none() => {}
                frame::Kind::CONDENSED | frame::Kind::CONDENSED_COPY => {
                    let (&length, packed) =
                        frame.payload.split_first().ok_or(Error::Damaged("a frame is empty"))?;
                    self.condensed(
                        frame.ring,
                        frame.position,
                        length,
                        packing::unpack(packed, &mut words)?,
                        timeline,
                    )?;
                    has_copy = frame.kind == frame::Kind::CONDENSED_COPY;
                }
                frame::Kind::EVENTS => {
                    let words = packing::unpack(frame.payload, &mut words)?;
                    if let Some(condenser) = &mut self.condenser {
                        fewer.clear();
                        condenser.condense(words, &mut fewer);
                        self.condensed(frame.ring, frame.position, words.len() as u64, &fewer, timeline)?;
                    } else if !self.events(frame.ring, frame.position, words, timeline)? {
                        return Err(Error::Damaged("a ring skips events"));
                    }
                }
                frame::Kind::CLOCK => {
                    self.clock.add(codec::from_words(frame.payload)?);
                    self.end_ns = self.end_ns.max(self.clock.latest_ns());
                }
                frame::Kind::TALLIES => self.tallies = codec::from_words(frame.payload)?,
                frame::Kind::THREAD_NAMES => {
                    for (id, name) in codec::from_words::<Vec<(u32, String)>>(frame.payload)? {
                        self.on_ring(id, timeline, |replay, ring, timeline| {
                            replay.rename(ring, name, timeline)
                        });
                    }
                }
                frame::Kind::FLUSHED => {
                    timeline.flushed(*self.flushed_ns.insert(codec::from_words(frame.payload)?), &self.names)
                }
                frame::Kind::OUTAGE => self.outage(codec::from_words(frame.payload)?, timeline),
                frame::Kind::STOPPED => self.stopped_ns = Some(codec::from_words(frame.payload)?),
                frame::Kind::FINISH => self.status = Status::Finished,
                _ => {}
            }
            self.offset = frames.offset();
        }
        Ok(false)
    }

    /// Replays what a chunk of the rings holds beyond the segments. Returns false if it does not follow on from them.
    pub(crate) fn leftover(&mut self, chunk: &Leftover, timeline: &mut impl Timeline) -> Result<bool, Error> {
        self.events(chunk.ring, chunk.position, &chunk.words, timeline)
    }

    /// Replays the records that stand for `length` words of a ring.
    fn condensed(
        &mut self,
        id: u32,
        at: u64,
        length: u64,
        records: &[u64],
        timeline: &mut impl Timeline,
    ) -> Result<(), Error> {
        self.on_ring(id, timeline, |replay, ring, timeline| {
            if ring.position != at {
                return Err(Error::Damaged("a ring skips events"));
            }
            ring.position = at.saturating_add(length);
            replay.records(ring, records, timeline)
        })
    }

    fn outage(&mut self, outage: Outage, timeline: &mut impl Timeline) {
        timeline.outage(outage.from_ns, outage.to_ns, &outage.error);
        self.widen_gap(outage.from_ns, outage.to_ns);
        match self.outages.get_mut(OUTAGES - 1) {
            Some(last) => {
                last.to_ns = outage.to_ns;
                last.lost_regions = last.lost_regions.saturating_add(outage.lost_regions);
                last.lost_events = last.lost_events.saturating_add(outage.lost_events);
            }
            None => self.outages.push(outage),
        }
    }

    fn widen_gap(&mut self, from_ns: u64, to_ns: u64) {
        self.gap = Some(self.gap.map_or((from_ns, to_ns), |(from, to)| (from.min(from_ns), to.max(to_ns))));
    }

    /// Ends every open region when the program was done, or else at the last time known.
    pub(crate) fn close(&mut self, timeline: &mut impl Timeline) {
        let end_ns = self.stopped_ns.map_or(self.end_ns, |ns| ns.min(self.end_ns));
        // Without an outage, only a recorder that keeps no timeline has condensed events.
        if let Some((from, to)) = self.gap.filter(|_| self.gap != self.folded && self.outages.is_empty()) {
            timeline.gap(self.folded.map_or(from, |folded| folded.1), to);
        }
        for (id, mut ring) in std::mem::take(&mut self.rings) {
            timeline.select(id);
            self.idle.end_regions(&mut ring, (&self.names, &mut self.tree), timeline);
            if let Some(thread) = ring.thread.as_ref().filter(|_| !ring.stack.is_empty()) {
                self.open.push((thread.clone(), ring.stack.iter().map(|open| open.name).collect()));
            }
            ring.advance(end_ns);
            self.end_thread(&mut ring, timeline);
        }
        self.tree.settle_estimates();
        self.unfinished = self.pending.unfinished(&self.tree);
        let (pending, mut results) = self.pending(timeline);
        pending.close_spans(end_ns, &mut results);
        timeline.flushed(u64::MAX, &self.names);
        self.open.sort_by_key(|(thread, _)| thread.number);
    }

    /// The halves that wait, and where they go once they are whole.
    fn pending<'a, T>(&'a mut self, timeline: &'a mut T) -> (&'a mut Pending, Results<'a, T>) {
        let Self { pending, names, tree, counters, .. } = self;
        (pending, Results { names, tree, counters, timeline })
    }

    fn on_ring<T: Timeline, R>(
        &mut self,
        id: u32,
        timeline: &mut T,
        work: impl FnOnce(&mut Self, &mut Ring, &mut T) -> R,
    ) -> R {
        let mut ring = self.rings.remove(&id).unwrap_or_default();
        timeline.select(id);
        let result = work(self, &mut ring, timeline);
        self.end_ns = self.end_ns.max(ring.last_ns);
        self.rings.insert(id, ring);
        result
    }

    /// Replays the words that are new. Returns false if they start after the ring's position.
    fn events(
        &mut self,
        id: u32,
        at: u64,
        words: &[u64],
        timeline: &mut impl Timeline,
    ) -> Result<bool, Error> {
        self.on_ring(id, timeline, |replay, ring, timeline| {
            let Some(seen) = ring.position.checked_sub(at) else { return Ok(false) };
            let new = words.get(seen as usize..).unwrap_or_default();
            ring.position = ring.position.saturating_add(new.len() as u64);
            replay.records(ring, new, timeline).map(|()| true)
        })
    }

    fn records(
        &mut self,
        ring: &mut Ring,
        mut words: &[u64],
        timeline: &mut impl Timeline,
    ) -> Result<(), Error> {
        while let Some((&word, rest)) = words.split_first() {
            let tag = record::tag(word);
            if tag == record::LONG {
                let long;
                (long, words) = Long::split(words)?;
                self.long(ring, long, timeline)?;
                continue;
            }
            words = rest;
            let ns = ring.advance(self.clock.ns(ring.base | record::stamp(word)));
            let event = Event { ns, name: record::name(word), attachments: &[], names: &self.names };
            match tag {
                record::BEGIN => ring.begin(event, &mut self.tree, timeline),
                record::END => ring.end(event, Ending::Complete, &mut self.tree, timeline),
                _ => {}
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn long(&mut self, ring: &mut Ring, long: Long<'_>, timeline: &mut impl Timeline) -> Result<(), Error> {
        if long.kind == Kind::DEFINE {
            if long.name as usize != self.names.all().len() {
                return Err(Error::Damaged("a name is defined out of turn"));
            }
            self.names.push(codec::from_words(long.payload)?);
            return Ok(());
        }
        if matches!(long.kind, Kind::TOTALS | Kind::TOTALS_AND_DURATIONS) {
            let (from_ns, to_ns) =
                totals::replay(long, ring, (&mut self.clock, &self.names, &mut self.tree), timeline)?;
            self.widen_gap(from_ns, to_ns);
            return Ok(());
        }
        ring.base = long.ticks >> 32 << 32;
        let late_ns =
            if matches!(long.kind, Kind::BEGIN | Kind::END) { fact::lateness_ns(long.payload) } else { 0 };
        let ns = ring.advance(self.clock.ns(long.ticks).saturating_sub(late_ns));
        let event = Event { ns, name: long.name, attachments: long.payload, names: &self.names };
        match (long.kind, long.payload) {
            (Kind::BEGIN, _) => ring.begin(event, &mut self.tree, timeline),
            (Kind::END, _) => ring.end(event, Ending::Complete, &mut self.tree, timeline),
            (Kind::MARK, _) => timeline.mark(event),
            (Kind::COUNTER, &[bits, ..]) => {
                let (name, value) = (self.names.label(long.name), f64::from_bits(bits));
                if timeline.clip(ns, ns).is_some() {
                    self.counters.entry(name).or_default().add(value, 1.0);
                }
                timeline.counter(Event { name, attachments: &[], ..event }, value);
            }
            (Kind::SPAN_BEGIN | Kind::FUTURE_BEGIN | Kind::SPAN_END, payload) => {
                let began_ns = match attachment::decode(payload.get(1..).unwrap_or_default()).next() {
                    Some((_, Value::Began(ticks))) => Some(self.clock.ns(ticks).min(ns)),
                    _ => None,
                };
                let (pending, mut results) = self.pending(timeline);
                pending.span(ring, long.kind, long.name, payload, began_ns, &mut results);
            }
            (Kind::LAUNCH, &[id, ..]) => {
                let (pending, mut results) = self.pending(timeline);
                pending.launch(ring, long.name, id, &mut results);
            }
            (Kind::WORK, payload) => {
                let (pending, mut results) = self.pending(timeline);
                pending.work(long.name, payload, &mut results);
            }
            (Kind::SAMPLE | Kind::OVERFLOW, payload) => {
                let metric = (long.kind == Kind::OVERFLOW).then_some(long.name);
                let added = self
                    .samples
                    .add_record(metric, payload, &self.names, |ns| timeline.clip(ns, ns).is_some())?;
                if let (Some((node, sample, regions, frames)), None) = (added, metric) {
                    timeline.enter_sample(node);
                    timeline.sample_in(regions, &sample, frames, &self.names);
                }
            }
            (Kind::FIRST_USE, frames) => {
                _ = self.samples.first_uses.insert(self.names.label(long.name), frames.into())
            }
            (Kind::THREAD_START, payload) => self.start_thread(ring, codec::from_words(payload)?, timeline),
            (Kind::THREAD_END, payload) => {
                self.rename(ring, codec::from_words(payload)?, timeline);
                self.end_thread(ring, timeline);
            }
            (Kind::SCHEDULING, payload) => Scheduling::add(&mut self.scheduling, payload),
            (Kind::EXPERIMENT, payload) => self.experiments.push(codec::from_words(payload)?),
            (Kind::COUNTED, _) if timeline.clip(ns, ns).is_some() => self.counted(long, ns),
            (Kind::IDLE, payload) => self.idle.add(ns, payload),
            (Kind::FACT, payload) => self.facts.extend([codec::from_words::<(String, String)>(payload)?]),
            _ => {}
        }
        Ok(())
    }

    fn counted(&mut self, long: Long<'_>, end_ns: u64) {
        /// A reading is short against the clock's own rounding.
        const READS: u64 = 1000;
        let Some((counted, path)) = Counted::split(long.payload) else { return };
        let mut ns =
            |ticks| self.clock.ns(long.ticks).saturating_sub(self.clock.ns(long.ticks.saturating_sub(ticks)));
        let (call_ns, reads_ns) = (ns(counted.ticks), ns(counted.read_ticks.saturating_mul(READS)));
        let mut node = self.tree.root(counted.thread.min(SHARED_THREAD.into()) as u32);
        for (depth, &id) in path.iter().enumerate() {
            let regions = if depth + 1 == path.len() { counted.calls } else { 0 };
            node = self.tree.child_of_many(node, self.names.label(id as u32), depth, regions);
        }
        if !path.is_empty() {
            let times = [call_ns, end_ns.saturating_sub(call_ns)];
            self.tree.add_counted(node, &counted, times, reads_ns as f64 / READS as f64);
        }
    }

    fn start_thread(&mut self, ring: &mut Ring, thread: Thread, timeline: &mut impl Timeline) {
        self.end_thread(ring, timeline);
        self.thread_count = self.thread_count.saturating_add((!thread.returned).into());
        let number = thread.number.min(SHARED_THREAD);
        ring.root = self.tree.root(number);
        self.threads.entry(number).or_insert_with(|| match number {
            SHARED_THREAD => Thread { number, tid: 0, name: "(other threads)".into(), returned: false },
            _ => thread.clone(),
        });
        timeline.thread(ring.thread.insert(thread));
    }

    fn rename(&mut self, ring: &mut Ring, name: String, timeline: &mut impl Timeline) {
        // The kernel keeps 15 bytes of a name, and the thread may have started with all of it.
        let known = |old: &str| old == name || name.len() == 15 && old.starts_with(&name);
        if let Some(thread) = ring.thread.as_mut().filter(|thread| !known(&thread.name)) {
            thread.name = name;
            timeline.thread(thread);
            if thread.number < SHARED_THREAD {
                self.threads.insert(thread.number, thread.clone());
            }
        }
    }

    fn end_thread(&mut self, ring: &mut Ring, timeline: &mut impl Timeline) {
        let event = Event { ns: ring.last_ns, name: 0, attachments: &[], names: &self.names };
        while !ring.stack.is_empty() {
            ring.end(event, Ending::Incomplete, &mut self.tree, timeline);
        }
        if ring.thread.take().is_some() {
            timeline.thread_end();
        }
    }
}
