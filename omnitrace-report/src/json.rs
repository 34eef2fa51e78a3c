//! Tables as timemory's JSON, which holds a flat layout (`ranks`) and a tree (`mpi`). Hatchet reads the tree.
//!
//! The brackets are written here and the leaves by serde, because the tree can be too deep to recurse over.

use std::collections::BTreeMap;
use std::io::{self, Write};

use omnitrace_journal::format::header::Header;
use omnitrace_settings::Settings;
use serde_json::{json, to_writer};

use crate::layouts::{self, Node};
use crate::table::{self, Table};
use crate::{Profile, Report};

pub(crate) fn write(
    out: &mut dyn Write,
    tables: &[Table],
    header: &Header,
    settings: &Settings,
) -> io::Result<()> {
    out.write_all(b"{\"timemory\":{")?;
    for (index, table) in tables.iter().enumerate() {
        write!(out, "{}{}", comma(index), opening(table, 1))?;
        if settings.json_output {
            out.write_all(b",\n\"ranks\":[")?;
            flat(out, table, header)?;
            out.write_all(b"]")?;
        }
        if settings.tree_output {
            out.write_all(b",\n\"mpi\":[")?;
            tree(out, table, header)?;
            out.write_all(b"]")?;
        }
        out.write_all(b"}")?;
    }
    out.write_all(b"}}\n")
}

/// The flat layout and the tree of one metric, by process.
type Layouts = BTreeMap<usize, [Vec<u8>; 2]>;

/// One JSON file for several processes: each metric of the call tree, with a flat layout and a tree for each.
#[derive(Debug)]
pub struct Ranks {
    count: usize,
    added: usize,
    /// Each metric's opening and layouts.
    metrics: BTreeMap<String, (String, Layouts)>,
}

impl Ranks {
    /// For this many processes.
    pub fn new(count: usize) -> Self {
        Self { count, added: 0, metrics: BTreeMap::new() }
    }

    /// Adds the next process.
    pub fn add(&mut self, report: &Report, profile: &Profile) -> io::Result<()> {
        let tables = table::all(report, profile).into_values().flatten();
        for table in
            tables.filter(|it| it.metric == "wall_clock" || it.lines.iter().any(|line| line.thread.is_some()))
        {
            let mut layouts = [Vec::new(), Vec::new()];
            flat(&mut layouts[0], &table, &report.header)?;
            tree(&mut layouts[1], &table, &report.header)?;
            let entry = self.metrics.entry(table.metric.into());
            entry
                .or_insert_with(|| (opening(&table, self.count), BTreeMap::new()))
                .1
                .insert(self.added, layouts);
        }
        self.added += 1;
        Ok(())
    }

    /// Writes the file.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(b"{\"timemory\":{")?;
        for (index, (opening, ranks)) in self.metrics.values().enumerate() {
            let flat = Vec::from_iter(ranks.values().map(|it| &it[0][..])).join(&b',');
            let trees =
                Vec::from_iter((0..self.count).map(|rank| ranks.get(&rank).map_or(&b"[]"[..], |it| &it[1])))
                    .join(&b',');
            write!(out, "{}{opening}", comma(index))?;
            [b",\n\"ranks\":[", &flat[..], b"],\n\"mpi\":[", &trees, b"]}"]
                .iter()
                .try_for_each(|part| out.write_all(part))?;
        }
        out.write_all(b"}}\n")
    }
}

/// A metric's key and its object, which is left open for the layouts.
fn opening(table: &Table, ranks: usize) -> String {
    let members = layouts::about(table, ranks);
    format!("{}:{}", json!(table.metric), members.to_string().strip_suffix('}').unwrap_or_default())
}

fn comma(index: usize) -> &'static str {
    if index == 0 { "" } else { "," }
}

fn flat(out: &mut dyn Write, table: &Table, header: &Header) -> io::Result<()> {
    let (rank, size) = (header.rank.unwrap_or(0), table.lines.len());
    write!(out, "{{\"rank\":{rank},\"graph_size\":{size},\"graph\":[")?;
    for (index, row) in layouts::flat(table, header).enumerate() {
        writeln!(out, "{}", comma(index))?;
        to_writer(&mut *out, &row)?;
    }
    out.write_all(b"]}")
}

fn tree(out: &mut dyn Write, table: &Table, header: &Header) -> io::Result<()> {
    let open = |out: &mut dyn Write, node: &Node| {
        out.write_all(b"\n{\"node\":")?;
        to_writer(&mut *out, node)?;
        out.write_all(b",\"children\":[")
    };
    out.write_all(b"[")?;
    let mut levels = 0;
    for node in layouts::tree(table, header) {
        let closed = levels - node.depth as usize;
        write!(out, "{}{}", "]}".repeat(closed), comma(closed))?;
        open(out, &node)?;
        levels = node.depth as usize + 1;
    }
    write!(out, "{}]", "]}".repeat(levels))
}
