//! What an answer leaves out where a run has several processes that are not ranks.

use std::collections::BTreeMap;

use omnitrace_report::{Escaped, duration};

use crate::main_process::weights;
use crate::timelines::Timelines;

/// Other processes are not worth a word if they have less than this part of the chosen one's weight.
const NOTABLE_PART: u64 = 10;
const MOST_PROGRAMS: usize = 4;

/// Says which programs have the time.
pub fn note(timelines: &Timelines<'_>) -> Option<String> {
    let (outlines, processes) = (&timelines.outlines, &timelines.run.processes);
    let chosen =
        timelines.members.first().filter(|&&it| timelines.rank(it).is_none()).map(|&it| it as usize)?;
    let weights = weights(outlines);
    let others_ns = weights.iter().fold(0, |sum: u64, &ns| sum.saturating_add(ns)) - weights[chosen];
    (others_ns > weights[chosen] / NOTABLE_PART).then_some(())?;

    let mut by_program = BTreeMap::<&str, (f64, usize)>::new();
    for (process, &ns) in processes.iter().zip(&weights) {
        let sum = by_program.entry(process.header().program()).or_default();
        *sum = (sum.0 + ns as f64, sum.1 + 1);
    }
    let mut programs = Vec::from_iter(by_program);
    programs.sort_by(|a, b| b.1.0.total_cmp(&a.1.0));
    let least_ns = programs[0].1.0 / 100.0;
    let parts =
        programs.iter().take(MOST_PROGRAMS).filter(|it| it.1.0 >= least_ns).map(|&(name, (ns, count))| {
            let count = if count > 1 { format!(" in {count} processes") } else { String::new() };
            format!("{} {}{count}", Escaped(name).cut(40), duration(ns))
        });
    let times = || outlines.iter().map(|it| &it.time);
    let whole_ns = times().map(|it| it.end).max()? - times().map(|it| it.start).min()?;
    Some(format!(
        "this is about {} alone, since waits between processes are followed only through MPI; all {} took {}, with: {}",
        processes[chosen].label(),
        processes.len(),
        duration(whole_ns as f64),
        Vec::from_iter(parts).join(", ")
    ))
}
