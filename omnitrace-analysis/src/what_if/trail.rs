//! Where each thread and each piece of work came from. Walked back from the end, that is the new critical path.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::change::Mask;
use super::moment::{Moment, TrailPoint};
use crate::Error;
use crate::critical_path::{Leg, Legs, Owner};
use crate::sorter::Sorter;
use crate::stream::{NameId, ThreadId};

/// Who has a stretch of the trail.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Walker {
    Thread(ThreadId),
    Work(u32, NameId),
    /// A process's next work, which has what it needs.
    Device(u32),
    Unstarted(u32),
}

/// The begin of a stretch to which the same changes apply throughout.
#[derive(Serialize, Deserialize)]
struct Turn {
    walker: Walker,
    ns: u64,
    mask: Mask,
    before: TrailPoint,
}

pub struct Trail {
    /// The last comes first. There are none if no path is wanted.
    turns: Option<Sorter<Turn>>,
    count: u64,
}

/// A path, in recorded times.
pub struct Walked {
    /// The stretches that no region's or kernel's change applies to.
    pub legs: Legs,
    /// The length of the others.
    pub changed_ns: FxHashMap<(Walker, Mask), u64>,
}

impl Trail {
    pub fn new(is_kept: bool) -> Self {
        Self { turns: is_kept.then(Sorter::new), count: 0 }
    }

    /// From this moment on, the way is this walker's.
    pub fn turn(&mut self, now: &mut Moment, walker: Walker, mask: Mask) {
        self.count += 1;
        let before = std::mem::replace(&mut now.turn, TrailPoint { turn: self.count, ns: now.ns });
        if let Some(turns) = &mut self.turns {
            turns.push((!self.count, 0), &Turn { walker, ns: now.ns, mask, before });
        }
    }

    pub fn walk(self, mut spot: TrailPoint) -> Result<Walked, Error> {
        let mut walked = Walked { legs: Legs::new(), changed_ns: FxHashMap::default() };
        let Some(turns) = self.turns else { return Ok(walked) };
        for entry in turns.finish()?.read()? {
            let ((number, _), Turn { walker, ns, mask, before }) = entry?;
            if !number != spot.turn {
                continue;
            }
            let owner = match walker {
                Walker::Thread(id) => Owner::Thread(id),
                Walker::Work(process, name) => Owner::Work(process, name),
                Walker::Device(process) => Owner::Device(process),
                Walker::Unstarted(process) => Owner::Unstarted(process),
            };
            if mask != 0 {
                *walked.changed_ns.entry((walker, mask)).or_default() += spot.ns.saturating_sub(ns);
            } else if ns < spot.ns {
                walked
                    .legs
                    .push(owner, Leg { from_ns: ns, to_ns: spot.ns, holdup: None })
                    .map_err(Error::Scratch)?;
            }
            spot = before;
        }
        Ok(walked)
    }
}
