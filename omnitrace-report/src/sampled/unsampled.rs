//! The CPU time that no sample stands for.

use omnitrace_journal::format::tally::Tally;
use omnitrace_journal::replay::Replay;

use crate::units::duration;

/// Less is within what counting by samples is off by.
const NOTABLE_SHARE: f64 = 0.05;
const NOTABLE_NS: f64 = 20e6;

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

/// What is missing, and why.
pub fn note(replay: &Replay) -> Option<String> {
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
