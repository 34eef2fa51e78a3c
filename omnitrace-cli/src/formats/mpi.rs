//! A report's two tables on MPI: its calls by the region that made them, and who sends how much to whom.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use omnitrace_analysis::Run;
use omnitrace_analysis::mpi_calls::MpiCalls;
use omnitrace_analysis::stream::Traffic;
use omnitrace_report::{Escaped, duration, size};

use super::table::Table;

/// A job of up to so many ranks has a matrix. A larger one has its largest pairs.
const MOST_IN_MATRIX: u32 = 8;

pub fn calls(of: &MpiCalls, run: &Run, most: usize) -> Option<Table> {
    let rows = of.rows();
    let share = |ns: f64| format!("{:.1}%", 100.0 * ns / of.lives_ns.max(1.0));
    let title = format!("MPI has {} of the ranks' time", share(rows.iter().map(|it| it.total_ns).sum()));
    let rows = rows.iter().map(|it| {
        let caller = it.caller.as_ref().map(|it| format!(" in {}", Escaped(it).cut(60))).unwrap_or_default();
        let (name, whose) =
            (format!("{}{caller}", Escaped(&it.name).cut(60)), run.processes[it.most_in].label());
        vec![
            duration(it.total_ns),
            share(it.total_ns),
            it.calls.to_string(),
            duration(it.most_ns),
            whose,
            name,
        ]
    });
    Table::new(title, &["total", "share", "calls", "max", "on", "call"], rows, most)
}

/// `is_whole` is false if a part of the timeline was not kept.
pub fn traffic(pairs: &[Traffic], is_whole: bool, most: usize) -> Option<Table> {
    let sum = |of: fn(&Traffic) -> u64| pairs.iter().map(of).fold(0, u64::saturating_add);
    let part = if is_whole { "" } else { ", in the part of the timeline that was kept" };
    let title = format!("{} sent in {} messages{part}", size(sum(|it| it.bytes)), sum(|it| it.messages));
    let last = pairs.iter().map(|it| it.from.max(it.to)).max()?;
    if last < MOST_IN_MATRIX {
        let bytes = BTreeMap::from_iter(pairs.iter().map(|it| ((it.from, it.to), it.bytes)));
        let head = Vec::from_iter((0..=last).map(|to| format!("to {to}")).chain(["from".into()]));
        let head = Vec::from_iter(head.iter().map(String::as_str));
        let cell = |pair| bytes.get(&pair).map_or("-".into(), |&it| size(it));
        let row = |from| (0..=last).map(|to| cell((from, to))).chain([format!("rank {from}")]).collect();
        return Table::new(title, &head, (0..last + 1).map(row), usize::MAX);
    }
    let mut pairs = Vec::from_iter(pairs);
    pairs.sort_by_key(|it| Reverse((it.bytes, it.messages)));
    let rows = pairs
        .iter()
        .map(|it| vec![size(it.bytes), it.messages.to_string(), format!("rank {} to {}", it.from, it.to)]);
    Table::new(title, &["bytes", "messages", "pair"], rows, most)
}
