//! What the replay goes through: the points at which a thread or a piece of work changes its pace, or meets another.

use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::change::Mask;
use crate::Error;
use crate::sorter::{Sorted, Sorter};
use crate::stream::{Actor, Cause, NameId, ThreadId};

/// So many steps are handed over at once.
const BATCH: usize = 1024;

/// Stands for something that some give and others take.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Token {
    /// That someone has got to a time. All who need that share one.
    Reached(Actor, u64),
    /// That all have entered an operation.
    Entered(u64),
}

/// How a wait goes.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum WaitKind {
    /// A call that takes its time after the last thing that it needs, however early that comes.
    Call,
    /// The thread sleeps. The time that it takes to wake is saved if it need not.
    Sleep,
    /// A call that needs all who are at the barrier with this address.
    Barrier(u64),
    /// The time before the end of a flow that begins at this time. It may be work.
    Flow(u64),
    /// A launch, which is work unless the device's queue is full.
    Launch,
}

/// An operation in which the kernels of several devices wait for one another.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Meeting {
    pub communicator: u64,
    pub operation: NameId,
    pub sequence: u64,
    /// How many must have begun before any can end.
    pub least: u32,
}

/// What the replay must know of a piece of work.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Piece {
    pub id: u64,
    pub process: u32,
    pub name: NameId,
    pub mask: Mask,
    pub has_launch: bool,
    pub meeting: Option<Meeting>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Step {
    /// The token is kept until so many more have taken it.
    Gives {
        by: Actor,
        token: Token,
        takers: u32,
    },
    /// What is taken is of use `delay_ns` after it was given.
    Takes {
        who: Actor,
        token: Token,
        delay_ns: u64,
    },
    /// These changes apply to the thread's work from now on.
    Pace(ThreadId, Mask),
    /// With the changes that name the call itself.
    WaitBegins(ThreadId, WaitKind, Mask),
    WaitEnds(ThreadId, WaitKind),
    /// The thread leaves its barrier only to run a task.
    Interrupted(ThreadId),
    /// The last region before the end of a flow is over.
    Rests(ThreadId),
    /// A stack sample, with the time that it stands for and the changes that name a function of it.
    Sample(ThreadId, u64, Mask),
    Launches(ThreadId),
    WorkBegins(Piece),
    WorkEnds(u64),
}

impl Step {
    /// Its place among the steps of one time. What ends comes before what it lets begin.
    fn phase(&self) -> u64 {
        match self {
            Self::WorkEnds(_) => 0,
            Self::Gives { by: Actor::Work(_), .. } => 1,
            Self::Takes { who: Actor::Thread(_), .. } | Self::Interrupted(_) | Self::Sample(..) => 3,
            Self::WaitEnds(..) => 4,
            Self::Pace(..) | Self::WaitBegins(..) => 5,
            Self::Gives { .. } | Self::Launches(_) | Self::Rests(_) => 6,
            Self::Takes { .. } => 7,
            Self::WorkBegins(_) => 8,
        }
    }
}

/// The phase of what a thread gives at the very time when another takes it.
const JUST_IN_TIME: u64 = 2;

/// Takes steps from any thread, in any order.
pub struct Steps(Mutex<Sorter<Step>>);

impl Steps {
    pub fn new() -> Self {
        Self(Mutex::new(Sorter::new()))
    }

    /// Steps of one time and phase come in the order of these numbers, and then as they were added.
    pub fn writer(&self, number: u32) -> Writer<'_> {
        Writer { steps: self, number, batch: Vec::new() }
    }

    pub fn finish(self) -> Result<Sorted<Step>, Error> {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner).finish()
    }
}

/// The last of its steps are handed over when it is dropped.
pub struct Writer<'a> {
    steps: &'a Steps,
    number: u32,
    batch: Vec<(u64, u64, Step)>,
}

impl Writer<'_> {
    pub fn add(&mut self, ns: u64, step: Step) {
        self.add_in(step.phase(), ns, step);
    }

    fn add_in(&mut self, phase: u64, ns: u64, step: Step) {
        self.batch.push((ns, phase, step));
        if self.batch.len() == BATCH {
            self.hand_over();
        }
    }

    /// A token that is first taken at `taken_ns`. It is given by then, whatever two clocks say.
    pub fn gives(&mut self, of: Cause, token: Token, takers: u32, taken_ns: u64) {
        let step = Step::Gives { by: of.by, token, takers };
        let phase = if of.ns < taken_ns { step.phase() } else { step.phase().min(JUST_IN_TIME) };
        self.add_in(phase, of.ns.min(taken_ns), step);
    }

    /// Someone who goes on at `ns` has needed a moment of another's.
    pub fn needs(&mut self, who: Actor, ns: u64, of: Cause, delay_ns: u64) {
        let token = Token::Reached(of.by, of.ns.min(ns));
        self.gives(of, token, 1, ns);
        self.add(ns, Step::Takes { who, token, delay_ns: delay_ns.min(ns.saturating_sub(of.ns)) });
    }

    /// One of no length is left out.
    pub fn wait(&mut self, thread: ThreadId, [ns, end_ns]: [u64; 2], manner: WaitKind, mask: Mask) {
        if ns < end_ns {
            self.add(ns, Step::WaitBegins(thread, manner, mask));
            self.add(end_ns, Step::WaitEnds(thread, manner));
        }
    }

    fn hand_over(&mut self) {
        let mut sorter = self.steps.0.lock().unwrap_or_else(PoisonError::into_inner);
        for (ns, phase, step) in self.batch.drain(..) {
            sorter.push((ns, phase << 32 | u64::from(self.number)), &step);
        }
    }
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        self.hand_over();
    }
}
