//! The CPU time that no sample stands for, and what else the samples lack.

use omnitrace_journal::format::tally::Tally;
use omnitrace_journal::replay::{Replay, Step};

use crate::units::duration;

/// Less is within what counting by samples is off by.
const NOTABLE_SHARE: f64 = 0.05;
const NOTABLE_NS: f64 = 20e6;
/// The first samples of a run are slow, and put off a few.
const NOTABLE_SAMPLES: f64 = 200.0;

const REASONS: [(Tally, &str); 4] = [
    (Tally::CPU_OUTSIDE_SAMPLING_NS, "outside the time of sampling"),
    (Tally::CPU_LEFT_OUT_NS, "in threads that OMNITRACE_SAMPLING_TIDS leaves out"),
    (Tally::CPU_BLOCKING_NS, "in threads that block the sampler's signal"),
    (Tally::CPU_WITHOUT_TIMER_NS, "in threads for which the system had no timer"),
];
const OTHERWISE: &str = "in threads that ended before their next sample, or in long system calls";

/// How much of it there is by the kernel's count, if that is notable and the replay has all the samples.
pub fn ns(replay: &Replay) -> Option<f64> {
    let all_ns = replay.tallies.get(Tally::CPU_NS) as f64;
    let ns = all_ns - replay.samples.nodes().iter().map(|it| it.cpu_ns as f64).sum::<f64>();
    (!replay.samples.is_excerpt() && ns >= NOTABLE_NS.max(NOTABLE_SHARE * all_ns)).then_some(ns)
}

/// What the samples lack, and why.
pub fn notes(replay: &Replay) -> impl Iterator<Item = String> + use<> {
    [time_note, rate_note, unknown_note, thread_note].map(|note| note(replay)).into_iter().flatten()
}

fn time_note(replay: &Replay) -> Option<String> {
    let (ns, all_ns) = (ns(replay)?, replay.tallies.get(Tally::CPU_NS) as f64);
    let mut parts = Vec::from_iter(REASONS.map(|(tally, why)| (replay.tallies.get(tally) as f64, why)));
    parts.push((ns - parts.iter().map(|it| it.0).sum::<f64>(), OTHERWISE));
    let parts =
        parts.iter().filter(|it| it.0 >= ns / 10.0).map(|it| format!("{} {}", duration(it.0.min(ns)), it.1));
    Some(format!(
        "{:.0}% of the {} of CPU time is not sampled: {}",
        100.0 * ns / all_ns,
        duration(all_ns),
        Vec::from_iter(parts).join("; ")
    ))
}

/// That the rate was lower than the one asked for, if it was notably so.
fn rate_note(replay: &Replay) -> Option<String> {
    let put_off = replay.tallies.get(Tally::SAMPLES_PUT_OFF) as f64;
    let share = put_off / (put_off + replay.samples.nodes().iter().map(|it| it.count as f64).sum::<f64>());
    (!replay.samples.is_excerpt() && put_off >= NOTABLE_SAMPLES && share >= NOTABLE_SHARE).then(|| {
        format!(
            "{:.0}% of the samples were left out, since these stacks take too long to unwind at this rate; the \
             others stand for their time",
            100.0 * share
        )
    })
}

fn unknown_note(replay: &Replay) -> Option<String> {
    let nodes = replay.samples.nodes();
    // Whether a path has no frame that is known. Parents come first.
    let mut is_blank = Vec::with_capacity(nodes.len());
    for node in nodes {
        let is_known = matches!(node.step, Step::Frame(1..));
        is_blank.push(!is_known && is_blank.get(node.parent as usize).copied().unwrap_or(true));
    }
    let unknown = nodes.iter().zip(is_blank).filter(|it| it.1);
    let ns = unknown.map(|it| it.0.wall_ns as f64).sum::<f64>();
    (ns >= NOTABLE_NS.max(NOTABLE_SHARE * nodes.iter().map(|it| it.wall_ns as f64).sum::<f64>())).then(|| {
        format!("samples for {} have no names, since the mapping of their code was not seen", duration(ns))
    })
}

fn thread_note(replay: &Replay) -> Option<String> {
    let text = "gauges were not read and stacks were not sampled, since no thread could be started for that";
    (replay.tallies.get(Tally::UNSTARTED_SERVICES) > 0).then(|| text.into())
}
