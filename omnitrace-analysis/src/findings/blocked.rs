//! The path goes through calls that sleep or wait for the outside: a disk, a socket, a timer, another process.
//!
//! Other findings must not take that time for work. Nothing records what ends such a wait.

use std::collections::BTreeMap;

use omnitrace_journal::replay::NoTimeline;
use omnitrace_report::{Escaped, duration};

use super::case::{Case, capitalized, largest};
use super::finding::{Culprit, Finding, View};
use crate::critical_path::ActivityId;

pub const KIND: &str = "blocked";

/// Any program waits a little for its input and output.
const LEAST_SHARE: f64 = 0.2;
/// So much of a time is as good as all of it.
const MOST: f64 = 0.8;

/// How much of an activity's time on the path was off the CPU.
pub fn time_ns(case: &Case<'_>, activity: ActivityId) -> f64 {
    let (timelines, calls) = (case.path.timelines, case.times.blocked.get(&activity));
    let Some(calls) = calls.filter(|_| case.sort(activity).is_work()) else { return 0.0 };
    let runnable_ns =
        timelines.members.iter().map(|&it| timelines.outlines[it as usize].sampled_runnable_ns).max();
    calls.values().sum::<u64>().saturating_sub(runnable_ns.unwrap_or(0)).min(case.times.path_ns[activity])
        as f64
}

/// That time by the C library's function, where one is on the stack.
fn by_call<'a>(case: &Case<'a>, activity: ActivityId) -> impl Iterator<Item = (Option<&'a str>, f64)> {
    let calls = &case.times.blocked[&activity];
    let part = time_ns(case, activity) / calls.values().sum::<u64>().max(1) as f64;
    calls.iter().map(move |(call, &ns)| (call.as_deref().map(public_name), part * ns as f64))
}

fn place(call: Option<&str>) -> String {
    call.map_or("the kernel".into(), |it| format!("`{}`", Escaped(it).cut(60)))
}

/// The C library has several names for a function, and its debug file the most private ones.
fn public_name(call: &str) -> &str {
    let call = call.trim_start_matches("__GI_").trim_start_matches('_');
    call.strip_prefix("libc_").unwrap_or(call).split('@').next().unwrap_or(call)
}

/// Adds evidence to the findings whose region waits, and with `may_add` a finding for each other call that takes long.
pub fn add(case: &Case<'_>, findings: &mut Vec<Finding>, may_add: bool) {
    let mut callers = BTreeMap::<_, Vec<_>>::new();
    for &activity in case.times.blocked.keys() {
        let region = case.region(activity);
        let Some(finding) = findings.iter_mut().find(|it| it.region == region) else {
            by_call(case, activity)
                .for_each(|(call, ns)| callers.entry(call).or_default().push((activity, ns)));
            continue;
        };
        if let Some((call, _, ns)) = largest(by_call(case, activity)).filter(|it| case.is_notable(it.2)) {
            let (name, time) = (case.name(activity), duration(ns));
            finding
                .evidence
                .push(format!("{name} is blocked for {time} of the path, most in {}", place(call)));
        }
    }
    findings.extend(
        callers.into_iter().filter(|_| may_add).filter_map(|(call, callers)| finding(case, call, callers)),
    );
}

fn finding(case: &Case<'_>, call: Option<&str>, mut callers: Vec<(ActivityId, f64)>) -> Option<Finding> {
    let all_ns: f64 = callers.iter().map(|it| it.1).sum();
    let share =
        Some(all_ns / case.team.runtime_ns).filter(|&it| it >= LEAST_SHARE && case.is_notable(all_ns))?;
    // A stack that could not be read has only the call itself.
    let is_unknown = |activity: ActivityId| Some(public_name(&case.times.activities[activity].name)) == call;
    callers.sort_by(|a, b| is_unknown(a.0).cmp(&is_unknown(b.0)).then(b.1.total_cmp(&a.1)));
    let (first, first_ns) = callers[0];
    let is_alone = first_ns >= MOST * all_ns && !is_unknown(first);
    let who = if is_alone { capitalized(&case.name(first)) } else { "The program".into() };
    let evidence = callers.iter().take(3).filter(|it| it.1 >= all_ns / 20.0).map(|&(activity, ns)| {
        let caller =
            if is_unknown(activity) { "callers that could not be read".into() } else { case.name(activity) };
        format!("{} of that is under {caller}", duration(ns))
    });
    let elsewhere = work_elsewhere(case, all_ns);
    let end = match elsewhere {
        Some(_) => ", while other threads or processes work",
        // Other ranks use their CPUs also as they wait, so nothing tells whether they are the cause.
        None if case.path.timelines.members.len() > 1 => "",
        None => ", which faster code would not shorten",
    };
    let evidence = evidence.filter(|_| !is_alone);
    Some(Finding {
        kind: KIND,
        region: case.region(first),
        culprit: Culprit::default(),
        saving_ns: all_ns as u64,
        text: format!("{who} is blocked in {} for {:.0}% of the run{end}.", place(call), 100.0 * share),
        fix: "it did not wait there, or other work were done meanwhile".into(),
        evidence: elsewhere.into_iter().chain(evidence).collect(),
        more: View::Samples,
    })
}

/// A line on the CPU time off the path, if there is enough of it to be what is waited for.
fn work_elsewhere(case: &Case<'_>, blocked_ns: f64) -> Option<String> {
    let timelines = Some(case.path.timelines).filter(|it| it.members.len() == 1)?;
    let all_blocked_ns: f64 = case.times.blocked.keys().map(|&it| time_ns(case, it)).sum();
    let cpu_times = timelines.outlines.iter().map(|it| it.cpu_ns as f64);
    let (busiest, _, cpu_ns) = largest(cpu_times.enumerate())?;
    let ns = Some(cpu_ns - (case.team.runtime_ns - all_blocked_ns).max(0.0))
        .filter(|&it| it >= MOST * blocked_ns)?;
    let process = &timelines.run.processes[busiest];
    let [_, by_cpu] = process.report(process.journal.replay(&mut NoTimeline)).sampled;
    let hottest = largest(by_cpu.rows.iter().map(|row| (by_cpu.name(row), row.exclusive.sum)));
    let (program, time) = (Escaped(process.header().program()).cut(40), duration(ns));
    let hottest = hottest.map_or(String::new(), |it| format!("`{}` of ", Escaped(it.0).cut(100)));
    Some(format!("they use {time} of CPU time; if it waits for them, begin with {hottest}{program}"))
}
