//! Replays the journals for the steps that the stream does not have: above all, where the named regions begin and end.

use omnitrace_journal::format::attachment::{self, Value};
use omnitrace_journal::replay::{Ending, Event, Stretch, Thread, Timeline};

use super::change::{self, Changes, Mask, Subject, Survey};
use super::steps::{Step, Steps, WaitKind, Writer};
use crate::per_ring::PerRing;
use crate::stream::{Awaited, ThreadId, classify};
use crate::timelines::Timelines;
use crate::{Error, parallel};

/// Adds the steps of the job's members. Of other processes it only looks at the names.
pub fn add(
    timelines: &Timelines<'_>,
    changes: Changes<'_>,
    steps: &Steps,
    survey: &mut Survey,
) -> Result<(), Error> {
    let read = |at: usize| {
        let (process, (known, lane)) = (at as u32, Default::default());
        let steps = timelines.members.contains(&process).then(|| steps.writer(process));
        let survey = Survey::new(changes);
        let mut reader = Reader { timelines, changes, process, steps, survey, known, lane };
        timelines.run.processes[at].journal.replay(&mut reader);
        Ok(reader.survey)
    };
    parallel::each(timelines.run.processes.len(), read, |_, more| survey.merge(more))
}

/// What the name of a region is to the replay.
#[derive(Clone, Copy)]
struct Known {
    mask: Mask,
    is_wait: bool,
    is_barrier: bool,
    may_launch: bool,
}

struct Open {
    ns: u64,
    known: Known,
    launches: bool,
    /// The changes that apply around it.
    around: Mask,
}

/// A thread that is on a ring.
#[derive(Default)]
struct Lane {
    thread: u32,
    open: Vec<Open>,
    mask: Mask,
    has_events: bool,
    /// If its last event was an end, the time of that.
    ended_ns: Option<u64>,
}

struct Reader<'a> {
    timelines: &'a Timelines<'a>,
    changes: Changes<'a>,
    process: u32,
    steps: Option<Writer<'a>>,
    survey: Survey,
    /// By the journal's id.
    known: Vec<Option<Known>>,
    lane: PerRing<Lane>,
}

fn has(event: Event<'_>, is_meant: impl Fn(Value<'_>) -> bool) -> bool {
    attachment::decode(event.attachments).any(|it| is_meant(it.1))
}

impl Reader<'_> {
    #[inline]
    fn known(&mut self, event: Event<'_>) -> Known {
        self.known.get(event.name as usize).copied().flatten().unwrap_or_else(|| self.learn(event))
    }

    #[cold]
    fn learn(&mut self, Event { name: id, names, .. }: Event<'_>) -> Known {
        let (text, category) = (&*names.get(id).text, &*names.get(names.get(id).category).text);
        let (mut mask, awaited) = (self.changes.of_region(text), classify::region(category, text));
        if self.steps.is_none() {
            self.survey.in_others |= std::mem::take(&mut mask);
        }
        let is_wait = classify::is_wait(category, text);
        let subject = if is_wait { Subject::Wait } else { Subject::Region };
        change::each(mask).for_each(|at| self.survey.found[at].is(subject, text));
        self.survey.known.insert(text.into());
        let may_launch = awaited.is_none() && classify::is_device_call(category);
        let known = Known { mask, is_wait, is_barrier: awaited == Some(Awaited::Barrier), may_launch };
        self.known.resize(names.all().len().max(self.known.len()), None);
        if let Some(slot) = self.known.get_mut(id as usize) {
            *slot = Some(known);
        }
        known
    }

    /// A process that still runs has more events by now than the stream has seen.
    #[inline]
    fn time(&self, event: Event<'_>) -> u64 {
        self.timelines
            .time_of(self.process, event.ns)
            .min(self.timelines.outlines[self.process as usize].time.end)
    }

    fn id(&self) -> ThreadId {
        ThreadId { process: self.process, thread: self.lane.thread }
    }

    fn add(&mut self, ns: u64, step: Step) {
        self.steps.iter_mut().for_each(|steps| steps.add(ns, step));
    }

    #[inline]
    fn pace(&mut self, ns: u64, mask: Mask) {
        if std::mem::replace(&mut self.lane.mask, mask) != mask {
            self.add(ns, Step::Pace(self.id(), mask));
        }
    }
}

impl Timeline for Reader<'_> {
    fn select(&mut self, ring: u32) {
        self.lane.select(ring, Lane::default);
    }

    fn thread(&mut self, thread: &Thread) {
        if self.lane.thread != thread.number {
            *self.lane = Lane { thread: thread.number, ..Lane::default() };
        }
    }

    #[inline]
    fn begin(&mut self, event: Event<'_>) {
        self.mark(event);
        let (ns, known, around) = (self.time(event), self.known(event), self.lane.mask);
        let launches = known.may_launch && has(event, |it| matches!(it, Value::Flow(_)));
        self.lane.open.push(Open { ns, known, launches, around });
        self.pace(ns, around | known.mask);
    }

    #[inline]
    fn end(&mut self, event: Event<'_>, ending: Ending) {
        let Some(open) = self.lane.open.pop() else { return };
        let (ns, id) = (self.time(event), self.id());
        for at in change::each(open.known.mask) {
            let (found, is_outermost) = (&mut self.survey.found[at], open.around >> at & 1 == 0);
            found.add(1, if is_outermost { ns.saturating_sub(open.ns) } else { 0 });
            found.in_threads_of.extend((id.thread != 0).then_some(id.process));
        }
        if ending != Ending::Complete && open.known.is_wait && id.thread == 0 && self.steps.is_some() {
            let wait = (ns.saturating_sub(open.ns), id.process, event.names.get(event.name).text.to_string());
            self.survey.unended = self.survey.unended.take().max(Some(wait));
        }
        if open.launches {
            self.steps.iter_mut().for_each(|steps| steps.wait(id, [open.ns, ns], WaitKind::Launch, 0));
        }
        if open.known.is_barrier && open.ns < ns && has(event, |it| matches!(it, Value::Resumed)) {
            self.add(ns, Step::Interrupted(id));
        }
        self.pace(ns, open.around);
        self.lane.ended_ns = Some(ns);
    }

    #[inline]
    fn mark(&mut self, event: Event<'_>) {
        if !std::mem::replace(&mut self.lane.has_events, true) {
            self.add(self.time(event), Step::Pace(self.id(), 0));
        }
        if let Some(ns) = self.lane.ended_ns.take()
            && has(event, |it| matches!(it, Value::FlowEnd(_)))
        {
            self.add(ns, Step::Rests(self.id()));
        }
    }

    fn stretch(&mut self, Stretch { event, launch, .. }: Stretch<'_>) {
        if launch.is_none() {
            self.survey.in_spans |= self.changes.of_region(&event.names.get(event.name).text);
        }
    }

    fn wants_slow_calls(&self) -> bool {
        false
    }
}
