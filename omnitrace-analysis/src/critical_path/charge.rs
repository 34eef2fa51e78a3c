//! Replays a process beside the path's legs, and charges each moment to the innermost region that was open.
//!
//! Regions far outnumber waits, and each thread's are in order as they are. So they never go through the stream.

use std::collections::BTreeMap;
use std::ops::Range;

use omnitrace_journal::format::attachment::{self, Value};
use omnitrace_journal::format::fact::Fact;
use omnitrace_journal::format::record::Sample;
use omnitrace_journal::replay::{Ending, Event, Names, Thread, Timeline};
use omnitrace_report::Symbols;
use rustc_hash::FxHashMap;

use super::lane::{Column, Lane, Pieces};
use super::legs::{Legs, Owner};
use super::waits::Waits;
use crate::Error;
use crate::activity::{Activity, Place, Role, is_outlined, system_call_frame, telling_frame};
use crate::stream::ThreadId;
use crate::timelines::Timelines;

/// The times of one process.
pub struct Charged {
    pub activities: FxHashMap<Place, Activity>,
    pub threads: Vec<ChargedThread>,
    /// The time on the path off the CPU, each with the name of the system's call.
    pub blocked: Vec<(Activity, Option<Box<str>>, u64)>,
}

pub struct ChargedThread {
    pub id: ThreadId,
    pub life: Range<u64>,
    pub times: Vec<(Column, Place, u64)>,
}

/// Unless it `shows_waits`, the calls of the thread library count for the region around them.
pub fn charge(
    timelines: &Timelines<'_>,
    waits: &Waits,
    legs: &Legs,
    process: u32,
    pieces: Option<&mut Pieces>,
    shows_waits: bool,
) -> Result<Charged, Error> {
    let (journal, time) =
        (&timelines.run.processes[process as usize].journal, &timelines.outlines[process as usize].time);
    let (lanes, by_thread, by_ring, ring, current, roles) = Default::default();
    let mut charger = Charger {
        timelines,
        waits,
        legs,
        process,
        pieces,
        shows_waits,
        lanes,
        by_thread,
        by_ring,
        ring,
        current,
        roles,
    };
    let main = charger.lane(0);
    charger.lanes[main].life = Some(time.start..time.start);
    for owner in legs.keys() {
        if let Owner::Thread(id) = owner
            && id.process == process
        {
            charger.lane(id.thread);
        }
    }
    let names = journal.replay(&mut charger).names;

    let (mut symbols, mut activities, mut threads) =
        (Symbols::open(journal.path()), FxHashMap::default(), Vec::new());
    let mut blocked = Vec::new();
    for (&thread, &at) in &charger.by_thread {
        let lane = &mut charger.lanes[at];
        lane.close(time.end, &mut charger.pieces).map_err(Error::Scratch)?;
        let times = lane.times(|frame| !is_outlined(symbols.name(frame, &names)));
        for &(_, place, _) in &times {
            activities.entry(place).or_insert_with(|| place.activity(&names, &mut symbols));
        }
        for (&(place, call), &ns) in &lane.blocked {
            let call = call.map(|it| symbols.name(it, &names).into());
            blocked.push((place.activity(&names, &mut symbols), call, ns));
        }
        let life = lane.life.clone().unwrap_or_default();
        threads.push(ChargedThread { id: ThreadId { process, thread }, life, times });
    }
    Ok(Charged { activities, threads, blocked })
}

struct Charger<'a, 'p> {
    timelines: &'a Timelines<'a>,
    waits: &'a Waits,
    legs: &'a Legs,
    process: u32,
    pieces: Option<&'p mut Pieces>,
    shows_waits: bool,
    lanes: Vec<Lane<'a>>,
    by_thread: BTreeMap<u32, usize>,
    by_ring: FxHashMap<u32, usize>,
    ring: u32,
    /// The lane of the thread on that ring.
    current: usize,
    /// By the id of a name.
    roles: Vec<Role>,
}

impl Charger<'_, '_> {
    fn lane(&mut self, thread: u32) -> usize {
        *self.by_thread.entry(thread).or_insert_with(|| {
            let id = ThreadId { process: self.process, thread };
            let is_pooled = self.waits.threads.get(&id).is_some_and(|it| it.is_pooled);
            self.lanes.push(Lane::new(id, is_pooled, self.legs, self.timelines.blind.clone()));
            self.lanes.len() - 1
        })
    }

    /// A process that still runs has more events by now than the stream has seen.
    #[inline]
    fn time(&self, ns: u64) -> u64 {
        self.timelines.time_of(self.process, ns).min(self.timelines.outlines[self.process as usize].time.end)
    }

    #[inline]
    fn role(&mut self, name: u32, names: &Names) -> Role {
        if self.roles.len() <= name as usize {
            self.roles.extend((self.roles.len()..names.all().len()).map(|id| Role::of(id as u32, names)));
        }
        self.roles.get(name as usize).copied().unwrap_or(Role::Plain)
    }
}

impl Timeline for Charger<'_, '_> {
    fn select(&mut self, ring: u32) {
        (self.ring, self.current) = (ring, self.by_ring.get(&ring).copied().unwrap_or(0));
    }

    fn thread(&mut self, thread: &Thread) {
        self.current = self.lane(thread.number);
        self.by_ring.insert(self.ring, self.current);
    }

    #[inline]
    fn begin(&mut self, event: Event<'_>) {
        let (ns, role) = (self.time(event.ns), self.role(event.name, event.names));
        let role = if role == Role::Threading && !self.shows_waits { Role::Absorbed } else { role };
        self.lanes[self.current].begin(ns, event.name, role, &mut self.pieces);
    }

    #[inline]
    fn end(&mut self, event: Event<'_>, _: Ending) {
        let ns = self.time(event.ns);
        if !event.attachments.is_empty() {
            for (_, value) in attachment::decode(event.attachments) {
                if let Value::Fact(words) = value
                    && let Some(Fact::Spun { ns }) = Fact::from_words(words)
                {
                    self.lanes[self.current].spun(ns);
                }
            }
        }
        self.lanes[self.current].end(ns, &mut self.pieces);
    }

    fn mark(&mut self, event: Event<'_>) {
        if self.role(event.name, event.names) == Role::Threading {
            let ns = self.time(event.ns);
            self.lanes[self.current].call(ns, event.name, &mut self.pieces);
        }
    }

    fn sample_in(&mut self, regions: &[u64], sample: &Sample, frames: &[u64], names: &Names) {
        let enter = |around, &name: &u64| Some(Place::of(name as u32, self.role(name as u32, names), around));
        let (region, frame) = (regions.iter().fold(None, enter), telling_frame(frames, names));
        // A thread that has mostly run was at best preempted.
        if sample.cpu_ns < sample.wall_ns / 2
            && let Some(place) = region.map(|it| it.0).or(frame.map(Place::Frame))
        {
            let (ns, lane) = (self.time(sample.ns), self.lane(sample.thread as u32));
            let key = (place, system_call_frame(frames, names));
            self.lanes[lane].block(ns, key, sample.wall_ns - sample.cpu_ns);
        }
        let construct = match region {
            Some((place, Role::Parallel | Role::Single)) => Some(place),
            Some(_) => return,
            None => None,
        };
        if let Some(frame) = frame {
            let (ns, lane) = (self.time(sample.ns), self.lane(sample.thread as u32));
            self.lanes[lane].sample(ns, construct, frame, sample.wall_ns);
        }
    }
}
