//! One region is most of a serial run. Work that a team shares evenly is no fault.

use omnitrace_report::duration;

use super::blocked;
use super::case::{Case, capitalized};
use super::finding::{Culprit, Finding};
use super::losses::Loss;
use crate::activity::Sort;

/// A hot spot has this many times the next activity's time on the path.
const STANDS_OUT: f64 = 3.0;
/// Without a rival of this part of the run, a region is simply the program.
const RIVAL: f64 = 0.01;

pub fn find(case: &Case<'_>, _: &[Loss]) -> Vec<Finding> {
    if case.team.workers.len() > 1 {
        return Vec::new();
    }
    let is_named = |at: &usize| matches!(case.sort(*at), Sort::Region | Sort::Function | Sort::Device);
    let mut named = Vec::from_iter((0..case.times.activities.len()).filter(is_named));
    let running_ns = |at: usize| case.times.path_ns[at] as f64 - blocked::time_ns(case, at);
    named.sort_by(|&a, &b| running_ns(b).total_cmp(&running_ns(a)));
    let [first, second, ..] = named[..] else { return Vec::new() };
    let ([first_ns, second_ns], runtime_ns) = ([first, second].map(running_ns), case.team.runtime_ns);
    if first_ns < (runtime_ns / 2.0).max(STANDS_OUT * second_ns) || second_ns < RIVAL * runtime_ns {
        return Vec::new();
    }
    // Only the host's work can hide behind that on a device.
    let hidden_ns = if case.sort(first) == Sort::Device { case.team.most_busy_ns() } else { 0.0 };
    let (name, share) = (case.name(first), 100.0 * first_ns / runtime_ns);
    vec![Finding {
        kind: "hot_spot",
        region: case.region(first),
        culprit: Culprit::default(),
        saving_ns: first_ns.min(runtime_ns - hidden_ns) as u64,
        text: format!(
            "{} is {share:.0}% of the run, so that is where faster code would pay.",
            capitalized(&name)
        ),
        fix: "it took no time".into(),
        evidence: vec![format!(
            "{}; next is {} with {}",
            case.on_path(first),
            case.name(second),
            duration(second_ns)
        )],
        more: case.view(first),
    }]
}
