//! The events of all threads and processes, in the order of their begins.
//!
//! A journal is in no such order: it holds each thread's events in chunks, a span comes when it ends, and a device
//! reports its work whenever it likes. So the journals are replayed one after another, and their events are sorted, in
//! a temporary file once they are many. Memory follows the names and the open regions, and neither the length of the
//! run nor its processes; so do open files.
//!
//! Each [`Event`] is whole, with its length. A [`Wait`] is an event of its own beside the region that shows it, so
//! nothing that reads the stream needs to know what a blocking call is named. Stack samples are not in the stream.

mod call;
mod causes;
pub(crate) mod classify;
mod event;
mod intake;
mod names;
mod thread_causes;
mod unmatched;

use std::sync::Arc;

pub use event::{Actor, Awaited, Cause, Event, Kind, Message, ThreadId, Value, Wait, Work};
pub use names::{Name, NameId, Names};
use omnitrace_journal::replay::Replay;
pub use unmatched::{Matching, Reason};

use self::intake::{Gathered, Intake};
use crate::sorter::{Merge, Sorted};
use crate::{Error, Process, Run};

/// Makes a [`Stream`], one process at a time.
pub struct Builder {
    gathered: Gathered,
    processes: u32,
}

impl Builder {
    /// The stream will hold the events whose kind `keep` wants.
    pub fn new(keep: fn(&Kind) -> bool) -> Self {
        Self { gathered: Gathered::new(keep), processes: 0 }
    }

    /// Replays a process into the stream. Also gives its profile, and what its journal lacks.
    pub fn add(&mut self, process: &Process) -> Result<Replay, Error> {
        let mut intake = Intake::new(&mut self.gathered, process, self.processes);
        let replay = process.journal.replay(&mut intake);
        self.processes += 1;
        intake.finish().map(|()| replay)
    }

    /// Puts all that was added in order.
    pub fn finish(self) -> Result<Stream, Error> {
        Ok(Stream {
            names: Arc::new(self.gathered.names),
            matching: Matching::default(),
            events: self.gathered.events.finish()?,
        })
    }
}

/// A run's events. They can be read any number of times, and stay the same while the run goes on.
pub struct Stream {
    /// What the events are called.
    pub names: Arc<Names>,
    /// How the MPI calls fit together.
    pub matching: Matching,
    events: Sorted<Event>,
}

impl Stream {
    /// The events of a run whose kind `keep` wants.
    pub fn of(run: &Run, keep: fn(&Kind) -> bool) -> Result<Self, Error> {
        let mut builder = Builder::new(keep);
        run.processes.iter().try_for_each(|process| builder.add(process).map(drop))?;
        builder.finish()
    }

    /// Reads from the start.
    pub fn events(&self) -> Result<Events, Error> {
        self.events.read().map(Events)
    }
}

/// Goes through a [`Stream`]. It ends after an error.
pub struct Events(Merge<Event>);

impl Iterator for Events {
    type Item = Result<Event, Error>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        Some(self.0.next()?.map(|((ns, _), event)| Event { ns, ..event }))
    }
}
