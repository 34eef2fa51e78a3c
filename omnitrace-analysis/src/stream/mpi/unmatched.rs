//! What the MPI calls of a run do not tell.

use std::collections::{BTreeMap, BTreeSet};

/// Why the other side of a call is not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    /// The other rank has no journal in the run, or none with facts.
    MissingRank,
    /// Several journals have the same rank.
    SharedRank,
    /// Calls before it are not in the timeline.
    Gap,
    /// Calls before it were made while recording was paused.
    Paused,
    /// The other side is past the end of an unfinished journal.
    Unfinished,
    /// A receive that was posted earlier, and never completed, may have taken its message.
    OpenReceive,
    /// The other rank has recorded no such call.
    NoPartner,
    /// The two sides disagree on a size or on which came first, as when threads use one channel at once.
    Inconsistent,
}

/// How the calls of a run's ranks fit together.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Matching {
    /// How many sends were matched with their receives.
    pub messages: u64,
    /// How many collective operations have all their members.
    pub collectives: u64,
    /// The sends and the receives that were not matched.
    pub unmatched_ends: BTreeMap<Reason, u64>,
    /// The collective operations that lack members.
    pub unmatched_collectives: BTreeMap<Reason, u64>,
    /// Ranks that others have named or counted, and that have no journal with facts.
    pub missing_ranks: BTreeSet<u32>,
    /// How many processes have waited in MPI calls and recorded no facts, as those of release 1.0 do.
    pub without_facts: u64,
    /// How many messages would arrive before they are sent, however the hosts' clocks are corrected.
    pub early_messages: u64,
}

impl Reason {
    fn text(self) -> &'static str {
        match self {
            Self::MissingRank => "a rank has no journal",
            Self::SharedRank => "several journals have the same rank",
            Self::Gap => "a part of the timeline was not kept; raise OMNITRACE_PERFETTO_BUFFER_SIZE_KB",
            Self::Paused => "recording was paused during earlier calls; record from the start",
            Self::Unfinished => "the other rank's journal ends before its side",
            Self::OpenReceive => "an earlier receive that never completed may have taken the message",
            Self::NoPartner => "the other side recorded no such call",
            Self::Inconsistent => "the two sides disagree",
        }
    }
}

impl Matching {
    pub(super) fn leave_ends(&mut self, reason: Reason, count: u64) {
        if count > 0 {
            *self.unmatched_ends.entry(reason).or_default() += count;
        }
    }

    /// Adds the counts of one box.
    pub(super) fn add(&mut self, more: Self) {
        self.messages += more.messages;
        self.collectives += more.collectives;
        self.early_messages += more.early_messages;
        more.unmatched_ends.into_iter().for_each(|(reason, count)| self.leave_ends(reason, count));
        for (reason, count) in more.unmatched_collectives {
            *self.unmatched_collectives.entry(reason).or_default() += count;
        }
    }

    /// A sentence for each thing that is missing. There are none if everything fits.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if let Some(first) = self.missing_ranks.first() {
            notes.push(match self.missing_ranks.len() - 1 {
                0 => format!("the MPI calls of rank {first} are missing"),
                more => format!("the MPI calls of rank {first} and {more} more are missing"),
            });
        }
        if self.without_facts > 0 {
            notes.push(
                "the MPI calls lack their peers, so who waited for whom is not known: they come from an older \
                 omnitrace (record again), or from an MPI library that it does not know"
                    .into(),
            );
        }
        for (counts, what) in [
            (&self.unmatched_ends, "sends and receives without their other side"),
            (&self.unmatched_collectives, "collective operations without all their members"),
        ] {
            notes.extend(
                counts.iter().map(|(reason, count)| format!("{what}: {count}, since {}", reason.text())),
            );
        }
        if self.early_messages > 0 {
            let count = self.early_messages;
            notes.push(format!(
                "messages that seem to arrive before they are sent: {count}, since a host's clock runs unevenly"
            ));
        }
        notes
    }
}
