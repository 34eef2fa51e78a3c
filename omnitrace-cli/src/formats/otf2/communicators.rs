//! The communicators of a job. OTF2 wants their members, and the journals have only who did what on each. So a
//! communicator's members are those that have used it or were addressed through it, in the order of their ranks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use omnitrace_analysis::{Process, Run};
use omnitrace_journal::format::attachment;
use omnitrace_journal::format::fact::{Fact, Pattern};
use omnitrace_journal::replay::{Ending, Event, Timeline};
use rustc_hash::FxHashMap;

use super::calls;
use super::records::Ref;
use crate::progress;

/// Each rank takes two files, also one that has no journal.
const MOST_RANKS: u32 = 1 << 20;

#[derive(Default)]
struct KnownMembers {
    ranks: BTreeSet<u32>,
    /// As a collective operation has counted its members.
    size: u32,
    is_world: bool,
    is_between_groups: bool,
}

/// What one rank knows, by the journal's ids.
struct Survey {
    rank: u32,
    seen: FxHashMap<u64, KnownMembers>,
}

impl Timeline for Survey {
    fn wants_slow_calls(&self) -> bool {
        false
    }

    fn end(&mut self, event: Event<'_>, _: Ending) {
        for fact in attachment::decode(event.attachments).filter_map(|it| Fact::in_attachment(it.1)) {
            match fact {
                Fact::Sent { message, .. } | Fact::Received { message, .. } => {
                    self.seen
                        .entry(message.communicator)
                        .or_default()
                        .ranks
                        .extend([self.rank, message.peer]);
                }
                Fact::Collective { collective, .. } => {
                    let call = &event.names.get(event.name).text;
                    let Some(operation) = calls::operation(call) else { continue };
                    let seen = self.seen.entry(collective.communicator).or_default();
                    seen.ranks.insert(self.rank);
                    seen.size = collective.members;
                    seen.is_world |= calls::is_on_world(call);
                    seen.is_between_groups |=
                        collective.pattern == Pattern::Loose && calls::has_order(operation, collective.bytes);
                }
                _ => {}
            }
        }
    }
}

pub struct Communicator {
    pub is_world: bool,
    /// It has shown itself to be an intercommunicator, whose roots are not recorded.
    pub is_between_groups: bool,
    /// Their ranks in the job, rising.
    pub members: Vec<u32>,
}

#[derive(Default)]
pub struct Communicators {
    /// How many ranks the job has, recorded or not.
    pub ranks: u32,
    /// By their references. That of the whole job is first.
    pub all: Vec<Communicator>,
    references: FxHashMap<u64, Ref>,
    /// The journal that stands for each rank.
    journals: FxHashMap<u32, (bool, PathBuf)>,
}

impl Communicators {
    /// Replays the ranks of a run.
    pub fn of(run: &Run) -> Result<Self> {
        let survey = |process: &Process| {
            let mut survey = Survey { rank: process.header().rank?, seen: FxHashMap::default() };
            process.journal.replay(&mut survey);
            Some(survey)
        };
        let (mut ranks, mut all) = (0, BTreeMap::<u64, KnownMembers>::new());
        let mut journals = FxHashMap::<u32, (bool, PathBuf)>::default();
        progress::each_after(run, survey, |process, survey| {
            let Some(Survey { rank, seen }) = survey else { return Ok(()) };
            if journals.get(&rank).is_none_or(|&(has_called, _)| !has_called && !seen.is_empty()) {
                journals.insert(rank, (!seen.is_empty(), process.journal.path().into()));
            }
            ranks = ranks.max(rank.saturating_add(1));
            for (id, own) in seen {
                ranks = ranks.max(own.size).max(own.ranks.last().map_or(0, |it| it.saturating_add(1)));
                let seen = all.entry(id).or_default();
                (seen.size, seen.is_world) = (seen.size.max(own.size), seen.is_world || own.is_world);
                seen.is_between_groups |= own.is_between_groups;
                seen.ranks.extend(own.ranks);
            }
            Ok(())
        })?;
        anyhow::ensure!(ranks <= MOST_RANKS, "a job of {ranks} ranks is past the limit of {MOST_RANKS}");
        let mut all = Vec::from_iter(all);
        all.sort_by_key(|(_, seen)| !seen.is_world);
        let references = all.iter().map(|it| it.0).zip(0..).collect();
        let whole = |(_, seen): (u64, KnownMembers)| Communicator {
            is_world: seen.is_world,
            is_between_groups: seen.is_between_groups,
            members: if seen.size == ranks { (0..ranks).collect() } else { seen.ranks.into_iter().collect() },
        };
        Ok(Self { ranks, all: all.into_iter().map(whole).collect(), references, journals })
    }

    /// Of several processes with one rank, such as a program and its workers, the first that has called MPI keeps it.
    pub fn rank_of(&self, process: &Process) -> Option<u32> {
        process
            .header()
            .rank
            .filter(|rank| self.journals.get(rank).is_some_and(|it| it.1 == process.journal.path()))
    }

    /// A communicator's reference, and the number that a rank of the job has in it.
    pub fn find(&self, id: u64, rank: u32) -> Option<(Ref, Option<u32>)> {
        let reference = *self.references.get(&id)?;
        let place = self.all[reference as usize].members.binary_search(&rank).ok();
        Some((reference, place.map(|place| place as u32)))
    }
}
