//! The path's legs, by who had them. They are found from the last to the first, and read from the first to the last.

use std::io;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::crossings::HoldupId;
use super::stacks::{Reader, Stacks};
use crate::stream::{NameId, ThreadId};

/// Who had the path for a time.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Owner {
    /// Whatever this thread was doing.
    Thread(ThreadId),
    /// Work of this name on a device.
    Work(u32, NameId),
    /// Nobody in this process: the next work had what it needed, and had not begun.
    Device(u32),
    /// The launcher, before this process started.
    Unstarted(u32),
    /// Other processes, which outlived this one.
    Ended(u32),
    /// There is no telling who had it in this process.
    NotKept(u32),
}

impl Owner {
    pub fn process(self) -> u32 {
        match self {
            Self::Thread(ThreadId { process, .. })
            | Self::Work(process, _)
            | Self::Device(process)
            | Self::Unstarted(process)
            | Self::Ended(process)
            | Self::NotKept(process) => process,
        }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Leg {
    pub from_ns: u64,
    pub to_ns: u64,
    /// The wait in which another thread spent all this time: one for a lock, or else that of the next on the path.
    pub holdup: Option<HoldupId>,
}

pub type Legs = Stacks<Owner, Leg>;

/// What follows an owner's last leg.
const NO_LEG: Leg = Leg { from_ns: u64::MAX, to_ns: u64::MAX, holdup: None };

/// A place in one owner's legs.
pub struct Cursor<'a> {
    leg: Leg,
    later: Reader<'a, Leg>,
    /// Why the legs have ended early. It is kept for later, since a replay cannot be stopped.
    pub failure: Option<io::Error>,
}

impl<'a> Cursor<'a> {
    pub fn new(legs: &'a Legs, owner: Owner) -> Self {
        let mut cursor = Self { leg: NO_LEG, later: legs.read(owner), failure: None };
        cursor.step();
        cursor
    }

    fn step(&mut self) {
        let next = self.later.pop().map_err(|error| self.failure = Some(error));
        self.leg = next.ok().flatten().unwrap_or(NO_LEG);
    }

    /// Gives the parts of the legs that lie in this time. The next time must not begin before this one ends.
    #[inline]
    pub fn within(&mut self, time: Range<u64>, mut part: impl FnMut(Leg)) {
        while self.leg.from_ns < time.end {
            let (from_ns, to_ns) = (self.leg.from_ns.max(time.start), self.leg.to_ns.min(time.end));
            if from_ns < to_ns {
                part(Leg { from_ns, to_ns, ..self.leg });
            }
            if self.leg.to_ns > time.end {
                break;
            }
            self.step();
        }
    }
}
