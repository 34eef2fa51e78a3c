//! What a reader of the reports must know: whatever is missing, cut or incomplete.

use std::collections::BTreeSet;

use omnitrace_journal::format::name::{OUTLIVED, THROTTLED, UNTRACED_OPENMP};
use omnitrace_journal::format::outage::Outage;
use omnitrace_journal::format::tally::Tally;
use omnitrace_journal::{Liveness, SLOW_CALL_BYTES, Status};

use crate::sampled::unsampled;
use crate::units::duration;
use crate::{Escaped, Report};

/// Each with the part of the profile that it leaves short, if it does.
const TALLIES: &[(Tally, Option<Part>, &str)] = &[
    (
        Tally::UNSAVED_CHUNKS,
        None,
        "chunks that a kill would have lost, since the file of rings could not grow",
    ),
    (Tally::DEVICE_RECORDS, REGIONS, "records that the GPU's tracer dropped"),
    (Tally::UNFINISHED_KERNELS, REGIONS, "kernels or copies that had not ended 2 s after the recording"),
    (
        Tally::TAKEN_TRACERS,
        REGIONS,
        "GPU tracers that another tool took over, after which they recorded nothing",
    ),
    (Tally::DEFERRED_EVENTS, None, "NVTX calls not recorded, since their events bring their own timestamps"),
    (Tally::SAMPLES, Some(Part::Samples), "stack samples dropped for want of room"),
    (Tally::UNSAMPLED_CHILDREN, Some(Part::Samples), "forked children that were not sampled to their ends"),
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
    (
        Tally::CALLS_IN_HANDLERS,
        REGIONS,
        "calls not recorded in signal handlers that had interrupted the C library",
    ),
    (Tally::CALLS_PAST_STUBS, REGIONS, "calls not recorded, past the limit of 262,000 places that call"),
    (
        Tally::CALLS_FROM_UNKNOWN_CODE,
        REGIONS,
        "calls not recorded, from generated code or code without unwind tables",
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
            .chain(self.gap_notes())
            .chain(self.nameless_note())
            .chain(unsampled::notes(&self.replay).map(|text| (None, text)))
            .chain(self.count_notes())
            .chain(self.outlived())
            .chain(self.throttled())
            .chain(self.estimated())
            .chain(self.longest_note().map(|text| (None, text)))
            .chain(self.waited())
            .chain(self.untraced_openmp())
    }

    fn untraced_openmp(&self) -> Option<Note> {
        let text = "OpenMP's regions are missing, since GCC's runtime tells tools nothing; \
                    run the program on LLVM's, with LD_PRELOAD=libomp.so.5";
        self.replay.facts.contains_key(UNTRACED_OPENMP).then(|| (None, text.into()))
    }

    /// A time of the monotonic clock, as the time since the start.
    fn moment(&self, ns: u64) -> String {
        duration(ns.saturating_sub(self.header.start_ns) as f64)
    }

    /// How the recording stands, and up to when it is all there.
    fn journal_notes(&self) -> Vec<Note> {
        let replay = &self.replay;
        let status = match (replay.status, &replay.liveness) {
            (Status::Finished, _) => None,
            (Status::Running, _) => Some("the process is still recording".into()),
            (_, Liveness::Unknown(why)) => Some(format!(
                "the process may still be recording: it is out of sight from here, and {}",
                Escaped(why)
            )),
            (Status::Unwritten, _) => Some("the process ended while its journal could not be written".into()),
            _ if replay.damage.is_some() => None,
            _ => Some("the process ended without finishing its recording".into()),
        };
        let damage = replay
            .damage
            .iter()
            .map(|damage| format!("the journal is read only up to a fault: {}", Escaped(damage)));
        let missing =
            replay.missing.iter().map(|what| format!("the journal may lack its end: {}", Escaped(what)));
        let mut notes = Vec::from_iter(status.into_iter().chain(damage).chain(missing));
        if replay.damage.is_some() || !replay.missing.is_empty() {
            let lost =
                replay.outages.iter().find(|outage| outage.has_lost_events()).map(|outage| outage.from_ns);
            notes.push(
                match replay.flushed_ns.map(|flushed| lost.map_or(flushed, |lost| lost.min(flushed))) {
                    Some(ns) => {
                        format!("the report is whole up to {}; later events may be missing", self.moment(ns))
                    }
                    None => "events from any time may be missing".into(),
                },
            );
        }
        notes.into_iter().map(|text| (ALL, text)).collect()
    }

    /// The stretches that the timeline lacks.
    fn gap_notes(&self) -> Vec<Note> {
        let replay = &self.replay;
        let is_exact = replay.status == Status::Finished
            && replay.damage.is_none()
            && !replay.outages.iter().any(Outage::has_lost_events);
        let limit = replay.folded.filter(|_| self.settings.writes_trace()).map(|(from, to)| {
            let profile = if is_exact { "and the profile is complete" } else { "which takes nothing from the profile" };
            let [from, to] = [from, to].map(|ns| self.moment(ns));
            let text = match self.settings.keep_slower_than.map(|it| duration(it.0.as_nanos() as f64)) {
                Some(slow) => format!(
                    "up to {to} the timeline has only calls of {slow} or more, the newest {} MB of them, {profile}",
                    SLOW_CALL_BYTES >> 20
                ),
                None => format!(
                    "the journal reached its size limit (OMNITRACE_PERFETTO_BUFFER_SIZE_KB): the timeline lacks {from} to {to}, {profile}"
                ),
            };
            (None, text)
        });
        let outage = |outage: &Outage| {
            let (from, to, error) =
                (self.moment(outage.from_ns), self.moment(outage.to_ns), Escaped(&outage.error));
            let start =
                format!("the journal could not be written for a time ({error}): between {from} and {to}");
            let Outage { lost_regions, lost_events, .. } = outage;
            if outage.has_lost_events() {
                Some((
                    ALL,
                    format!("{start}, {lost_regions} regions and {lost_events} other events were lost"),
                ))
            } else {
                let text =
                    format!("{start} the timeline lacks regions, which takes nothing from the profile");
                self.settings.writes_trace().then_some((None, text))
            }
        };
        limit.into_iter().chain(replay.outages.iter().filter_map(outage)).collect()
    }

    fn nameless_note(&self) -> Option<Note> {
        const LISTED: usize = 5;
        let files = self
            .nameless
            .iter()
            .take(LISTED)
            .map(|(file, why)| format!("{} ({})", Escaped(file), Escaped(why)));
        let more = if self.nameless.len() > LISTED { " and more files" } else { "" };
        let text = format!(
            "functions have no names or lines in {}{more}: put that build or its debug file in a folder, and \
             report again with --symbols FOLDER",
            Vec::from_iter(files).join(", ")
        );
        (!self.nameless.is_empty()).then_some((None, text))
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
        let expects_work = replay.status != Status::Finished && self.settings.roctracer_hip_activity;
        let counts = [
            (incomplete, None, "regions still open at the end, marked incomplete"),
            (replay.tallies.get(Tally::UNMATCHED_POPS), None, &unmatched),
            (
                replay.abandoned_spans(),
                REGIONS,
                "spans ended early as incomplete, past the limit of 500,000 open",
            ),
            (
                if expects_work { replay.unreported_launches() } else { 0 },
                None,
                "last launches whose work the GPU had not reported, as it was queued, running or held back",
            ),
            (replay.tree.too_deep, None, &too_deep),
            (
                replay.tree.past_limit,
                REGIONS,
                "regions counted under (other), past the limit of 4 million call paths",
            ),
        ];
        let tallies = TALLIES.iter().map(|&(tally, part, what)| (replay.tallies.get(tally), part, what));
        let counts = counts.into_iter().chain(tallies).filter(|&(count, ..)| count > 0);
        counts.map(|(count, part, what)| (part, format!("{what}: {count}"))).collect()
    }

    fn outlived(&self) -> Option<Note> {
        let ids = self.replay.facts.keys().filter_map(|key| key.strip_prefix(OUTLIVED)?.parse().ok());
        let places = Vec::from_iter(ids.take(8).map(|id| self.replay.names.get(id)).map(|name| {
            let place =
                name.origin.as_ref().map(|it| format!(" at {}:{}", Escaped(&it.file).cut(120), it.line));
            format!("`{}`{}", Escaped(&name.text).cut(80), place.unwrap_or_default())
        }));
        let text = format!(
            "the times of {} are wrong: a guard outlived the region around it, and was ended with that. If it is held across \
             `.await`, put #[omnitrace::instrument] on the async fn, or wrap the future in omnitrace::in_region",
            places.join(", ")
        );
        (!places.is_empty()).then_some((None, text))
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

    fn estimated(&self) -> Option<Note> {
        const LISTED: usize = 5;
        let tree = &self.replay.tree;
        let labels = BTreeSet::from_iter(
            tree.estimates().filter_map(|it| Some(tree.nodes().get(it.0 as usize)?.label)),
        );
        let name = |&label: &u32| format!("`{}`", Escaped(&self.replay.names.get(label).text).cut(80));
        let more = if labels.len() > LISTED {
            format!(" and {} more", labels.len() - LISTED)
        } else {
            String::new()
        };
        let text = format!(
            "most calls of {}{more} were counted and not timed (OMNITRACE_OVERHEAD_BUDGET): the counts are exact, their times and \
             their callers' self times are estimates, and the timeline lacks them",
            Vec::from_iter(labels.iter().take(LISTED).map(name)).join(", ")
        );
        (!labels.is_empty()).then_some((None, text))
    }

    fn waited(&self) -> Option<Note> {
        let waited = self.replay.tallies.get(Tally::WAITED_NS);
        let text = format!("threads waited {} in all for the journal to be written", duration(waited as f64));
        (waited >= NOTABLE_WAIT_NS).then_some((None, text))
    }
}
