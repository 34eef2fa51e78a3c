//! What a prediction takes for granted, and what in a run speaks against that.

use omnitrace_report::Escaped;

use super::change::{Found, Subject};
use super::limit::PathPart;
use super::waits::Dependencies;
use crate::stream::Awaited::*;
use crate::timelines::Timelines;

/// A function with fewer samples has a time that is uncertain by a tenth or more.
const ENOUGH_SAMPLES: u64 = 100;
/// Threads that wait for a CPU for this part of the time that they run are crowded.
const CROWDED: f64 = 0.25;

/// Those that concern this run.
pub fn of(timelines: &Timelines<'_>, found: &[Found], seen: &Dependencies) -> Vec<&'static str> {
    let names = |subject| found.iter().any(|it| it.subject == Some(subject));
    let awaits = |kinds: &[_]| kinds.iter().any(|it| seen.awaited.contains(it));
    let (stream, has_threads) = (&timelines.stream, !seen.tied.is_empty());
    let all = [
        (true, "All else takes as long as it did, and the same threads do the same work in the same order."),
        (
            names(Subject::Region),
            "A region's work shrinks evenly, with that of the regions in it. The waits in it follow what they wait for.",
        ),
        (
            names(Subject::Wait),
            "Of a call that waits, only the time after the last thing that it needs is shortened.",
        ),
        (
            names(Subject::Function),
            "A function's time, with what it calls, is estimated from samples, and spread over the stretches of work that are alike.",
        ),
        (true, "A wait that no hook sees, such as a spin, a sleep or a read from a pipe, counts as work."),
        (
            has_threads,
            "A lock that was free and a queue that was neither empty nor full left no record, so they never block. If they would, the gain is less.",
        ),
        (
            awaits(&[Fork, Tasks, Condition]),
            "Work is not handed out anew. A pool or a dynamic schedule that would even out the new loads gains more.",
        ),
        (
            awaits(&[Flow]),
            "Before the end of a flow a thread is idle: since its last region, or in that region if the flow began as it ended.",
        ),
        (
            stream.uses_mpi.contains(&true),
            "Messages find the same receives, and take as long. A send of up to 16 KiB that did not wait never will, unless it is synchronous.",
        ),
        (
            stream.uses_devices.contains(&true),
            "Kernels keep their speed whatever runs beside them. They follow their launches, streams and events, and other work only where they were seen to.",
        ),
        (
            stream.device_ranks.iter().any(Option::is_some),
            "The kernels of a collective operation that ran at the same time all need one another.",
        ),
        (seen.on_cue[0] > 0, "A background thread that shows no work ends when it is told to."),
    ];
    all.into_iter().filter(|it| it.0).map(|it| it.1).collect()
}

/// A line if what limits the gain may be a thread that only passes the time.
pub fn doubt_of_limit(part: &PathPart) -> Option<String> {
    (!part.is_work && part.whose.thread.is_some_and(|it| it != 0)).then(|| {
        format!(
            "what limits the gain is no marked work; if {} only passes the time until it is told to go on, the gain is more",
            part.whose.text
        )
    })
}

/// A line for each reason to trust this prediction less.
pub fn doubts(
    timelines: &Timelines<'_>,
    found: &[Found],
    seen: &Dependencies,
    unmet_kernels: u64,
) -> Vec<String> {
    let mut lines = Vec::new();
    for found in found.iter().filter(|it| it.subject == Some(Subject::Function) && it.count < ENOUGH_SAMPLES)
    {
        let name = Escaped(found.names.first().map_or("", |it| it)).cut(100);
        let (count, error) = (found.count, 100.0 / (found.count as f64).sqrt());
        lines.push(format!(
            "samples of `{name}`: only {count}, so its time is uncertain by about {error:.0}%; record a longer run, or mark it as a region"
        ));
    }
    if let [_, busy @ (1..)] = seen.on_cue {
        lines.push(format!(
            "threads that use a CPU, have no regions and end just as they are joined: {busy}; they are taken to poll for a \
             library until they are told to leave. If they do the program's work, mark that"
        ));
    }
    if unmet_kernels > 0 {
        lines.push(format!(
            "kernels of collective operations whose partners were not found: {unmet_kernels}; any waiting in them keeps its length, so the gain may be more"
        ));
    }
    let threads = timelines.members.iter().flat_map(|&it| timelines.outlines[it as usize].threads.values());
    let (cpu_ns, queued_ns) = threads
        .filter_map(|it| it.scheduling.as_ref())
        .fold((0.0, 0.0), |sums, it| (sums.0 + it.cpu_ns as f64, sums.1 + it.runnable_ns as f64));
    if queued_ns > CROWDED * cpu_ns.max(timelines.elapsed_ns() as f64) {
        lines.push(format!(
            "the threads waited for a CPU for {:.0}% of the time that they wanted one; less work would free cores for the others, which the replay leaves out",
            100.0 * queued_ns / (cpu_ns + queued_ns)
        ));
    }
    lines
}
