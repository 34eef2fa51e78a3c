//! Finds the work that each synchronize has waited for, and what each piece of work came after.
//!
//! The program's calls say it: work follows the work before it in its queue, and the events that the queue was told to wait
//! for. That is worked out in the order of the calls. A device has other reasons too, such as a default stream, the inside of
//! a graph or a lack of room, and some runtimes' calls have no facts. So what ends well after its declared cause goes to
//! whatever work ended last. That is worked out in the order of the device's time.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::call::{Numbered, ended_by};
use super::device_needs::{DeviceNeeds, MOST_EVENTS};
use super::event::{Actor, Cause, Kind};
use super::names::NameId;
use crate::Error;
use crate::sorter::Sorter;

/// Work that begins this soon after it could has waited for nothing else.
const BEGINS_WITHIN_NS: u64 = 20_000;
/// The same for a synchronize that returns, which may have to be woken. A long one may take a tenth of its time for that.
const RETURNS_WITHIN_NS: u64 = 100_000;

/// What a call names as the thing that it waits for.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Target {
    Event(u64),
    Queue(NameId),
    /// The work that it has launched itself, as a copy does.
    Own,
}

#[derive(Serialize, Deserialize)]
enum OnHost {
    /// When the call that begins now returns. It comes before its work.
    Returns(u64),
    Launch(Numbered),
    Record(u64, NameId),
    QueueAwaits(u64, NameId),
    Synchronize(Numbered, Option<Target>),
}

#[derive(Serialize, Deserialize)]
enum OnDevice {
    WorkBegins(u64),
    /// It has its declared cause, and this is when its launch was over.
    WorkEnds(Numbered, u64),
    /// With its declared cause, if it names anything.
    Synchronized(Numbered, Option<Option<Cause>>),
}

/// Holds a process's work and its waits for that back until their causes are known.
pub struct DeviceCauses {
    host: Sorter<OnHost>,
    device: Sorter<OnDevice>,
    needs: Option<DeviceNeeds>,
}

impl DeviceCauses {
    pub fn new(keeps_needs: bool) -> Self {
        Self { host: Sorter::new(), device: Sorter::new(), needs: keeps_needs.then(DeviceNeeds::default) }
    }

    /// The work has its launch. Of one launch's, the earlier comes first.
    pub fn work(&mut self, work: Numbered) {
        let Kind::Work(launched) = work.1.kind else { return };
        self.host.push((launched.launch.map_or(work.1.ns, |it| it.ns), work.1.ns), &OnHost::Launch(work));
    }

    /// A call may hand its work over at any time before it returns.
    pub fn launch(&mut self, ns: u64, end_ns: u64) {
        if end_ns.saturating_sub(ns) > BEGINS_WITHIN_NS / 2 {
            self.host.push((ns, 0), &OnHost::Returns(end_ns));
        }
    }

    pub fn record(&mut self, ns: u64, event: u64, queue: NameId) {
        self.host.push((ns, 0), &OnHost::Record(event, queue));
    }

    pub fn queue_awaits(&mut self, ns: u64, event: u64, queue: NameId) {
        self.host.push((ns, 0), &OnHost::QueueAwaits(event, queue));
    }

    pub fn synchronize(&mut self, wait: Numbered, target: Option<Target>) {
        match target {
            None if self.needs.is_none() => {
                self.device.push((wait.1.end_ns(), 0), &OnDevice::Synchronized(wait, None))
            }
            _ => self.host.push((wait.1.ns, u64::MAX), &OnHost::Synchronize(wait, target)),
        }
    }

    /// Gives every event back, in no order.
    pub fn resolve(self, mut done: impl FnMut(Numbered)) -> Result<(), Error> {
        let Self { host, mut device, mut needs } = self;
        follow_host(host, &mut device, |call| {
            let Some(needs) = &mut needs else { return };
            match *call {
                OnHost::Returns(_) => {}
                OnHost::Launch(ref work) => needs.launch(work, &mut done),
                OnHost::Record(event, queue) => needs.record(event, queue),
                OnHost::QueueAwaits(event, queue) => needs.queue_awaits(event, queue),
                OnHost::Synchronize(ref wait, target) => match target {
                    Some(Target::Event(event)) => needs.awaits_event(wait, event, &mut done),
                    Some(Target::Queue(queue)) => needs.awaits_queues(wait, Some(queue), &mut done),
                    Some(Target::Own) => {}
                    None => needs.awaits_queues(wait, None, &mut done),
                },
            }
        })?;
        follow_device(device, done)
    }
}

