//! One run, opened.

use std::path::Path;
use std::time::Duration;
use std::{fmt, io};

use omnitrace_analysis::merged::{Merged, Order};
use omnitrace_analysis::stream::{Event, Kind, Names, Stream};
use omnitrace_analysis::{Process, Run, Runs};
use omnitrace_core::{CallTree, call_tree_of};

use super::place::Place;
use super::reading::Reading;
use super::slice::Slice;

/// What the processes of one run have recorded.
pub struct Recording {
    run: Run,
    call_tree: CallTree,
    warnings: Vec<String>,
}

impl Recording {
    /// Opens the newest run in or below a folder, as `omnitrace report` does. The folder of one journal gives just that
    /// process.
    pub fn open(folder: impl AsRef<Path>) -> io::Result<Self> {
        let Runs { newest: run, unreadable, .. } = Runs::find(folder.as_ref())?;
        let merged = Merged::whole(&run, true);
        let nodes = merged.shown(Order::Total, usize::MAX).into_iter().map(|at| &merged.nodes[at]);
        let call_tree = call_tree_of(nodes.map(|it| {
            (&*it.name, it.depth, it.calls, [it.total_ns, it.self_ns], it.durations().map(|it| &it.histogram))
        }));
        let warnings =
            merged.warnings().into_iter().chain(unreadable.iter().map(ToString::to_string)).collect();
        Ok(Self { run, call_tree, warnings })
    }

    /// One line for each thing that is missing or incomplete, such as the end of a killed process or a part of the
    /// timeline. The wording may change. If there are none, the recording holds all that the program recorded.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The profile, with all threads and processes together, as it stood when the recording was opened. Nodes with the
    /// same parent come by their time, the longest first.
    pub fn call_tree(&self) -> &CallTree {
        &self.call_tree
    }

    /// The slices of all threads and processes, by their start. A region comes before those inside it.
    pub fn slices(&self) -> io::Result<impl Iterator<Item = io::Result<Slice>> + Send + use<>> {
        self.timeline(Slice::is_made_of, Slice::new)
    }

    /// The values that the counters and the gauges of all processes have taken, by time.
    pub fn counters(&self) -> io::Result<impl Iterator<Item = io::Result<Reading>> + Send + use<>> {
        self.timeline(|kind| matches!(kind, Kind::Counter(_)), Reading::new)
    }

    /// Reads the journals anew, for the events of some kinds.
    fn timeline<T>(
        &self,
        keep: fn(&Kind) -> bool,
        make: fn(Event, Place, &Names) -> Option<T>,
    ) -> io::Result<impl Iterator<Item = io::Result<T>> + Send + use<T>> {
        let (stream, start_ns) = (Stream::of(&self.run, keep)?, self.run.start_ns);
        let ids = Vec::from_iter(self.run.processes.iter().map(Process::header).map(|it| (it.pid, it.rank)));
        let made = move |event: Event, names: &Names| {
            let (pid, rank) = ids[event.process as usize];
            let time = Duration::from_nanos(event.ns.saturating_sub(start_ns));
            make(event, Place { pid, rank, time }, names)
        };
        let events = stream.events()?;
        Ok(events
            .filter_map(move |event| event.map(|it| made(it, &stream.names)).map_err(Into::into).transpose()))
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let journals = Vec::from_iter(self.run.processes.iter().map(|process| process.journal.path()));
        f.debug_struct("Recording").field("journals", &journals).field("warnings", &self.warnings).finish()
    }
}
