//! Turns the stream's waits, work and needs into steps.

use std::collections::BTreeSet;

use omnitrace_report::is_called;
use rustc_hash::{FxHashMap, FxHashSet};

use super::background::BackgroundThreads;
use super::change::{self, Changes, Mask, Subject, Survey};
use super::steps::{Meeting, Piece, Step, Steps, Token, WaitKind, Writer};
use crate::stream::{Actor, Awaited, Cause, Event, Kind, NameId, Need, ThreadId, Tie, Wait, Work, classify};
use crate::timelines::Timelines;
use crate::{Error, parallel};

/// A send or a collective call may overlap another rank's by chance. One that waits for this long has needed it.
const HELD_NS: u64 = 20_000;

/// What kinds of dependency a run has.
#[derive(Default)]
pub struct Dependencies {
    pub awaited: FxHashSet<Awaited>,
    /// The processes in which some thread is known to need another.
    pub tied: BTreeSet<u32>,
    /// How many threads are taken to end when they are told to, and how many of those have used a CPU.
    pub on_cue: [u64; 2],
}

pub fn add(
    timelines: &Timelines<'_>,
    changes: Changes<'_>,
    background: &BackgroundThreads,
    steps: &Steps,
    survey: &mut Survey,
) -> Result<Dependencies, Error> {
    let (mut seen, members) = (Dependencies::default(), &timelines.members);
    let read = |at: usize| {
        let (process, (seen, masks, in_mpi_until_ns, least)) = (members[at], Default::default());
        let (steps, survey, latency_ns) = (steps.writer(process), Survey::new(changes), u64::MAX);
        let mut reader = Reader {
            timelines,
            changes,
            background,
            steps,
            survey,
            seen,
            masks,
            in_mpi_until_ns,
            latency_ns,
            least,
        };
        if timelines.stream.uses_devices[process as usize] {
            timelines
                .stream
                .events_of(process as usize)?
                .try_for_each(|it| it.map(|it| reader.preview(&it)))?;
        }
        timelines.stream.events_of(process as usize)?.try_for_each(|it| it.map(|it| reader.add(&it)))?;
        Ok((reader.survey, reader.seen))
    };
    parallel::each(members.len(), read, |_, (more, Dependencies { awaited, tied, on_cue })| {
        survey.merge(more);
        seen.awaited.extend(awaited);
        seen.tied.extend(tied);
        seen.on_cue = [0, 1].map(|at| seen.on_cue[at] + on_cue[at]);
    })?;

    let tie_box = |at: usize| {
        let mut steps = steps.writer(at as u32);
        for (number, tie) in ((at as u64) << 40..).zip(timelines.stream.ties[at].read()?) {
            add_tie(&tie?.1, Token::Entered(number), &mut steps);
        }
        Ok(())
    };
    parallel::each(timelines.stream.ties.len(), tie_box, |_, ()| ())?;
    Ok(seen)
}

fn add_tie(Tie { givers, takers }: &Tie, token: Token, steps: &mut Writer<'_>) {
    let first_ns = takers.iter().map(|it| it.1).min().unwrap_or(0);
    let mut count = takers.len() as u32;
    for &(thread, ns) in givers {
        steps.gives(Cause { ns, by: Actor::Thread(thread) }, token, std::mem::take(&mut count), first_ns);
    }
    for &(thread, ns) in takers {
        steps.add(ns, Step::Takes { who: Actor::Thread(thread), token, delay_ns: 0 });
    }
}

fn sleeps(awaited: Awaited) -> bool {
    matches!(awaited, Awaited::Lock | Awaited::Condition | Awaited::Semaphore)
}

/// Reads one process.
struct Reader<'a> {
    timelines: &'a Timelines<'a>,
    changes: Changes<'a>,
    background: &'a BackgroundThreads,
    steps: Writer<'a>,
    survey: Survey,
    seen: Dependencies,
    /// Those of calls and of work. The two have no name in common, since their categories differ.
    masks: FxHashMap<NameId, Mask>,
    /// By thread.
    in_mpi_until_ns: FxHashMap<u32, u64>,
    /// The least time from a launch to its work.
    latency_ns: u64,
    /// See [`Meeting::least`].
    least: FxHashMap<(u64, NameId), u32>,
}

