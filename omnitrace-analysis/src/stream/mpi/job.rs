//! All ranks together, once their journals are read.

use rustc_hash::FxHashMap;

use super::post::Post;
use super::rank::Rank;
use super::rows::thread_of;
use super::unmatched::{Matching, Reason};
use crate::Run;

/// No more missing ranks are listed, whatever a damaged journal says.
const MOST_RANKS: u32 = 1 << 22;

pub struct Job<'a> {
    run: &'a Run,
    pub post: &'a Post,
    /// By process.
    pub ranks: &'a [Rank],
    /// The process of each rank that has made its calls, unless several have.
    processes: FxHashMap<u32, Option<usize>>,
}

impl<'a> Job<'a> {
    pub fn new(run: &'a Run, post: &'a Post, ranks: &'a [Rank]) -> Self {
        let mut processes = FxHashMap::default();
        for (process, rank) in ranks.iter().enumerate().filter(|it| it.1.has_facts) {
            if let Some(number) = rank.number {
                processes.entry(number).and_modify(|it| *it = None).or_insert(Some(process));
            }
        }
        Self { run, post, ranks, processes }
    }

    pub fn rank(&self, number: u32) -> Result<&'a Rank, Reason> {
        let process = self.processes.get(&number).ok_or(Reason::MissingRank)?;
        Ok(&self.ranks[process.ok_or(Reason::SharedRank)?])
    }

    /// The host of a thread, by its number in a row.
    #[inline]
    pub fn host(&self, thread: u64) -> u32 {
        self.run.processes[thread_of(thread).process as usize].host
    }

    /// What is missing before anything is matched.
    pub fn lacks(&self) -> Matching {
        let count = self.ranks.iter().map(|it| it.ranks_known).max().unwrap_or(0).min(MOST_RANKS);
        let mut matching = Matching {
            missing_ranks: (0..count).filter(|rank| !self.processes.contains_key(rank)).collect(),
            without_facts: self.ranks.iter().filter(|it| it.has_waits && !it.has_facts).count() as u64,
            ..Matching::default()
        };
        for rank in self.ranks {
            let unsent = rank.traffic.iter().filter(|it| !self.post.box_of_rank.contains_key(&it.to));
            matching.leave_ends(Reason::MissingRank, unsent.map(|it| it.messages).sum());
            matching.leave_ends(rank.excuse().unwrap_or(Reason::NoPartner), rank.unposted_receives);
        }
        matching
    }

    /// Why a collective operation may lack members.
    pub fn excuse(&self, lacks: &Matching) -> Reason {
        let missing = lacks.missing_ranks.first().map(|_| Reason::MissingRank);
        let others = self.ranks.iter().filter(|it| it.has_facts).filter_map(Rank::excuse);
        others.chain(missing).min().unwrap_or(Reason::NoPartner)
    }
}
