//! A report's two tables on MPI: its calls by the region that made them, and who sends how much to whom.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{Result, Write};

use omnitrace_analysis::Run;
use omnitrace_analysis::mpi_calls::MpiCalls;
use omnitrace_analysis::stream::Traffic;
use omnitrace_report::{Escaped, duration};
use serde_json::{Value, json};

/// A job of up to so many ranks has a matrix. A larger one has its largest pairs.
const MOST_IN_MATRIX: u32 = 8;

/// The last cell of each row names it.
pub struct Table {
    title: String,
    head: Vec<String>,
    rows: Vec<Vec<String>>,
    /// How many more there are.
    left_out: usize,
}

impl Table {
    fn new(
        title: String,
        head: &[&str],
        rows: impl ExactSizeIterator<Item = Vec<String>>,
        most: usize,
    ) -> Option<Self> {
        let (left_out, head) = (rows.len().saturating_sub(most), head.iter().map(|&it| it.into()).collect());
        (rows.len() > 0).then(|| Self { title, head, rows: rows.take(most).collect(), left_out })
    }

    pub fn json(&self) -> Value {
        json!({ "title": self.title, "head": self.head, "rows": self.rows, "left_out": self.left_out })
    }

    pub fn write(&self, out: &mut dyn Write) -> Result<()> {
        writeln!(out, "\nomnitrace: {}", self.title)?;
        for (name, cells) in [&self.head].into_iter().chain(&self.rows).filter_map(|it| it.split_last()) {
            cells.iter().try_for_each(|cell| write!(out, "{cell:>11} "))?;
            writeln!(out, " {name}")?;
        }
        if self.left_out > 0 { writeln!(out, "  and {} more", self.left_out) } else { Ok(()) }
    }
}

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
        let cell = |pair| bytes.get(&pair).map_or("-".into(), |&it| size(it));
        let row = |from| (0..=last).map(|to| cell((from, to))).chain([format!("rank {from}")]).collect();
        return Some(Table { title, head, rows: (0..=last).map(row).collect(), left_out: 0 });
    }
    let mut pairs = Vec::from_iter(pairs);
    pairs.sort_by_key(|it| Reverse((it.bytes, it.messages)));
    let rows = pairs
        .iter()
        .map(|it| vec![size(it.bytes), it.messages.to_string(), format!("rank {} to {}", it.from, it.to)]);
    Table::new(title, &["bytes", "messages", "pair"], rows, most)
}

fn size(bytes: u64) -> String {
    match [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")].into_iter().find(|it| bytes as f64 >= it.0) {
        Some((size, unit)) => format!("{:.2} {unit}", bytes as f64 / size),
        None => format!("{bytes} B"),
    }
}
