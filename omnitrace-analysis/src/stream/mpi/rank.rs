//! What one process's journal has told of its MPI calls.

use omnitrace_journal::format::fact::{ANY_PEER, ANY_TAG, Message};

use super::rows::{BLOCKED, RECEIVE, Receive};
use super::unmatched::Reason;
use crate::sorter::Rows;

/// What one rank has sent to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Traffic {
    /// The sender.
    pub from: u32,
    /// The receiver.
    pub to: u32,
    /// How many messages.
    pub messages: u64,
    /// The size of their data.
    pub bytes: u64,
}

impl Traffic {
    pub(super) fn between(from: u32, to: u32) -> Self {
        Self { from, to, messages: 0, bytes: 0 }
    }
}

/// A receive from anyone or with any tag that never completed. It may have taken a message all the same.
pub struct Wildcard {
    pub asked: Message,
    pub posted_ns: u64,
}

#[derive(Default)]
pub struct Rank {
    pub number: Option<u32>,
    /// Some call says with whom it dealt.
    pub has_facts: bool,
    /// Some call of MPI's may have waited.
    pub has_waits: bool,
    pub is_finished: bool,
    /// The job has at least so many ranks.
    pub ranks_known: u32,
    /// From this time on, calls before a recorded one may be missing. Then counting cannot match its messages.
    pub doubt: Option<(u64, Reason)>,
    pub wildcards: Vec<Wildcard>,
    /// Those whose completion was recorded, but not their posting.
    pub unposted_receives: u64,
    pub receives: Rows<RECEIVE, 3>,
    pub waits: Rows<BLOCKED, 2>,
    pub traffic: Vec<Traffic>,
}

impl Rank {
    pub fn doubt_from(&mut self, ns: u64, reason: Reason) {
        self.doubt = self.doubt.into_iter().chain([(ns, reason)]).min();
    }

    /// Why the place of an operation in its channel is not known.
    #[inline]
    pub fn doubt_at(&self, posted_ns: u64) -> Option<Reason> {
        self.doubt.filter(|it| it.0 <= posted_ns).map(|it| it.1)
    }

    /// The same for a receive.
    #[inline]
    pub fn doubt_of(&self, receive: &Receive) -> Option<Reason> {
        let may_precede = |Wildcard { asked, posted_ns }: &Wildcard| {
            *posted_ns <= receive.posted_ns
                && asked.communicator == receive.communicator
                && [ANY_PEER, receive.envelope as u32].contains(&asked.peer)
                && [ANY_TAG, (receive.envelope >> 32) as i32].contains(&asked.tag)
        };
        self.doubt_at(receive.posted_ns).or(self
            .wildcards
            .iter()
            .any(may_precede)
            .then_some(Reason::OpenReceive))
    }

    /// Why it may have made a call that its journal lacks.
    pub fn excuse(&self) -> Option<Reason> {
        let unfinished = (!self.is_finished).then_some(Reason::Unfinished);
        self.doubt.map(|it| it.1).or(unfinished).or(self.wildcards.first().map(|_| Reason::OpenReceive))
    }
}