fn later(a: Option<Cause>, b: Option<Cause>) -> Option<Cause> {
    a.into_iter().chain(b).max_by_key(|it| it.ns)
}

fn follow_host(
    host: Sorter<OnHost>,
    device: &mut Sorter<OnDevice>,
    mut observe: impl FnMut(&OnHost),
) -> Result<(), Error> {
    // Of the work that each queue and each event stands for by now, that which ends last.
    let (mut queues, mut events) = (FxHashMap::<NameId, Option<Cause>>::default(), FxHashMap::default());
    let (mut last_launch, mut last_call) = ((0, None), 0..0);
    for entry in host.finish()?.read()? {
        let ((ns, _), point) = entry?;
        observe(&point);
        match point {
            OnHost::Returns(end_ns) => last_call = ns..end_ns,
            OnHost::Record(event, queue) => {
                if events.len() == MOST_EVENTS {
                    events.clear();
                }
                events.insert(event, queues.get(&queue).copied().flatten());
            }
            OnHost::QueueAwaits(event, queue) => {
                let queue = queues.entry(queue).or_default();
                *queue = later(*queue, events.get(&event).copied().flatten());
            }
            OnHost::Synchronize(wait, target) => {
                let declared = target.and_then(|target| match target {
                    Target::Event(event) => events.get(&event).copied(),
                    Target::Queue(queue) => Some(queues.get(&queue).copied().flatten()),
                    Target::Own => Some(last_launch.1.filter(|_| last_launch.0 == ns)),
                });
                device.push((wait.1.end_ns(), 0), &OnDevice::Synchronized(wait, declared));
            }
            OnHost::Launch((number, mut event)) => {
                let end_ns = event.end_ns();
                let Kind::Work(work) = &mut event.kind else { continue };
                let (this, queue) = (
                    Some(Cause { ns: end_ns, by: Actor::Work(work.id) }),
                    queues.entry(work.queue).or_default(),
                );
                // Threads that share a queue may have launched in another order than they were seen to.
                work.after = queue.filter(|before| before.ns <= end_ns);
                (*queue, last_launch) = (later(*queue, this), (ns, this));
                let launched_ns =
                    work.launch.map_or(0, |_| if last_call.start == ns { last_call.end } else { ns });
                device.push((event.ns, 0), &OnDevice::WorkBegins(number));
                device.push((end_ns, number), &OnDevice::WorkEnds((number, event), launched_ns));
            }
        }
    }
    Ok(())
}

fn follow_device(device: Sorter<OnDevice>, mut done: impl FnMut(Numbered)) -> Result<(), Error> {
    // The work that has ended last: by now, and when each running piece began.
    let (mut last, mut last_at_begin) = (None, FxHashMap::default());
    // Whether something that was asked for at one time and happened at another is explained by its declared cause.
    let explains = |declared: Option<Cause>, asked_ns: u64, ns: u64, slack_ns| {
        ns.saturating_sub(declared.map_or(0, |it| it.ns).max(asked_ns)) <= slack_ns
    };
    for entry in device.finish()?.read()? {
        let ((ns, _), point) = entry?;
        match point {
            OnDevice::WorkBegins(number) => _ = last_at_begin.insert(number, last),
            OnDevice::Synchronized(wait, declared) => {
                let declared = declared.map(|it| it.filter(|it| it.ns <= ns));
                let slack_ns = RETURNS_WITHIN_NS.max(wait.1.duration_ns / 10);
                let declared = declared.filter(|&it| explains(it, wait.1.ns, ns, slack_ns));
                done(ended_by(wait, declared.unwrap_or(last)))
            }
            OnDevice::WorkEnds((number, mut event), launched_ns) => {
                let Kind::Work(work) = &mut event.kind else { continue };
                let any = last_at_begin.remove(&number).flatten();
                if !explains(work.after, launched_ns, event.ns, BEGINS_WITHIN_NS) {
                    work.after = any;
                }
                last = Some(Cause { ns, by: Actor::Work(work.id) });
                done((number, event));
            }
        }
    }
    Ok(())
}
