//! The operation that a hung job is stuck in, and the ranks that never came to it.

use std::collections::BTreeMap;

use omnitrace_report::{Escaped, duration, size};
use serde::{Deserialize, Serialize};

use crate::Timelines;
use crate::stream::{Carrier, Collective, NameId};

/// Ranks of a healthy job are apart by less, and so are the moments at which their journals were last written.
const LONG_NS: u64 = 1_000_000_000;
const MOST_SENTENCES: usize = 4;
const MOST_RANKS: usize = 8;

/// A rank hands an operation to its device.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Entry {
    pub ns: u64,
    pub process: u32,
    pub collective: Collective,
}

/// What is known of one member of a communicator.
struct Member {
    process: u32,
    /// Its last entry.
    last_ns: u64,
    /// Its highest number for each operation.
    sequences: BTreeMap<NameId, u64>,
}

/// An operation that some have launched, that has not ended for them, and that the others have not reached.
struct Stuck {
    first: Entry,
    present: Vec<u32>,
}

pub struct Absences<'a> {
    timelines: &'a Timelines<'a>,
    /// By communicator and rank.
    members: BTreeMap<(u64, u32), Member>,
    /// The first of each name on each communicator.
    stuck: BTreeMap<(u64, NameId), Stuck>,
}

impl<'a> Absences<'a> {
    pub fn new(timelines: &'a Timelines<'a>) -> Self {
        Self { timelines, members: BTreeMap::new(), stuck: BTreeMap::new() }
    }

    pub fn add_entry(&mut self, &Entry { ns, process, collective }: &Entry) {
        let part = collective.part;
        let new = || Member { process, last_ns: ns, sequences: BTreeMap::new() };
        let member = self.members.entry((part.communicator, part.rank)).or_insert_with(new);
        member.last_ns = ns;
        member.sequences.extend(part.sequence.map(|it| (part.operation, it)));
    }

    /// The operations of one name come in order, after all entries.
    pub fn add_meeting(&mut self, entries: &BTreeMap<u32, Entry>) {
        let waiting = entries.values().filter(|it| it.collective.kernel == Carrier::Unreported);
        let Some(&first) = waiting.min_by_key(|it| it.ns) else { return };
        let part = first.collective.part;
        let is_ahead = |it: &Member| it.sequences.get(&part.operation).copied() > part.sequence;
        let others = self.of(part.communicator).filter(|it| !entries.contains_key(&it.0));
        // One that has a later operation has passed this one unrecorded.
        if entries.len() < first.collective.members as usize && !others.map(|it| it.1).any(is_ahead) {
            let stuck = || Stuck { first, present: entries.keys().copied().collect() };
            self.stuck.entry((part.communicator, part.operation)).or_insert_with(stuck);
        }
    }

    fn of(&self, communicator: u64) -> impl Iterator<Item = (u32, &Member)> {
        self.members.range((communicator, 0)..=(communicator, u32::MAX)).map(|(key, member)| (key.1, member))
    }

    pub fn sentences(&self) -> Vec<String> {
        let mut all = Vec::from_iter(self.stuck.values());
        all.sort_by_key(|it| it.first.ns);
        // What the same ranks have queued behind it tells nothing new.
        let mut seen = Vec::new();
        all.retain(|it| {
            let key = (it.first.collective.part.communicator, &it.present);
            !seen.contains(&key) && (seen.push(key), true).1
        });
        all.into_iter().filter_map(|it| self.sentence(it)).take(MOST_SENTENCES).collect()
    }

    fn sentence(&self, Stuck { first, present }: &Stuck) -> Option<String> {
        let (collective, part, outlines) =
            (first.collective, first.collective.part, &self.timelines.outlines);
        let member = |rank: u32| self.members.get(&(part.communicator, rank));
        let waited_ns = outlines[first.process as usize].time.end.saturating_sub(first.ns);
        let absent = (0..collective.members.min(1 << 20)).filter(|it| present.binary_search(it).is_err());
        let (known, unknown): (Vec<_>, Vec<_>) = absent.partition(|&it| member(it).is_some());
        // Its entry may be in a part of its timeline that was not kept, or may have come since its journal was read.
        let is_doubtful = |it: &Member| {
            let outline = &outlines[it.process as usize];
            outline.gap.as_ref().is_some_and(|gap| gap.end > it.last_ns)
                || outline.is_running && outline.time.end < first.ns.saturating_add(LONG_NS)
        };
        if waited_ns < LONG_NS || known.iter().filter_map(|&it| member(it)).any(is_doubtful) {
            return None;
        }
        let (missing, there) = (self.list(part.communicator, &known), self.list(part.communicator, present));
        let missing = match known[..] {
            [only] => format!(
                "{missing} (pid {})",
                self.timelines.run.processes[member(only)?.process as usize].header().pid
            ),
            _ => missing,
        };
        let name = Escaped(&self.timelines.stream.names[part.operation].text).cut(60);
        let (bytes, sequence) = (size(collective.bytes[0]), part.sequence?);
        let operation =
            format!("{name} number {sequence} ({bytes}) on communicator {:016x}", part.communicator);
        let unseen = format!("no operation there is recorded for its {}", ranks(unknown.iter().copied()));
        let waiting =
            format!("{there} had been in it for {} at the end of the recording", duration(waited_ns as f64));
        Some(match (known.is_empty(), unknown.is_empty()) {
            (true, _) => format!("{operation} hangs: {unseen}; {waiting}"),
            (false, true) => format!("{missing} never entered {operation}; {waiting}"),
            (false, false) => format!("{missing} never entered {operation}, and {unseen}; {waiting}"),
        })
    }

    /// Members of a communicator, by their ranks in the job.
    fn list(&self, communicator: u64, members: &[u32]) -> String {
        let process = |rank: u32| self.members.get(&(communicator, rank)).map(|it| it.process);
        let mut processes = Vec::from_iter(self.of(communicator).map(|it| it.1.process));
        processes.sort_unstable();
        let is_one_each = processes.windows(2).all(|it| it[0] != it[1]);
        let in_job = |&rank: &u32| {
            process(rank).filter(|_| is_one_each).and_then(|it| self.timelines.rank(it)).unwrap_or(rank)
        };
        ranks(members.iter().map(in_job))
    }
}

fn ranks(all: impl ExactSizeIterator<Item = u32>) -> String {
    let (count, mut words) = (all.len(), Vec::from_iter(all.take(MOST_RANKS).map(|it| it.to_string())));
    words.extend((count > MOST_RANKS).then(|| format!("{} more", count - MOST_RANKS)));
    match words.split_last() {
        Some((last, others @ [_, ..])) => format!("ranks {} and {last}", others.join(", ")),
        _ => format!("rank {}", words.concat()),
    }
}
