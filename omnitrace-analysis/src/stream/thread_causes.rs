//! Finds what ended the waits of one process's threads for one another.
//!
//! A wait's own facts say what it was for, and the kernel's id of who let it go. An id may be used again, so the waits are
//! sorted by that id and by time among the starts of the threads.

use omnitrace_journal::format::fact::{Fact, Primitive, Release};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::call::{Call, Numbered};
use super::event::{Actor, Awaited, Cause, Kind, ThreadId, Value};
use super::names::NameId;
use crate::Error;
use crate::sorter::Sorter;

/// A thread that is signalled wakes within this time, if it has a CPU.
const WAKING_NS: u64 = 200_000;
/// No thread has this id.
const NOBODY: u32 = 0;

#[derive(Serialize, Deserialize)]
enum OnTid {
    /// From now on it is this thread's.
    Thread(u32),
    LetsGo(Numbered),
}

/// Holds waits back until their causes are known.
pub struct ThreadCauses {
    by_tid: Sorter<OnTid>,
    /// For each worker of OpenMP's, the end of its last parallel region.
    idle_since_ns: FxHashMap<u32, u64>,
    /// Whether the creation of threads was recorded.
    has_starts: bool,
}

impl ThreadCauses {
    pub fn new() -> Self {
        Self { by_tid: Sorter::new(), idle_since_ns: FxHashMap::default(), has_starts: false }
    }

    /// The journal has a thread with this number and this id.
    pub fn thread(&mut self, number: u32, tid: u32) {
        self.by_tid.push((tid.into(), 0), &OnTid::Thread(number));
    }

    /// Calls come in order on each thread, and in none between threads. The facts of a begin come first.
    pub fn call(&mut self, call: &Call, facts: &[Fact], fields: &[(NameId, Value)]) {
        let (mut waits, mut let_go, mut relocked) = (None, None, None);
        for &fact in facts {
            match fact {
                Fact::Waits { on, object } => waits = Some((awaited(on), object)),
                Fact::LetGo(release) => let_go = Some(release),
                Fact::Relocked { release, mutex } => relocked = Some((release, mutex)),
                Fact::Forked(release) => self.forked(call, release),
                Fact::Started { tid } => {
                    self.has_starts = true;
                    self.by_tid.push((tid.into(), call.begin_ns), &OnTid::Thread(call.thread.thread));
                }
                _ => {}
            }
        }
        let Some((awaited, object)) = waits else { return };
        let mut call = *call;
        // Long after its signal, and right after an unlock: the rest of the call was a wait for the mutex.
        if let Some((signal, (unlock, mutex))) = let_go.zip(relocked)
            && signal.ago_ns > WAKING_NS.max(unlock.ago_ns.saturating_mul(4))
            && signal.ago_ns < call.end_ns.saturating_sub(call.begin_ns)
        {
            let signal_ns = call.end_ns - signal.ago_ns;
            self.hold(Call { begin_ns: signal_ns, ..call }.wait(Awaited::Lock, mutex), Some(unlock));
            (call.end_ns, let_go) = (signal_ns, Some(Release { ago_ns: 0, ..signal }));
        }
        let mut wait = call.wait(awaited, object);
        wait.1.fields.extend(fields.iter().filter(|it| matches!(it.1, Value::Text(_))).cloned());
        self.hold(wait, let_go);
    }

    /// A worker has waited for this parallel region since its last one. Before the first it has waited to be created.
    fn forked(&mut self, region: &Call, fork: Release) {
        let fork_ns = region.begin_ns.saturating_sub(fork.ago_ns);
        let first_ns = if self.has_starts { region.begin_ns } else { fork_ns.saturating_sub(1) };
        let since_ns = self.idle_since_ns.insert(region.thread.thread, region.end_ns).unwrap_or(first_ns);
        let idle = Call { begin_ns: since_ns.min(region.begin_ns), end_ns: region.begin_ns, ..*region };
        self.hold(idle.wait(Awaited::Fork, 0), Some(fork));
    }

    /// What was there before the wait began has held nobody up.
    fn hold(&mut self, wait: Numbered, release: Option<Release>) {
        let release = release.filter(|it| it.ago_ns < wait.1.duration_ns);
        let key = release.map_or((NOBODY.into(), 0), |it| (it.tid.into(), wait.1.end_ns() - it.ago_ns));
        self.by_tid.push(key, &OnTid::LetsGo(wait));
    }

    /// Gives every wait, in no order.
    pub fn resolve(self, mut done: impl FnMut(Numbered)) -> Result<(), Error> {
        let mut owner = None;
        for entry in self.by_tid.finish()?.read()? {
            match entry? {
                ((tid, _), OnTid::Thread(number)) => owner = Some((tid, number)),
                ((tid, ns), OnTid::LetsGo((number, mut event))) => {
                    if let (Kind::Wait(wait), Some((owned, thread))) = (&mut event.kind, owner)
                        && owned == tid
                        && tid != u64::from(NOBODY)
                        && thread != wait.thread
                    {
                        wait.cause = Some(Cause {
                            ns,
                            by: Actor::Thread(ThreadId { process: event.process, thread }),
                        });
                    }
                    done((number, event));
                }
            }
        }
        Ok(())
    }
}

fn awaited(on: Primitive) -> Awaited {
    match on {
        Primitive::Lock => Awaited::Lock,
        Primitive::Condition => Awaited::Condition,
        Primitive::Semaphore => Awaited::Semaphore,
        Primitive::Barrier => Awaited::Barrier,
        Primitive::Tasks => Awaited::Tasks,
    }
}