impl Reader<'_> {
    fn preview(&mut self, event: &Event) {
        match event.kind {
            Kind::Work(Work { launch: Some(launch), .. }) => {
                self.latency_ns = self.latency_ns.min(event.ns.saturating_sub(launch.ns))
            }
            Kind::Collective(it) if it.needs_all => {
                _ = self.least.insert((it.part.communicator, it.part.operation), it.members)
            }
            _ => {}
        }
    }

    fn add(&mut self, event: &Event) {
        match event.kind {
            Kind::Wait(wait) => self.wait(event, wait),
            Kind::Work(work) => self.work(event, work),
            Kind::Need(Need { who: Actor::Thread(_), of: Cause { by: Actor::Work(_), .. } })
                if classify::is_asynchronous(&self.timelines.stream.names[event.name].text) => {}
            Kind::Need(Need { who, of }) => self.need(who, event, of),
            _ => {}
        }
    }

    /// The event is a need, or a wait that ends with one.
    fn need(&mut self, who: Actor, event: &Event, of: Cause) {
        let ns = event.end_ns();
        if let (Actor::Thread(who), Actor::Thread(by)) = (who, of.by)
            && who.process == by.process
            && who != by
        {
            self.seen.tied.insert(who.process);
            let name = &self.timelines.stream.names[event.name];
            let is_join = classify::flow_end(&name.category, &name.text) == Awaited::Join;
            if is_join && self.background.ends_on_cue(by, ns.saturating_sub(of.ns)) {
                if let Kind::Need(_) = event.kind {
                    self.seen.on_cue[0] += 1;
                    self.seen.on_cue[1] += u64::from(self.background.is_busy(by));
                }
                return;
            }
            let is_sleep = matches!(event.kind, Kind::Wait(wait) if sleeps(wait.awaited));
            if is_sleep && self.background.only_answers(by) {
                return;
            }
        }
        self.steps.needs(who, ns, of, 0);
    }

    fn wait(&mut self, event: &Event, Wait { thread, awaited, object, cause }: Wait) {
        let (id, end_ns) = (ThreadId { process: event.process, thread }, event.end_ns());
        let in_mpi_until_ns = self.in_mpi_until_ns.entry(thread).or_default();
        if awaited.is_in_mpi() {
            *in_mpi_until_ns = end_ns;
        } else if event.ns < *in_mpi_until_ns && end_ns <= *in_mpi_until_ns && awaited != Awaited::Flow {
            // How MPI deals with its own threads is a part of its call.
            return;
        }
        self.seen.awaited.insert(awaited);
        let manner = match (awaited, cause) {
            (Awaited::Flow, None) => return,
            (Awaited::Flow, Some(cause)) => WaitKind::Flow(cause.ns),
            (Awaited::Barrier, _) => WaitKind::Barrier(object),
            _ if sleeps(awaited) => WaitKind::Sleep,
            _ => WaitKind::Call,
        };
        // These have the name of what comes after them.
        let is_call = !matches!(awaited, Awaited::Start | Awaited::Join | Awaited::Flow | Awaited::Fork);
        let of_call = || self.changes.of_region(&self.timelines.stream.names[event.name].text);
        let mask = if is_call { *self.masks.entry(event.name).or_insert_with(of_call) } else { 0 };
        if awaited != Awaited::Start || cause.is_some() {
            self.steps.wait(id, [event.ns, end_ns], manner, mask);
        }
        let may_be_chance = matches!(awaited, Awaited::Receiver | Awaited::Collective);
        if let Some(cause) = cause.filter(|it| !may_be_chance || it.ns.saturating_sub(event.ns) >= HELD_NS) {
            self.need(Actor::Thread(id), event, cause);
        }
    }

    fn work(&mut self, event: &Event, Work { id, launch, after, part, .. }: Work) {
        let &Event { ns, process, name, .. } = event;
        let mask = *self.masks.entry(name).or_insert_with(|| {
            let text = &*self.timelines.stream.names[name].text;
            let mask = self.changes.mask(|wanted| is_called(text, wanted));
            change::each(mask).for_each(|at| self.survey.found[at].is(Subject::Kernel, text));
            self.survey.known.insert(text.into());
            mask
        });
        change::each(mask).for_each(|at| self.survey.found[at].add(1, event.duration_ns));

        if let Some(launch @ Cause { by: Actor::Thread(launcher), .. }) = launch {
            self.steps.add(launch.ns, Step::Launches(launcher));
            self.steps.needs(Actor::Work(id), ns, launch, self.latency_ns);
        }
        // What held it up may be work that nothing has put before it, as when the device had no room.
        let ready_ns = launch.map_or(0, |it| it.ns.saturating_add(self.latency_ns));
        after
            .filter(|it| it.ns >= ready_ns)
            .into_iter()
            .for_each(|it| self.steps.needs(Actor::Work(id), ns, it, 0));

        let meeting = part.map(|part| {
            let (communicator, operation) = (part.communicator, part.operation);
            let least = self.least.get(&(communicator, operation)).copied().unwrap_or(1);
            // A send or a receive is matched with nothing, and so never finds the other.
            let (sequence, least) = part.sequence.map_or((id, 2), |sequence| (sequence, least));
            Meeting { communicator, operation, sequence, least }
        });
        self.steps.add(
            ns,
            Step::WorkBegins(Piece { id, process, name, mask, has_launch: launch.is_some(), meeting }),
        );
        self.steps.add(event.end_ns().max(ns.saturating_add(1)), Step::WorkEnds(id));
    }
}
