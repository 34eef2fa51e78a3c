//! The events of all threads and processes, in the order of their begins.
//!
//! A journal is in no such order: it holds each thread's events in chunks, a span comes when it ends, and a device
//! reports its work whenever it likes. So the journals are replayed side by side, and their events are sorted, in a
//! temporary file once they are many. Memory follows the names, the open regions and the processes, and not the length
//! of the run.
//!
//! Each [`Event`] is whole, with its length. A [`Wait`] is an event of its own beside the region that shows it, so
//! nothing that reads the stream needs to know what a blocking call is named. Stack samples are not in the stream.

mod call;
mod causes;
pub(crate) mod classify;
mod device_causes;
mod device_needs;
mod event;
mod intake;
mod merge;
mod mpi;
mod names;
mod thread_causes;

use std::sync::{Arc, Mutex, PoisonError};

pub use event::{
    Actor, Awaited, Carrier, Cause, Collective, Event, Kind, Need, Part, ThreadId, Value, Wait, Work,
};
pub use merge::{Events, ProcessEvents};
pub use mpi::{Correction, Matching, Reason, Traffic};
pub(crate) use mpi::{TIP, Tie, Tip};
pub use names::{Name, NameId, Names};
use omnitrace_journal::Status;
use omnitrace_journal::replay::Replay;

use self::intake::Intake;
use self::mpi::Post;
use crate::sorter::{Mailboxes, Scratch, Sorted};
use crate::{Error, Process, Run, parallel};

/// A run's events. They can be read any number of times, and stay the same while the run goes on.
pub struct Stream {
    /// What the events are called.
    pub names: Arc<Names>,
    /// How the MPI calls fit together.
    pub matching: Matching,
    /// Who has sent how much to whom, by sender and receiver.
    pub traffic: Vec<Traffic>,
    /// By process. The events have been through them.
    pub corrections: Vec<Correction>,
    /// By process: whether it has made MPI calls that may wait.
    pub(crate) uses_mpi: Vec<bool>,
    /// By process: whether a device has worked for it.
    pub(crate) uses_devices: Vec<bool>,
    /// By process: its rank in its largest communicator of devices.
    pub(crate) device_ranks: Vec<Option<u32>>,
    /// What MPI's calls have needed of one another, in no order. There are none unless needs are kept.
    pub(crate) ties: Vec<Sorted<Tie>>,
    scratch: Scratch,
    events: Vec<Sorted<Event>>,
    waits_in_mpi: Vec<mpi::Waits>,
}

impl Stream {
    /// The events of a run whose kind `keep` wants.
    pub fn of(run: &Run, keep: fn(&Kind) -> bool) -> Result<Self, Error> {
        Self::build(run, keep, None, |_, _| (), drop)
    }

    /// Each process's replay goes to `examine` on some thread, and what that gives to `collect`, in order.
    pub(crate) fn build<T: Send>(
        run: &Run,
        keep: fn(&Kind) -> bool,
        arrows: Option<&Mailboxes<TIP>>,
        examine: impl Fn(&Process, Replay) -> T + Sync,
        mut collect: impl FnMut(T),
    ) -> Result<Self, Error> {
        let (scratch, names) = (Scratch::new(), Mutex::new(Names::default()));
        let (post, mut events, mut ranks) = (Post::new(run, &scratch), Vec::new(), Vec::new());
        let (mut uses_devices, mut device_ranks) = (Vec::new(), Vec::new());
        let take_in = |number: usize| {
            let process = &run.processes[number];
            let mut intake = Intake::new(process, number as u32, keep, &names, &post);
            let replay = process.journal.replay(&mut intake);
            let on_devices = (intake.has_work, intake.widest.map(|it| it.1));
            let (events, mut rank) = intake.finish()?;
            rank.is_finished = replay.status == Status::Finished;
            Ok((events, rank, on_devices, examine(process, replay)))
        };
        parallel::each(run.processes.len(), take_in, |_, (own, rank, on_devices, examined)| {
            uses_devices.push(on_devices.0);
            device_ranks.push(on_devices.1);
            events.push(own);
            ranks.push(rank);
            collect(examined);
        })?;
        let mpi::Matched { matching, corrections, waits, ties } =
            mpi::resolve(run, &post, &ranks, arrows, call::keeps_needs(keep))?;
        let wait = Kind::Wait(Wait { thread: 0, awaited: Awaited::Message, object: 0, cause: None });
        Ok(Self {
            names: Arc::new(names.into_inner().unwrap_or_else(PoisonError::into_inner)),
            matching,
            corrections,
            uses_mpi: ranks.iter().map(|it| it.has_waits).collect(),
            uses_devices,
            device_ranks,
            traffic: ranks.into_iter().flat_map(|it| it.traffic).collect(),
            ties,
            scratch,
            events,
            waits_in_mpi: if keep(&wait) { waits } else { Vec::new() },
        })
    }

    /// Reads from the start.
    pub fn events(&self) -> Result<Events, Error> {
        (0..self.events.len()).map(|it| self.events_of(it)).collect::<Result<_, _>>().map(Events::new)
    }

    /// Reads those of one process.
    pub fn events_of(&self, process: usize) -> Result<ProcessEvents, Error> {
        Ok(ProcessEvents {
            scratch: Some(self.scratch.clone()),
            correction: self.corrections[process],
            own: self.events[process].read()?.peekable(),
            in_mpi: self.waits_in_mpi.get(process).map(|it| it.read().peekable()),
        })
    }
}
