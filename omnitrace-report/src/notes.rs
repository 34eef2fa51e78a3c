//! What a reader of the reports must know: whatever is missing, cut or incomplete.

use omnitrace_journal::Status;
use omnitrace_journal::format::name::THROTTLED;
use omnitrace_journal::format::tally::Tally;
use omnitrace_journal::replay::Thread;

use crate::units::duration;
use crate::{Plain, Report};

const TALLIES: [(Tally, &str); 10] = [
    (Tally::UNSAVED_CHUNKS, "chunks that a kill would have lost, since the file of rings could not grow"),
    (Tally::DEVICE_RECORDS, "records that the GPU's tracer dropped"),
    (Tally::SAMPLES, "stack samples dropped for want of room"),
    (Tally::STRAY_VALUES, "values of data trackers stored outside any region"),
    (Tally::NO_MEMORY, "events lost for want of memory"),
    (Tally::CUT_TEXTS, "names or strings cut at 64 KiB"),
    (Tally::NAMES_PAST_LIMIT, "events counted under (other), past the limit of 4 million names"),
    (Tally::REGIONS_PAST_LIMIT, "regions not recorded, past the limit of 65,535 open on a thread"),
    (Tally::REENTRANT_CALLS, "calls not recorded because they interrupted the recorder on its own thread"),
    (Tally::SKIPPED_ARGUMENTS, "annotations or fields skipped as invalid or too large"),
];

/// Shorter waits are ordinary on a busy machine.
const NOTABLE_WAIT_NS: u64 = 100_000_000;

impl Report {
    /// Where each thread stands or stood, unless the session was finished.
    pub fn open_regions(&self) -> Vec<String> {
        const INNERMOST: usize = 24;
        let line = |(thread, stack): &(Thread, Vec<u32>)| {
            let inner = &stack[stack.len().saturating_sub(INNERMOST)..];
            let names =
                Vec::from_iter(inner.iter().map(|&id| Plain(&self.replay.names.get(id).text).cut(80)));
            let more = if inner.len() < stack.len() { "... > " } else { "" };
            format!("open on thread {} ({}): {more}{}", thread.number, Plain(&thread.name), names.join(" > "))
        };
        self.replay.open.iter().filter(|_| self.replay.status != Status::Finished).map(line).collect()
    }

    /// One line for each thing that the reports do not show as it happened.
    pub fn notes(&self) -> Vec<String> {
        let Self { replay, header, settings, .. } = self;
        let mut notes = Vec::new();
        match replay.status {
            Status::Finished => {}
            Status::Running => notes.push("the process is still recording".into()),
            Status::Unfinished if replay.damage.is_some() => {}
            Status::Unfinished => notes.push("the process ended without finishing its recording".into()),
        }
        if let Some(damage) = &replay.damage {
            notes.push(format!("the journal is read only up to a fault: {damage}"));
        }
        if let Some((from, to)) = replay.gap.filter(|_| settings.writes_trace()) {
            let [from, to] = [from, to].map(|ns| duration(ns.saturating_sub(header.start_ns) as f64));
            notes.push(format!(
                "the journal reached its size limit (OMNITRACE_PERFETTO_BUFFER_SIZE_KB): the timeline lacks {from} \
                 to {to}, and the profile is complete"
            ));
        }
        let names: Vec<_> =
            replay.tallies.unmatched.iter().map(|name| format!("\"{}\"", Plain(name).cut(80))).collect();
        let unmatched =
            format!("pops ignored because their region was not open on the thread ({})", names.join(", "));
        let too_deep = format!(
            "regions left to their ancestor in the profile, past OMNITRACE_MAX_DEPTH={}",
            header.shape.max_depth
        );
        let incomplete = replay.tree.nodes().iter().fold(0, |sum, node| node.incomplete.saturating_add(sum));
        let counts = [
            (incomplete, "regions still open at the end, marked incomplete"),
            (replay.tallies.get(Tally::UNMATCHED_POPS), &unmatched),
            (replay.tree.too_deep, &too_deep),
            (replay.tree.past_limit, "regions counted under (other), past the limit of 4 million call paths"),
        ];
        let counts = counts.into_iter().chain(TALLIES.map(|(tally, what)| (replay.tallies.get(tally), what)));
        notes.extend(counts.filter(|&(count, _)| count > 0).map(|(count, what)| format!("{what}: {count}")));
        let throttled = Vec::from_iter(replay.facts.keys().filter_map(|key| key.strip_prefix(THROTTLED)));
        if !throttled.is_empty() {
            let names = Vec::from_iter(throttled.iter().take(20).map(|name| Plain(name).cut(80)));
            let more = if names.len() < throttled.len() { " and more, which the metadata lists" } else { "" };
            notes.push(format!(
                "short, frequent functions were throttled, so their counts stop early (OMNITRACE_THROTTLE_COUNT): {}{more}",
                names.join(", ")
            ));
        }
        let waited = replay.tallies.get(Tally::WAITED_NS);
        if waited >= NOTABLE_WAIT_NS {
            notes.push(format!(
                "threads waited {} in all for the journal to be written",
                duration(waited as f64)
            ));
        }
        notes
    }
}
