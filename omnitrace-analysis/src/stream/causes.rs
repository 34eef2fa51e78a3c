//! Finds what ended each wait of one process, and what each piece of work on a device came after.
//!
//! Both are joins, and both are done by sorting, so no table grows with the run. Sorted by a flow's id, its end comes
//! right after its begin. Sorted by time, a synchronize comes right after the last work that it can have waited for.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::call::Numbered;
use super::event::{Actor, Carrier, Cause, Collective, Event, Kind, Part, ThreadId};
use crate::Error;
use crate::sorter::Sorter;

/// Work that starts this soon after the work before it in its queue has waited for that.
const BACK_TO_BACK_NS: u64 = 20_000;

#[derive(Serialize, Deserialize)]
enum OnFlow {
    Begin(Cause),
    /// If the end was marked right after a region, that region may have been the wait, or work.
    End {
        wait: Numbered,
        after_region: bool,
    },
    Launched(Numbered),
    /// It comes before the rest of its launch.
    Collective(Numbered),
}

#[derive(Serialize, Deserialize)]
enum OnDevice {
    WorkBegins(u64),
    WorkEnds(Numbered),
    Synchronized(Numbered),
}

/// Holds events back until their causes are known.
pub struct Causes {
    flows: Sorter<OnFlow>,
    device: Sorter<OnDevice>,
}

impl Causes {
    pub fn new() -> Self {
        Self { flows: Sorter::new(), device: Sorter::new() }
    }

    /// An id may be used again. A begin counts only for what comes strictly later.
    pub fn flow_begins(&mut self, id: u64, ns: u64, thread: ThreadId) {
        self.flows.push((id, ns << 1 | 1), &OnFlow::Begin(Cause { ns, by: Actor::Thread(thread) }));
    }

    pub fn flow_ends(&mut self, id: u64, wait: Numbered, after_region: bool) {
        self.flows.push((id, wait.1.end_ns() << 1), &OnFlow::End { wait, after_region });
    }

    /// A launch is a flow from the call to its work.
    pub fn work(&mut self, launch: u64, work: Numbered) {
        self.flows.push((launch, work.1.ns << 1), &OnFlow::Launched(work));
    }

    pub fn collective(&mut self, launch: u64, collective: Numbered) {
        self.flows.push((launch, 0), &OnFlow::Collective(collective));
    }

    pub fn synchronize(&mut self, wait: Numbered) {
        self.device.push((wait.1.end_ns(), 0), &OnDevice::Synchronized(wait));
    }

    /// Gives every event back, in no order.
    pub fn resolve(self, mut done: impl FnMut(Numbered)) -> Result<(), Error> {
        let Self { flows, mut device } = self;
        let (mut latest, mut carried) = (None, (0, Vec::new()));
        for entry in flows.finish()?.read()? {
            let ((id, _), point) = entry?;
            let begin = latest.and_then(|(flow, begin)| (flow == id).then_some(begin));
            if carried.0 != id {
                carried.0 = id;
                carried.1.drain(..).for_each(&mut done);
            }
            match point {
                OnFlow::Collective(collective) => carried.1.push(collective),
                OnFlow::Begin(cause) => latest = Some((id, cause)),
                OnFlow::End { wait, after_region } => {
                    let cause = begin.filter(|begin| !(after_region && was_work(&wait.1, begin)));
                    done(ended_by(wait, cause));
                }
                OnFlow::Launched((number, mut event)) => {
                    let Kind::Work(work) = &mut event.kind else { continue };
                    (work.launch, work.part) = (begin, carry(&mut carried.1));
                    carried.1.drain(..).for_each(&mut done);
                    device.push((event.ns, 0), &OnDevice::WorkBegins(number));
                    device.push((event.end_ns(), number), &OnDevice::WorkEnds((number, event)));
                }
            }
        }
        carried.1.into_iter().for_each(&mut done);
        follow_device(device, done)
    }
}

/// Gives these operations their one kernel, and returns the part that it stands for.
fn carry(events: &mut [Numbered]) -> Option<Part> {
    fn collective(event: &mut Numbered) -> Option<&mut Collective> {
        if let Kind::Collective(it) = &mut event.1.kind { Some(it) } else { None }
    }
    let mut operations = events.iter_mut().filter_map(collective);
    let first = operations.next()?;
    let mut bytes = first.bytes;
    for other in operations {
        (other.kernel, bytes) = (Carrier::Shared, [0, 1].map(|at| bytes[at].saturating_add(other.bytes[at])));
    }
    first.kernel = Carrier::Own(bytes);
    Some(first.part)
}

fn follow_device(device: Sorter<OnDevice>, mut done: impl FnMut(Numbered)) -> Result<(), Error> {
    // The work that has ended last: of all, in each queue, and when each running piece began.
    let (mut last, mut last_in_queue, mut last_at_begin) = (None, FxHashMap::default(), FxHashMap::default());
    for entry in device.finish()?.read()? {
        let ((ns, _), point) = entry?;
        match point {
            OnDevice::WorkBegins(number) => _ = last_at_begin.insert(number, last),
            OnDevice::Synchronized(wait) => done(ended_by(wait, last)),
            OnDevice::WorkEnds((number, mut event)) => {
                let Kind::Work(work) = &mut event.kind else { continue };
                let this = Cause { ns, by: Actor::Work(work.id) };
                let in_queue = last_in_queue.insert(work.queue, this);
                let in_queue =
                    in_queue.filter(|before| before.ns.saturating_add(BACK_TO_BACK_NS) >= event.ns);
                work.after = in_queue.or(last_at_begin.remove(&number).flatten());
                last = Some(this);
                done((number, event));
            }
        }
    }
    Ok(())
}

/// A region that went on long after the flow had begun was at work.
fn was_work(region: &Event, flow: &Cause) -> bool {
    region.end_ns().saturating_sub(flow.ns).saturating_mul(10) > region.duration_ns
}

/// What was there before the wait began has held nobody up.
fn ended_by((number, mut event): Numbered, cause: Option<Cause>) -> Numbered {
    if let Kind::Wait(wait) = &mut event.kind {
        wait.cause = cause.filter(|cause| cause.ns > event.ns);
    }
    (number, event)
}
