//! Tables: one metric over the call tree, or one gauge's counters. Text and JSON both show these.

use std::collections::BTreeMap;

use omnitrace_journal::format::name::{Merge, Name, Quantity};
use omnitrace_journal::replay::{Estimate, Values};
use omnitrace_settings::Settings;
use rustc_hash::FxHashMap;

use crate::Report;
use crate::profile::{Profile, Row};
use crate::units::Scale;

pub(crate) struct Table<'a> {
    pub metric: &'a str,
    pub description: &'a str,
    pub scale: Scale,
    /// Each line is followed by the lines below it.
    pub lines: Vec<Line<'a>>,
}

/// Values are in stored units. `sum` holds what the merge rule gives.
pub(crate) struct Line<'a> {
    pub merge: Merge,
    pub name: &'a str,
    pub thread: Option<u32>,
    pub depth: u32,
    pub calls: u64,
    pub incomplete: u64,
    pub inclusive: Values,
    pub exclusive: Values,
    /// Some of its calls were only counted.
    pub estimate: Option<&'a Estimate>,
}

impl<'a> Line<'a> {
    fn of(profile: &'a Profile, row: &Row) -> Self {
        let Row { thread, depth, calls, incomplete, inclusive, exclusive, .. } = *row;
        Self {
            merge: Merge::Sum,
            name: profile.name(row),
            thread,
            depth,
            calls,
            incomplete,
            inclusive,
            exclusive,
            estimate: None,
        }
    }

    /// The mean of one of this line's two sets of values, for each call where they add up.
    pub fn mean(&self, values: &Values) -> f64 {
        match self.merge {
            Merge::Sum => values.sum / self.calls.max(1) as f64,
            _ if values.weight > 0.0 => values.weighted / values.weight,
            _ => values.sum,
        }
    }

    /// Omnitrace's label without its name: the rank, the thread and the indentation.
    pub fn lead(&self, rank: Option<u32>, thread_digits: usize, most_levels: usize) -> String {
        let rank = rank.map(|rank| format!("|{rank}")).unwrap_or_default();
        let thread = self.thread.map(|thread| format!("|{thread:0thread_digits$}")).unwrap_or_default();
        let branch = match (self.depth as usize).min(most_levels) {
            0 => String::new(),
            depth => "  ".repeat(depth - 1) + "|_",
        };
        format!("{rank}{thread}>>> {branch}")
    }
}

impl Table<'_> {
    pub fn thread_digits(&self) -> usize {
        self.lines.iter().filter_map(|line| line.thread).max().unwrap_or(0).to_string().len()
    }
}

/// Every table, by the stem of the files that it goes into.
pub(crate) fn all<'a>(report: &'a Report, profile: &'a Profile) -> BTreeMap<String, Vec<Table<'a>>> {
    let Report { replay, settings, sampled: [by_wall, by_cpu], .. } = report;
    let all_samples: f64 = by_wall.rows.iter().map(|row| row.exclusive.sum).sum();
    let (time, percent) =
        (Scale::new("ns", settings), Scale { size: all_samples / 100.0, ..Scale::new("%", settings) });
    let trees = [
        ("wall_clock", "Elapsed time", &time, profile),
        ("sampling_wall_clock", "Elapsed time, from stack samples", &time, by_wall),
        ("sampling_cpu_clock", "CPU time, from stack samples", &time, by_cpu),
        ("sampling_percent", "Share of all the sampled time", &percent, by_wall),
    ];
    let mut files = BTreeMap::new();
    for (metric, description, scale, profile) in trees.into_iter().take(if all_samples > 0.0 { 4 } else { 1 })
    {
        let line = |(at, row)| Line { estimate: profile.estimates.get(&at), ..Line::of(profile, row) };
        let lines = profile.rows.iter().enumerate().map(line).collect();
        files.insert(metric.to_string(), vec![Table { metric, description, scale: scale.clone(), lines }]);
    }

    let metrics =
        [profile, by_wall].into_iter().flat_map(|of| of.metrics.iter().map(move |it| (it.0, (of, it.1))));
    for (&label, (profile, values)) in metrics.collect::<BTreeMap<_, _>>() {
        let name = replay.names.get(label);
        if let Some(quantity) = &name.quantity {
            let lines = metric_lines(profile, values, quantity);
            let table = Table { metric: &name.text, lines, ..empty(name, settings) };
            files.entry(stem(&quantity.source)).or_default().push(table);
        }
    }

    let mut counters = BTreeMap::new();
    for (&label, &values) in &replay.counters {
        let name = replay.names.get(label);
        let table = empty(name, settings);
        let merge = name.quantity.as_ref().map_or(Merge::Sum, |quantity| quantity.merge);
        let values = with_merge_rule(values, merge);
        let line = Line {
            estimate: None,
            merge,
            name: &name.text,
            thread: None,
            depth: 0,
            calls: values.count,
            incomplete: 0,
            inclusive: values,
            exclusive: values,
        };
        counters.entry(table.metric).or_insert(table).lines.push(line);
    }
    for (source, table) in counters {
        // Sources such as `a/b` and `a/c` share the files `a`.
        let (file, metric) = source.split_once('/').unwrap_or((source, source));
        files.entry(stem(file)).or_default().push(Table { metric, ..table });
    }
    files
}

/// Puts what the merge rule gives in place of the sum.
pub fn with_merge_rule(values: Values, merge: Merge) -> Values {
    let sum = match merge {
        _ if values.count == 0 && merge != Merge::Sum => 0.0,
        Merge::Sum => values.sum,
        Merge::Max => values.max,
        Merge::Mean if values.weight > 0.0 => values.weighted / values.weight,
        Merge::Mean => values.mean(),
    };
    Values { sum, ..values }
}

fn empty<'a>(name: &'a Name, settings: &Settings) -> Table<'a> {
    let (metric, description) = match &name.quantity {
        Some(quantity) => (quantity.source.as_str(), quantity.description.as_str()),
        None => ("counters", "Values of the program's counters"),
    };
    Table { metric, description, scale: Scale::of(name, settings), lines: Vec::new() }
}

/// A component's label is the user's text. It must not become a path, nor the name of another file of ours.
fn stem(source: &str) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
    let stem: String = source.chars().map(safe).take(64).collect();
    if matches!(stem.as_str(), "" | "metadata" | "journal") { stem + "_" } else { stem }
}

/// The rows that have values, and the rows above them.
fn metric_lines<'a>(
    profile: &'a Profile,
    values: &FxHashMap<usize, Values>,
    quantity: &Quantity,
) -> Vec<Line<'a>> {
    // What the measured rows below each row add up to; `None` where there are none.
    let mut below = vec![None; profile.rows.len()];
    let mut lines = Vec::new();
    for (index, row) in profile.rows.iter().enumerate().rev() {
        let own = values.get(&index);
        let Some(total) = own.map(|values| values.sum).or(below[index]) else { continue };
        if let Some(parent) = row.parent {
            *below[parent].get_or_insert(0.0) += total;
        }
        let inclusive =
            with_merge_rule(Values { sum: total, ..own.copied().unwrap_or_default() }, quantity.merge);
        let mut exclusive = inclusive;
        if let (Merge::Sum, Some(below)) = (quantity.merge, below[index]) {
            // Memory can shrink; time cannot.
            let sum = if quantity.unit == "ns" { (total - below).max(0.0) } else { total - below };
            exclusive = Values { count: inclusive.count, sum, ..Values::default() };
        }
        lines.push(Line { merge: quantity.merge, inclusive, exclusive, ..Line::of(profile, row) });
    }
    lines.reverse();
    lines
}
