//! A rank does other work before it sends or receives, and those who wait for that could be at work meanwhile.

use std::collections::BTreeMap;

use omnitrace_report::duration;

use super::case::{Case, capitalized, largest};
use super::finding::{Culprit, Finding, View};
use super::losses::{Loss, Reason};
use crate::critical_path::ActivityId;
use crate::stream::Awaited;

pub fn find(case: &Case<'_>, losses: &[Loss]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (reason, awaited, kind, verb) in [
        (Reason::LateSend, Awaited::Message, "late_sender", "send"),
        (Reason::LateReceive, Awaited::Receiver, "late_receiver", "receive"),
    ] {
        let held = case.held(|it| it == awaited);
        let mut groups = BTreeMap::<Culprit, Vec<(ActivityId, f64)>>::new();
        for loss in losses.iter().filter(|it| it.reason == reason) {
            let ranks =
                held.iter().filter(|it| it.activity == loss.activity).map(|it| (it.by.process, it.ns));
            let culprit = largest(ranks).filter(|it| it.1 > 0.6 * it.2).map(|it| case.rank(it.0));
            groups.entry(culprit.unwrap_or_default()).or_default().push((loss.activity, loss.ns));
        }
        for (culprit, parts) in groups {
            let Some((activity, _, saving_ns)) = largest(parts) else { continue };
            let held_ns: f64 = held.iter().filter(|it| it.activity == activity).map(|it| it.ns).sum();
            let name = case.name(activity);
            let text = match case.who(culprit) {
                Some(who) => {
                    format!("{} {verb}s late: others wait while it is still in {name}.", capitalized(&who))
                }
                None => format!("The ranks take turns: each waits for another to {verb} after {name}."),
            };
            let on_path =
                format!("{}, and is waited for during {}", case.on_path(activity), duration(held_ns));
            findings.push(Finding {
                kind,
                region: case.region(activity),
                culprit,
                saving_ns: saving_ns as u64,
                text,
                fix: format!("the {verb} came before that work"),
                evidence: [on_path]
                    .into_iter()
                    .chain(case.waiting_for(culprit, |it| it == awaited))
                    .collect(),
                more: View::Timeline,
            });
        }
    }
    findings
}
