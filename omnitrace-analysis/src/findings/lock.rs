//! Threads take turns at work that they do while they hold a lock.

use omnitrace_report::{Escaped, duration};

use super::case::{Case, largest};
use super::finding::{Culprit, Finding};
use super::losses::{Loss, Reason};
use crate::activity::Sort;
use crate::stream::{Awaited, ThreadId};

pub fn find(case: &Case<'_>, losses: &[Loss]) -> Vec<Finding> {
    finding(case, losses).into_iter().collect()
}

fn finding(case: &Case<'_>, losses: &[Loss]) -> Option<Finding> {
    let locked = losses.iter().filter(|it| it.reason == Reason::Locked);
    let (activity, _, lost_ns) = largest(locked.map(|it| (it.activity, it.ns)))?;
    let held = case.held(|it| it == Awaited::Lock);
    let own = || held.iter().filter(|it| it.activity == activity);
    let (holder, _, held_ns) = largest(own().map(|it| (it.holdup.holder.as_deref(), it.ns)))?;
    let (process, process_ns, _) = largest(own().map(|it| (it.by.process, it.ns)))?;
    let ((_, thread), thread_ns, _) = largest(own().map(|it| ((it.by.process, it.by.thread), it.ns)))?;
    let culprit = match () {
        _ if thread_ns > 0.8 * held_ns => case.thread(ThreadId { process, thread }),
        _ if process_ns > 0.8 * held_ns => case.rank(process),
        _ => Culprit::default(),
    };

    // The time from an unlock until the next thread runs would be gone as well.
    let calls = Vec::from_iter(held.iter().map(|it| &*case.path.timelines.stream.names[it.holdup.call].text));
    let activities = case.times.activities.iter().zip(&case.times.path_ns);
    let in_calls = activities.filter(|it| it.0.sort == Sort::Overhead && calls.contains(&&*it.0.name));
    let handover_ns = in_calls.map(|it| *it.1).sum::<u64>() as f64;

    let place = holder.filter(|_| case.sort(activity) == Sort::Unmarked);
    let name = place.map_or(case.name(activity), |it| format!("`{}`", Escaped(it).cut(100)));
    let text = match (culprit.thread, case.who(culprit)) {
        (Some(_), Some(who)) => format!("Threads wait for a lock that {who} holds during {name}."),
        (_, Some(rank)) => {
            format!("The threads of {rank} take turns at {name}, since they hold a lock during it.")
        }
        _ => format!("The threads take turns at {name}, since they hold a lock during it."),
    };
    let mut evidence =
        vec![format!("for {} of the critical path, the next thread waited for the lock", duration(held_ns))];
    evidence.extend(case.waiting_for(culprit, |it| it == Awaited::Lock));
    evidence.extend(holder.map(|it| format!("it is released in {}", Escaped(it).cut(120))));
    Some(Finding {
        kind: "lock",
        region: place.map_or(case.region(activity), Into::into),
        culprit,
        saving_ns: (lost_ns + handover_ns) as u64,
        text,
        fix: "that work were done without the lock".into(),
        evidence,
        more: case.view(activity),
    })
}
