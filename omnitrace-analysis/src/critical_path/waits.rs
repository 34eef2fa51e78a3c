//! One pass over the stream: it adds up who waited how long for whom, and puts the crossings aside.

use rustc_hash::FxHashMap;

use super::crossings::{Crossing, Crossings, HoldupId};
use crate::collectives::{Collectives, Gatherer};
use crate::stream::{Actor, Awaited, Event, Kind, NameId, Stream, ThreadId, Wait};
use crate::sum::Sum;
use crate::{Error, Timelines};

/// Waits that are alike.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Holdup {
    pub awaited: Awaited,
    /// The call that waited.
    pub call: NameId,
    /// The place in the source that ended the wait, if that is known.
    pub holder: Option<String>,
}

/// What the stream says of one thread.
#[derive(Clone, Default)]
pub struct Waiter {
    /// Unless it was there from the start.
    pub start_ns: Option<u64>,
    pub end_ns: u64,
    /// The whole length of its waits.
    pub waited_ns: u64,
    /// The part of that which was for locks.
    pub locked_out_ns: u64,
    /// When the last of them began.
    pub last_wait_ns: u64,
    /// How long others waited for it.
    pub awaited_ns: u64,
    /// It meets others at barriers.
    pub is_in_team: bool,
    /// It is a worker of OpenMP's, and so idle outside any region.
    pub is_pooled: bool,
    /// The end of its last MPI call that waits.
    in_mpi_until_ns: u64,
}

/// All waits of one kind.
struct KindOfWait {
    awaited: Awaited,
    ns: u64,
    has_cause: bool,
}

/// The waits of a run, added up.
#[derive(Default)]
pub struct Waits {
    pub threads: FxHashMap<ThreadId, Waiter>,
    /// The time from the begins of waits to their causes, by who was waited for.
    pub caused: FxHashMap<(ThreadId, HoldupId), Sum>,
    /// How long a thread waited for another of its process, other than to be started or to join it.
    pub between: FxHashMap<(ThreadId, u32), u64>,
    /// Those of devices for one another.
    pub collectives: Collectives,
    holdups: Vec<Holdup>,
    ids: FxHashMap<Holdup, HoldupId>,
    kinds: Vec<KindOfWait>,
}

impl Waits {
    pub(super) fn of(timelines: &Timelines<'_>) -> Result<(Self, Crossings), Error> {
        let (mut waits, mut crossings) = (Self::default(), Crossings::new());
        let (stream, mut gatherer) = (&timelines.stream, Gatherer::of(timelines));
        for process in 0..stream.corrections.len() {
            for event in stream.events_of(process)? {
                let event @ Event { process, ns, .. } = &event?;
                match event.kind {
                    Kind::ThreadEnd { thread } => {
                        waits.threads.entry(ThreadId { process: *process, thread }).or_default().end_ns = *ns
                    }
                    Kind::Wait(wait) => {
                        if let Some(crossing) = waits.add(event, wait, stream) {
                            crossings.add_wait(*process, wait, crossing)?;
                        }
                    }
                    Kind::Work(work) if gatherer.as_mut().is_some_and(|it| it.add_work(event, work)) => {}
                    Kind::Work(work) => crossings.add_work(event, work, None),
                    Kind::Collective(it) => gatherer.iter_mut().for_each(|all| all.add_entry(event, it)),
                    _ => {}
                }
            }
        }
        if let Some(gatherer) = gatherer {
            waits.collectives =
                gatherer.finish(|event, work, arrival| crossings.add_work(event, work, arrival))?;
        }
        for (&(by, _), waited) in &waits.caused {
            let awaited_ns = &mut waits.threads.entry(by).or_default().awaited_ns;
            *awaited_ns = awaited_ns.saturating_add(waited.ns);
        }
        Ok((waits, crossings))
    }

    fn add(&mut self, event: &Event, wait: Wait, stream: &Stream) -> Option<Crossing> {
        let (Wait { thread, awaited, cause, .. }, end_ns) = (wait, event.end_ns());
        let id = ThreadId { process: event.process, thread };
        let waiter = self.threads.entry(id).or_default();
        if awaited.is_in_mpi() {
            waiter.in_mpi_until_ns = end_ns;
        } else if event.ns < waiter.in_mpi_until_ns {
            // How MPI deals with its own threads is a part of its call.
            return None;
        }
        let before_ns = cause.map_or(0, |cause| cause.ns.saturating_sub(event.ns));
        let waited_ns = match awaited {
            Awaited::Start => 0,
            // What comes before the end of a flow may be work.
            Awaited::Flow => before_ns,
            _ => event.duration_ns,
        };
        (waiter.waited_ns, waiter.last_wait_ns) = (waiter.waited_ns.saturating_add(waited_ns), event.ns);
        match awaited {
            Awaited::Start => waiter.start_ns = Some(end_ns),
            Awaited::Lock => waiter.locked_out_ns = waiter.locked_out_ns.saturating_add(before_ns),
            Awaited::Barrier => waiter.is_in_team = true,
            Awaited::Fork => (waiter.is_in_team, waiter.is_pooled) = (true, true),
            _ => {}
        }
        let known = self.kinds.iter().position(|kind| kind.awaited == awaited).unwrap_or_else(|| {
            self.kinds.push(KindOfWait { awaited, ns: 0, has_cause: false });
            self.kinds.len() - 1
        });
        let kind = &mut self.kinds[known];
        (kind.ns, kind.has_cause) = (kind.ns.saturating_add(waited_ns), kind.has_cause || cause.is_some());

        let cause = cause?;
        let holder = event.text("holder", &stream.names);
        let holdup =
            *self.ids.entry(Holdup { awaited, call: event.name, holder }).or_insert_with_key(|new| {
                self.holdups.push(new.clone());
                self.holdups.len() as HoldupId - 1
            });
        if let Actor::Thread(by) = cause.by
            && awaited != Awaited::Start
        {
            self.caused.entry((by, holdup)).or_default().add(before_ns);
            if by.process == id.process && awaited != Awaited::Join {
                let ns = self.between.entry((id, by.thread)).or_default();
                *ns = ns.saturating_add(before_ns);
            }
        }
        Some(Crossing { cause, waited_ns: before_ns, holdup })
    }

    pub fn holdup(&self, id: HoldupId) -> &Holdup {
        &self.holdups[id as usize]
    }

    /// Whether there is any wait at all, however short.
    pub fn any(&self) -> bool {
        !self.kinds.is_empty()
    }

    /// The length of the waits of these kinds, unless one of them has a cause.
    pub fn without_causes_ns(&self, is_meant: impl Fn(Awaited) -> bool) -> u64 {
        let kinds = || self.kinds.iter().filter(|kind| is_meant(kind.awaited));
        if kinds().any(|it| it.has_cause) { 0 } else { kinds().map(|it| it.ns).fold(0, u64::saturating_add) }
    }
}
