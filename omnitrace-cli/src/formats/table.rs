//! A small table below a report's tree, for the terminal and for the page.

use std::io::{Result, Write};

use serde_json::{Value, json};

/// The last cell of each row names it.
pub struct Table {
    title: String,
    head: Vec<String>,
    rows: Vec<Vec<String>>,
    /// How many more there are.
    left_out: usize,
}

impl Table {
    pub fn new(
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
