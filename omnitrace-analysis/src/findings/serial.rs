//! One rank or thread works while the others idle.

use std::collections::BTreeMap;

use super::case::{Case, capitalized, largest};
use super::finding::{Culprit, Finding};
use super::losses::{Loss, Reason};
use crate::activity::Sort;
use crate::critical_path::ActivityId;
use crate::stream::ThreadId;

pub fn find(case: &Case<'_>, losses: &[Loss]) -> Vec<Finding> {
    // Unmarked code falls into many pieces, which are one matter to whoever fixes it.
    let mut groups = BTreeMap::<_, Vec<(ActivityId, f64)>>::new();
    for loss in losses.iter().filter(|it| matches!(it.reason, Reason::Serial | Reason::SerialInRanks)) {
        let region =
            (case.sort(loss.activity) == Sort::Region && case.is_notable(loss.ns)).then_some(loss.activity);
        groups.entry((culprit(case, loss), region)).or_default().push((loss.activity, loss.ns));
    }
    let finding = |((culprit, _), mut parts): ((Culprit, _), Vec<(ActivityId, f64)>)| {
        parts.sort_by(|a, b| b.1.total_cmp(&a.1));
        let (activity, first_ns, saving_ns) = largest(parts.iter().copied())?;
        let (count, workers) = (case.team.workers.len(), case.workers_are());
        let who = capitalized(&case.who(culprit).unwrap_or(format!("one of the {workers} at a time")));
        let more = if first_ns < 0.9 * saving_ns { " and more" } else { "" };
        let shown = parts.iter().take(3).filter(|it| it.1 >= first_ns / 10.0);
        Some(Finding {
            kind: "serial",
            region: case.region(activity),
            culprit,
            saving_ns: saving_ns as u64,
            text: format!(
                "{who} runs {}{more} alone, while the other {workers} are idle.",
                case.name(activity)
            ),
            fix: format!("all {count} {workers} shared that work"),
            evidence: shown.map(|it| case.on_path(it.0)).chain(case.waiting_for(culprit, |_| true)).collect(),
            more: case.view(activity),
        })
    };
    groups.into_iter().filter_map(finding).collect()
}

fn culprit(case: &Case<'_>, loss: &Loss) -> Culprit {
    let shares = case.times.threads.iter().filter_map(|it| Some((it.id, it.shares.get(&loss.activity)?)));
    let shares = Vec::from_iter(shares.map(|(id, share)| (id, share.total_ns as f64)));
    let most = |top: Option<((u32, u32), f64, f64)>| top.filter(|it| it.1 > 0.6 * it.2).map(|it| it.0);
    let thread = most(largest(shares.iter().map(|(id, ns)| ((id.process, id.thread), *ns))));
    let rank = most(largest(shares.iter().map(|(id, ns)| ((id.process, 0), *ns))));
    let number = most(largest(shares.iter().map(|(id, ns)| ((0, id.thread), *ns))));
    match (loss.reason, thread, rank) {
        (Reason::SerialInRanks, ..) => Culprit { thread: number.map(|it| it.1), ..Culprit::default() },
        (_, Some((process, thread)), _) => case.thread(ThreadId { process, thread }),
        (_, None, rank) => rank.map(|it| case.rank(it.0)).unwrap_or_default(),
    }
}
