//! Some ranks or threads have more to do than others.

use std::collections::BTreeMap;

use omnitrace_report::duration;

use super::case::{Case, capitalized, largest};
use super::finding::{Culprit, Finding};
use super::losses::{Loss, Reason, crew};
use crate::efficiency::Worker;

/// How one activity is spread.
struct Spread {
    loss: Loss,
    culprit: Culprit,
    most_ns: f64,
    mean_ns: f64,
    workers: usize,
}

pub fn find(case: &Case<'_>, losses: &[Loss]) -> Vec<Finding> {
    let mut by_culprit = BTreeMap::<Culprit, Vec<Spread>>::new();
    for &loss in losses.iter().filter(|it| matches!(it.reason, Reason::Uneven | Reason::SlowStage)) {
        if let Some(spread) = spread(case, loss) {
            by_culprit.entry(spread.culprit).or_default().push(spread);
        }
    }
    by_culprit.into_iter().map(|(culprit, spreads)| finding(case, culprit, spreads)).collect()
}

fn spread(case: &Case<'_>, loss: Loss) -> Option<Spread> {
    let crew = match loss.reason {
        Reason::SlowStage => Vec::from_iter(case.team.workers.iter().map(|it| (it, it.busy_ns))),
        _ => crew(case, loss.activity),
    };
    let mean = |part: &[(&Worker, f64)]| part.iter().map(|it| it.1).sum::<f64>() / part.len() as f64;
    let own = |worker: &Worker| worker.work_ns.get(&loss.activity).copied().unwrap_or(0.0);
    let &(top, most_ns) = crew.iter().rev().max_by(|a, b| own(a.0).total_cmp(&own(b.0)))?;
    let ranks = Vec::from_iter(crew.chunk_by(|a, b| a.0.process == b.0.process));
    let (mean_ns, rank_ns) = (mean(&crew), mean(ranks.iter().find(|it| it[0].0.process == top.process)?));
    let above_ns = most_ns - mean_ns;
    let thread = case.doer(top, loss.activity);
    let (culprit, most_ns) = match thread {
        // The last is now one and now another.
        _ if above_ns < loss.ns / 2.0 => (Culprit::default(), most_ns),
        Some(id) if most_ns - rank_ns > 0.6 * above_ns => {
            let is_alike = |rank: &&[(&Worker, f64)]| {
                let is_heavy = |it: &&(&Worker, f64)| it.1 - mean_ns > 0.8 * above_ns;
                rank.iter()
                    .filter(is_heavy)
                    .any(|it| case.doer(it.0, loss.activity).is_some_and(|it| it.thread == id.thread))
            };
            let everywhere = ranks.len() > 1 && ranks.iter().all(is_alike);
            (
                if everywhere {
                    Culprit { thread: Some(id.thread), ..Culprit::default() }
                } else {
                    case.thread(id)
                },
                most_ns,
            )
        }
        None if most_ns - rank_ns > 0.6 * above_ns => (case.rank(top.process), most_ns),
        _ => (case.rank(top.process), rank_ns),
    };
    Some(Spread { loss, culprit, most_ns, mean_ns, workers: crew.len() })
}

fn finding(case: &Case<'_>, culprit: Culprit, mut spreads: Vec<Spread>) -> Finding {
    spreads.sort_by(|a, b| b.loss.ns.total_cmp(&a.loss.ns));
    let (_, first_ns, saving_ns) =
        largest(spreads.iter().map(|it| it.loss.ns).enumerate()).unwrap_or_default();
    let (first, workers, who) = (spreads[0].loss, case.workers_are(), case.who(culprit));
    let others = if culprit.thread.is_none() && culprit.rank.is_some() { "ranks" } else { workers };
    let place = case.name(first.activity);
    let text = match &who {
        Some(who) => {
            let mostly = if first_ns < 0.9 * saving_ns { "above all " } else { "" };
            format!("{} has more to do than the other {others}, {mostly}in {place}.", capitalized(who))
        }
        None => {
            format!("The {workers} take unequal times for {place}, and each time all wait for the slowest.")
        }
    };
    let line = |it: &Spread| {
        let (name, most, mean) = (case.name(it.loss.activity), duration(it.most_ns), duration(it.mean_ns));
        let mean = format!("{mean} on average over {} {workers}", it.workers);
        match &who {
            Some(who) if it.loss.reason == Reason::SlowStage => {
                format!("{who} is busy for {most}, against {mean}")
            }
            Some(who) => format!("{name} takes {most} on {who}, against {mean}"),
            None => format!("{}, against {mean}", case.on_path(it.loss.activity)),
        }
    };
    let mut evidence =
        Vec::from_iter(spreads.iter().take(3).filter(|it| it.loss.ns >= first_ns / 10.0).map(line));
    evidence.dedup();
    evidence.extend(case.waiting_for(culprit, |_| true));
    Finding {
        kind: "imbalance",
        region: case.region(first.activity),
        culprit,
        saving_ns: saving_ns as u64,
        text,
        fix: "the same work were spread evenly".into(),
        evidence,
        more: case.view(first.activity),
    }
}
