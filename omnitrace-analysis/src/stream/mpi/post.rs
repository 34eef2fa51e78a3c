//! Where the ranks leave their sides of messages and of collective operations.

use rustc_hash::FxHashMap;

use super::rows::{MEMBER, SEND};
use crate::Run;
use crate::sorter::{Mailboxes, Scratch};

/// There are as many boxes as processes.
pub struct Post {
    pub scratch: Scratch,
    pub sends: Mailboxes<SEND>,
    pub members: Mailboxes<MEMBER>,
    /// A rank's box is that of its first process. A child inherits its rank, so there may be more.
    pub box_of_rank: FxHashMap<u32, u32>,
    boxes: u64,
}

impl Post {
    pub fn new(run: &Run, scratch: &Scratch) -> Self {
        let (boxes, mut box_of_rank) = (run.processes.len(), FxHashMap::default());
        for (number, process) in (0..).zip(&run.processes) {
            if let Some(rank) = process.header().rank {
                box_of_rank.entry(rank).or_insert(number);
            }
        }
        let (sends, members) = (Mailboxes::new(scratch, boxes), Mailboxes::new(scratch, boxes));
        Self { scratch: scratch.clone(), sends, members, box_of_rank, boxes: boxes as u64 }
    }

    /// Operations that follow one another share a box, where they pack well.
    #[inline]
    pub fn box_of_operation(&self, communicator: u64, sequence: u64) -> u32 {
        (communicator.wrapping_add(sequence / 16) % self.boxes) as u32
    }
}
