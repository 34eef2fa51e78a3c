//! What a recording cannot tell, and how to record it.

use super::other_processes;
use crate::critical_path::CriticalPath;
use crate::stream::Awaited;

/// A kind of wait that has less of the run hides nothing of note.
const NOTABLE_PART: u64 = 20;

/// A line for each reason why the path, and all that follows from it, may be short of the truth.
pub fn missing(path: &CriticalPath<'_>) -> Vec<String> {
    let (timelines, waits) = (path.timelines, &path.waits);
    let outlines = || timelines.members.iter().map(|&it| (it as usize, &timelines.outlines[it as usize]));
    let mut notes = Vec::<(&String, usize, usize)>::new();
    for (process, note) in
        outlines().flat_map(|(at, outline)| outline.notes.iter().map(move |note| (at, note)))
    {
        match notes.iter_mut().take(64).find(|known| known.0 == note) {
            Some(known) => known.2 += 1,
            None => notes.push((note, process, 0)),
        }
    }
    const MOST_NOTES: usize = 8;
    let left_out = notes.len().saturating_sub(MOST_NOTES);
    let mut lines = Vec::from_iter(notes.into_iter().take(MOST_NOTES).map(|(note, process, more)| {
        match (timelines.run.processes[process].label(), more) {
            _ if timelines.members.len() == 1 => note.clone(),
            (label, 0) => format!("{label}: {note}"),
            (label, more) => format!("{label} and {more} more: {note}"),
        }
    }));
    lines.extend(
        (left_out > 0).then(|| format!("`omnitrace report` has {left_out} more notes on the journals")),
    );

    if outlines().any(|it| !it.1.keeps_timeline && it.1.gap.is_some()) {
        lines.push("only a profile was kept, and waits need the timeline: record with --trace".into());
    } else if !timelines.blind.is_empty() {
        lines.push("the answers are for the part of the timeline that was kept".into());
    }
    lines.extend(other_processes::note(timelines));
    if let Some(rank) = timelines.absent_rank() {
        lines.push(format!(
            "rank {rank} has no journal here: it is not judged, and may be the one that the others wait for"
        ));
    }
    lines.extend(timelines.stream.matching.notes());
    lines.extend(waits.collectives.note());

    let is_notable = |ns: u64| ns > timelines.elapsed_ns() / NOTABLE_PART;
    if is_notable(waits.without_causes_ns(Awaited::is_in_mpi)) {
        lines.push("no MPI call has a known cause, so the path stays on the rank that waited least".into());
    }
    for (awaited, what) in [(Awaited::Barrier, "barriers"), (Awaited::Lock, "locks")] {
        if is_notable(waits.without_causes_ns(|it| it == awaited)) {
            lines.push(format!(
                "the journal does not say whom {what} waited for: record again, with --trace-thread-waits"
            ));
        }
    }
    if !waits.any() && outlines().any(|it| it.1.threads.len() > 1) {
        lines.push(
            "no waits between threads were recorded; run the program under `omnitrace run`, or mark flows"
                .into(),
        );
    }
    lines
}
