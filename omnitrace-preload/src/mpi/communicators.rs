//! Communicators, and the ids on which their members agree without a message.
//!
//! All members make their collective calls on a communicator in one order. So the id of the parent, the number of the
//! call on it and the new members name a communicator that such a call makes. One that only its own members make is
//! named by them, and by how many they have made in that way before.

use std::ffi::c_int;
use std::sync::Arc;

use omnitrace_journal::format::fact::{self, Collective, Pattern};

/// Makes one id of several numbers, in the same way in every process.
pub fn mix(numbers: impl IntoIterator<Item = u64>) -> u64 {
    numbers.into_iter().fold(0, |id: u64, number| {
        let id = (id ^ number).wrapping_add(0x9e37_79b9_7f4a_7c15);
        let id = (id ^ id >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let id = (id ^ id >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        id ^ id >> 31
    })
}

/// The processes of a communicator, by their ranks in the job.
#[derive(Clone)]
pub struct Members {
    /// Those that a call can address: of an intercommunicator, the other group.
    peers: Arc<[u32]>,
    count: u32,
    /// The same in all of them.
    pub id: u64,
}

impl Members {
    /// An intercommunicator has a `remote` group.
    pub fn new(local: Vec<u32>, remote: Option<Vec<u32>>) -> Self {
        let groups = || [&local].into_iter().chain(&remote);
        let id = groups().map(|it| mix(it.iter().copied().map(u64::from))).fold(0, u64::wrapping_add);
        let count = groups().map(Vec::len).sum::<usize>() as u32;
        Self { peers: remote.unwrap_or(local).into(), count, id }
    }

    /// None for `MPI_PROC_NULL` and the other special ranks.
    #[inline]
    pub fn peer(&self, rank: c_int) -> Option<u32> {
        self.peers.get(rank as usize).copied()
    }
}

/// Also a window, a file, or a persistent collective operation: each has its own order of calls.
#[derive(Clone)]
pub struct Communicator {
    pub id: u64,
    pub members: Members,
    sequence: u64,
}

impl Communicator {
    pub fn new(id: u64, members: Members) -> Self {
        Self { id, members, sequence: 0 }
    }

    /// The one that this operation on the parent has made.
    pub fn made_by(operation: &Collective, members: Members) -> Self {
        Self::new(mix([operation.communicator, operation.sequence, members.id]), members)
    }

    #[inline]
    pub fn message(&self, rank: c_int, tag: c_int, bytes: u64) -> Option<fact::Message> {
        Some(fact::Message { communicator: self.id, peer: self.members.peer(rank)?, tag, bytes })
    }

    /// Counts a collective operation. Across an intercommunicator, not all members are told the root.
    #[inline]
    pub fn enter(&mut self, pattern: Pattern, root: c_int, bytes: u64) -> Collective {
        let Self { id: communicator, sequence, ref members } = *self;
        self.sequence += 1;
        let (pattern, root) = match members.count as usize == members.peers.len() {
            true => (pattern, members.peer(root).unwrap_or(0)),
            false => (Pattern::Loose, 0),
        };
        Collective { communicator, members: members.count, sequence, pattern, root, bytes }
    }

    /// Counts one without data, which a member may leave at any time.
    pub fn enter_loosely(&mut self) -> Collective {
        self.enter(Pattern::Loose, -1, 0)
    }
}
