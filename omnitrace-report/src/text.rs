//! A table as text, in Omnitrace's layout.

use std::io::{self, Write};

use crate::escaped::Escaped;
use crate::table::{Line, Table};
use crate::units::estimated;

const COLUMNS: [&str; 12] =
    ["LABEL", "COUNT", "DEPTH", "METRIC", "UNITS", "SUM", "MEAN", "MIN", "MAX", "VAR", "STDDEV", "% SELF"];

pub(crate) fn write(
    out: &mut dyn Write,
    table: &Table,
    rank: Option<u32>,
    label_width: usize,
) -> io::Result<()> {
    let digits = table.thread_digits();
    let rows = || {
        table
            .lines
            .iter()
            .map(|line| cells(table, line, line.lead(rank, digits, label_width / 4), label_width))
    };
    // The cells are made twice rather than kept: a table can have millions of lines.
    let mut widths = COLUMNS.map(str::len);
    for row in rows() {
        widths.iter_mut().zip(&row).for_each(|(width, cell)| *width = cell.chars().count().max(*width));
    }
    let inner = widths.iter().map(|width| width + 3).sum::<usize>() - 1;
    let rule = format!("|{}|", "-".repeat(inner));
    let title = Escaped(&table.description.trim_end_matches('.').to_uppercase()).cut(inner);
    writeln!(out, "{rule}\n|{title:^inner$}|\n{rule}")?;
    for (name, width) in COLUMNS.iter().zip(widths) {
        write!(out, "| {name:^width$} ")?;
    }
    writeln!(out, "|\n{rule}")?;
    for row in rows() {
        write!(out, "| {:<1$} ", row[0], widths[0])?;
        for (cell, width) in row.iter().zip(widths).skip(1) {
            write!(out, "| {cell:>width$} ")?;
        }
        writeln!(out, "|")?;
    }
    writeln!(out, "{rule}")
}

fn cells(table: &Table, line: &Line, lead: String, label_width: usize) -> [String; 12] {
    let (values, size) = (&line.inclusive, table.scale.size);
    let shown = |value: f64| format!("{:.*}", table.scale.decimals, value / size);
    let estimate = line.estimate.map(|it| estimated(it, values.sum)).unwrap_or_default();
    let own_share = if values.sum == 0.0 { 0.0 } else { 100.0 * line.exclusive.sum / values.sum };
    [
        format!("{lead}{}{estimate}", Escaped(line.name).cut(label_width.saturating_sub(lead.len()).max(8))),
        line.calls.to_string(),
        line.depth.to_string(),
        Escaped(table.metric).cut(label_width),
        Escaped(&table.scale.unit).cut(label_width),
        shown(values.sum),
        shown(line.mean(values)),
        shown(values.min),
        shown(values.max),
        shown(values.variance() / size),
        shown(values.variance().sqrt()),
        format!("{own_share:.1}"),
    ]
}
