//! Tells the threads that live for as long as the program needs them from those that it waits for.
//!
//! A library's thread is told to leave through a pipe or a flag that no hook sees, and is then joined. Its life looks like
//! work of a fixed length, which would keep any run from becoming shorter.

use rustc_hash::FxHashMap;

use crate::critical_path::CriticalPath;
use crate::stream::ThreadId;

/// A time is next to nothing beside one that is this many times as long.
const MUCH: u64 = 20;

struct BackgroundThread {
    life_ns: u64,
    is_awaited: bool,
    /// It has used a CPU, as one does that polls for MPI or NCCL.
    is_busy: bool,
    /// It is seen to wait nearly all the time, as one does that wakes by a timer. So it has no hidden work either.
    is_idle: bool,
}

pub struct BackgroundThreads(FxHashMap<ThreadId, BackgroundThread>);

impl BackgroundThreads {
    pub fn of(path: &CriticalPath<'_>) -> Self {
        let (timelines, stream) = (path.timelines, &path.timelines.stream);
        let background =
            path.waits.threads.iter().filter(|it| it.0.thread != 0).filter_map(|(&id, waiter)| {
                let process = id.process as usize;
                let outline = &timelines.outlines[process];
                let life_ns = waiter.end_ns.saturating_sub(waiter.start_ns.unwrap_or(outline.time.start));
                let (is_awaited, is_busy) =
                    (waiter.awaited_ns > life_ns / MUCH, !path.sleepers.contains(&id));
                let may_poll = (stream.uses_mpi[process] || stream.uses_devices[process])
                    && !waiter.is_in_team
                    && outline.thread(id.thread).is_some_and(|it| it.marked_ns <= life_ns / MUCH);
                let is_idle = !is_busy && life_ns.saturating_sub(waiter.waited_ns) <= life_ns / MUCH;
                (!is_busy || may_poll && !is_awaited)
                    .then_some((id, BackgroundThread { life_ns, is_awaited, is_busy, is_idle }))
            });
        Self(background.collect())
    }

    /// Whether a thread is taken to end when it is told to, given that it is joined this long after its end.
    pub fn ends_on_cue(&self, id: ThreadId, before_ns: u64) -> bool {
        self.0.get(&id).is_some_and(|it| it.is_idle || before_ns <= it.life_ns / MUCH)
    }

    /// Whether a wait for its lock or its signal is only for its answer, and says nothing of what it did before.
    pub fn only_answers(&self, id: ThreadId) -> bool {
        self.0.get(&id).is_some_and(|it| !it.is_awaited && !it.is_busy)
    }

    pub fn is_busy(&self, id: ThreadId) -> bool {
        self.0.get(&id).is_some_and(|it| it.is_busy)
    }
}
