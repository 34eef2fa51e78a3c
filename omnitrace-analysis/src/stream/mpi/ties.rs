//! What each MPI call has needed of other ranks, even where that was there before the call began.

use omnitrace_journal::format::fact::Pattern;
use serde::{Deserialize, Serialize};

use super::clocks::Correction;
use super::messages::SMALL_BYTES;
use super::rows::{Member, PROBE, Receive, Send, thread_of};
use crate::Error;
use crate::sorter::{Scratch, Sorted, Sorter};
use crate::stream::event::ThreadId;

/// A thread at a time of the corrected clock.
pub type At = (ThreadId, u64);

/// None of the calls that end at `takers` can do so before all `givers`.
#[derive(Serialize, Deserialize)]
pub struct Tie {
    pub givers: Vec<At>,
    pub takers: Vec<At>,
}

/// Collects those of one box.
pub struct Ties<'a> {
    found: Sorter<Tie>,
    corrections: &'a [Correction],
}

impl<'a> Ties<'a> {
    pub fn new(scratch: &Scratch, corrections: &'a [Correction]) -> Self {
        Self { found: Sorter::on(scratch), corrections }
    }

    fn at(&self, thread: u64, ns: u64) -> At {
        let thread = thread_of(thread);
        (thread, self.corrections[thread.process as usize].apply(ns))
    }

    fn add(&mut self, givers: Vec<At>, takers: Vec<At>) {
        if !givers.is_empty() && !takers.is_empty() {
            self.found.push((0, 0), &Tie { givers, takers });
        }
    }

    /// A receive needs its send. A synchronous send needs its receive to be posted. A large one is taken to need that
    /// too, and the call that completes the receive, unless it is seen to end without them.
    pub fn message(&mut self, send: &Send, receive: &Receive) {
        self.add(
            vec![self.at(send.posted_by, send.posted_ns)],
            vec![self.at(receive.waiter, receive.wait_end_ns)],
        );
        if send.wait_end_ns == 0 || receive.flags & PROBE != 0 {
            return;
        }
        let (sent, is_large) = (self.at(send.waiter, send.wait_end_ns), send.bytes > SMALL_BYTES);
        let [posted, awaited] =
            [self.at(receive.posted_by, receive.posted_ns), self.at(receive.waiter, receive.wait_ns)];
        if is_large && awaited.1 <= sent.1 {
            self.add(vec![awaited], vec![sent]);
        } else if send.synchronous != 0 || is_large && posted.1 <= sent.1 {
            self.add(vec![posted], vec![sent]);
        }
    }

    /// Where the pattern does not say who needs whom, all need all if none has left before the last came.
    pub fn collective(&mut self, members: &[Member]) {
        let arrival = |it: &Member| self.at(it.posted_by, it.posted_ns);
        let leaving = |it: &Member| (it.wait_end_ns != 0).then(|| self.at(it.waiter, it.wait_end_ns));
        let has = |pattern: Pattern| members.iter().any(|it| it.pattern == pattern as u64);
        let (all, root) = (members.iter(), members.iter().filter(|it| it.pattern == 0));
        let (givers, takers): (Vec<_>, Vec<_>) = if has(Pattern::FromRoot) {
            (
                root.map(arrival).collect(),
                all.filter(|it| it.pattern == Pattern::FromRoot as u64).filter_map(leaving).collect(),
            )
        } else if has(Pattern::ToRoot) {
            (
                all.filter(|it| it.pattern == Pattern::ToRoot as u64).map(arrival).collect(),
                root.filter_map(leaving).collect(),
            )
        } else {
            (all.clone().map(arrival).collect(), all.filter_map(leaving).collect())
        };
        let last_ns = givers.iter().map(|it| it.1).max().unwrap_or(0);
        if !has(Pattern::Loose) || takers.iter().all(|it| it.1 >= last_ns) {
            self.add(givers, takers);
        }
    }

    pub fn finish(self) -> Result<Sorted<Tie>, Error> {
        self.found.finish()
    }
}
