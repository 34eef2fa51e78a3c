//! What a reader of the reports must know: whatever is missing, cut or incomplete.

use omnitrace_journal::Status;
use omnitrace_journal::format::name::THROTTLED;
use omnitrace_journal::format::tally::Tally;
use omnitrace_journal::replay::Thread;

use crate::units::duration;
use crate::{Escaped, Report};

/// Each with the part of the profile that it leaves short, if it does.
const TALLIES: [(Tally, Option<Part>, &str); 10] = [
    (
        Tally::UNSAVED_CHUNKS,
        None,
        "chunks that a kill would have lost, since the file of rings could not grow",
    ),
    (Tally::DEVICE_RECORDS, REGIONS, "records that the GPU's tracer dropped"),
    (Tally::SAMPLES, Some(Part::Samples), "stack samples dropped for want of room"),
    (Tally::STRAY_VALUES, None, "values of data trackers stored outside any region"),
    (Tally::NO_MEMORY, ALL, "events lost for want of memory"),
    (Tally::CUT_TEXTS, None, "names or strings cut at 64 KiB"),
    (Tally::NAMES_PAST_LIMIT, REGIONS, "events counted under (other), past the limit of 4 million names"),
    (Tally::REGIONS_PAST_LIMIT, REGIONS, "regions not recorded, past the limit of 65,535 open on a thread"),
    (
        Tally::REENTRANT_CALLS,
        REGIONS,
        "calls not recorded because they interrupted the recorder on its own thread",
    ),
    (Tally::SKIPPED_ARGUMENTS, None, "annotations or fields skipped as invalid or too large"),
];
const ALL: Option<Part> = Some(Part::All);
const REGIONS: Option<Part> = Some(Part::Regions);

/// Shorter waits are ordinary on a busy machine.
const NOTABLE_WAIT_NS: u64 = 100_000_000;

/// A part of a profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// The regions and the samples.
    All,
    /// The tree of regions, with its metrics.
    Regions,
    /// The tree of stack samples.
    Samples,
}

/// Why some count or time in a profile is short of what the program did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loss {
    /// Where events are missing.
    pub part: Part,
    /// The note that says so.
    pub text: String,
}

/// A line for the reader, and the part of the profile that lacks events if that is what it says.
type Note = (Option<Part>, String);

impl Report {
    /// Where each thread stands or stood, unless the session was finished.
    pub fn open_regions(&self) -> Vec<String> {
        const INNERMOST: usize = 24;
        let line = |(thread, stack): &(Thread, Vec<u32>)| {
            let inner = &stack[stack.len().saturating_sub(INNERMOST)..];
            let names =
                Vec::from_iter(inner.iter().map(|&id| Escaped(&self.replay.names.get(id).text).cut(80)));
            let more = if inner.len() < stack.len() { "... > " } else { "" };
            format!(
                "open on thread {} ({}): {more}{}",
                thread.number,
                Escaped(&thread.name),
                names.join(" > ")
            )
        };
        self.replay.open.iter().filter(|_| self.replay.status != Status::Finished).map(line).collect()
    }

    /// One line for each thing that the reports do not show as it happened.
    pub fn notes(&self) -> Vec<String> {
        self.all_notes().map(|(_, text)| text).collect()
    }

    /// What the profile lacks: those notes that leave one of its figures short. A cut timeline is none of them.
    pub fn losses(&self) -> Vec<Loss> {
        self.all_notes().filter_map(|(part, text)| Some(Loss { part: part?, text })).collect()
    }

    fn all_notes(&self) -> impl Iterator<Item = Note> {
        self.journal_notes()
            .into_iter()
            .chain(self.count_notes())
            .chain(self.throttled())
            .chain(self.waited())
    }

    /// How much of the journal there is.
    fn journal_notes(&self) -> Vec<Note> {
        let Self { replay, header, settings, .. } = self;
        let mut notes = Vec::new();
        match replay.status {
            Status::Finished => {}
            Status::Running => notes.push((ALL, "the process is still recording".into())),
            Status::Unfinished if replay.damage.is_some() => {}
            Status::Unfinished => {
                notes.push((ALL, "the process ended without finishing its recording".into()))
            }
        }
        if let Some(damage) = &replay.damage {
            notes.push((ALL, format!("the journal is read only up to a fault: {damage}")));
        }
        if let Some((from, to)) = replay.gap.filter(|_| settings.writes_trace()) {
            let [from, to] = [from, to].map(|ns| duration(ns.saturating_sub(header.start_ns) as f64));
            let text = format!(
                "the journal reached its size limit (OMNITRACE_PERFETTO_BUFFER_SIZE_KB): the timeline lacks {from} \
                 to {to}, and the profile is complete"
            );
            notes.push((None, text));
        }
        notes
    }

    /// What the recorder and the replay have counted.
    fn count_notes(&self) -> Vec<Note> {
        let Self { replay, header, .. } = self;
        let names: Vec<_> =
            replay.tallies.unmatched.iter().map(|name| format!("\"{}\"", Escaped(name).cut(80))).collect();
        let unmatched =
            format!("pops ignored because their region was not open on the thread ({})", names.join(", "));
        let too_deep = format!(
            "regions left to their ancestor in the profile, past OMNITRACE_MAX_DEPTH={}",
            header.shape.max_depth
        );
        let incomplete = replay.tree.nodes().iter().fold(0, |sum, node| node.incomplete.saturating_add(sum));
        let counts = [
            (incomplete, None, "regions still open at the end, marked incomplete"),
            (replay.tallies.get(Tally::UNMATCHED_POPS), None, &unmatched),
            (replay.tree.too_deep, None, &too_deep),
            (
                replay.tree.past_limit,
                REGIONS,
                "regions counted under (other), past the limit of 4 million call paths",
            ),
        ];
        let tallies = TALLIES.map(|(tally, part, what)| (replay.tallies.get(tally), part, what));
        let counts = counts.into_iter().chain(tallies).filter(|&(count, ..)| count > 0);
        counts.map(|(count, part, what)| (part, format!("{what}: {count}"))).collect()
    }

    fn throttled(&self) -> Option<Note> {
        let throttled =
            Vec::from_iter(self.replay.facts.keys().filter_map(|key| key.strip_prefix(THROTTLED)));
        let names = Vec::from_iter(throttled.iter().take(20).map(|name| Escaped(name).cut(80)));
        let more = if names.len() < throttled.len() { " and more, which the metadata lists" } else { "" };
        let text = format!(
            "short, frequent functions were throttled, so their counts stop early (OMNITRACE_THROTTLE_COUNT): {}{more}",
            names.join(", ")
        );
        (!names.is_empty()).then_some((REGIONS, text))
    }

    fn waited(&self) -> Option<Note> {
        let waited = self.replay.tallies.get(Tally::WAITED_NS);
        let text = format!("threads waited {} in all for the journal to be written", duration(waited as f64));
        (waited >= NOTABLE_WAIT_NS).then_some((None, text))
    }
}
