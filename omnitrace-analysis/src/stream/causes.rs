//! Finds what began each flow of one process: the program's own, and those from a launch to its work.
//!
//! The join is done by sorting, so no table grows with the run. Sorted by a flow's id, its end comes right after its begin.

use serde::{Deserialize, Serialize};

use super::call::{Numbered, ended_by, need};
use super::device_causes::DeviceCauses;
use super::event::{Actor, Carrier, Cause, Collective, Event, Kind, Part, ThreadId};
use crate::Error;
use crate::sorter::Sorter;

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

/// Holds events back until their causes are known.
pub struct Causes {
    flows: Sorter<OnFlow>,
    pub device: DeviceCauses,
}

impl Causes {
    pub fn new(keeps_needs: bool) -> Self {
        Self { flows: Sorter::new(), device: DeviceCauses::new(keeps_needs) }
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
                    begin.and_then(|begin| need(&wait, begin)).map(&mut done);
                    done(ended_by(wait, cause));
                }
                OnFlow::Launched((number, mut event)) => {
                    let Kind::Work(work) = &mut event.kind else { continue };
                    (work.launch, work.part) = (begin, carry(&mut carried.1));
                    carried.1.drain(..).for_each(&mut done);
                    device.work((number, event));
                }
            }
        }
        carried.1.into_iter().for_each(&mut done);
        device.resolve(done)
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

/// A region that went on long after the flow had begun was at work.
fn was_work(region: &Event, flow: &Cause) -> bool {
    region.end_ns().saturating_sub(flow.ns).saturating_mul(10) > region.duration_ns
}
