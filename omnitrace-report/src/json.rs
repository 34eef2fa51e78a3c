//! Tables as timemory's JSON, which holds a flat layout (`ranks`) and a tree (`mpi`). Hatchet reads the tree.
//!
//! The brackets are written here and the leaves by serde, because the tree can be too deep to recurse over.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;
use std::io::{self, Write};

use omnitrace_journal::format::header::Header;
use omnitrace_journal::replay::Values;
use omnitrace_settings::Settings;
use rustc_hash::FxBuildHasher;
use serde::Serialize;
use serde_json::{json, to_writer};

use crate::table::{self, Line, Table};
use crate::{Profile, Report};

/// Deeper labels of the flat layout are not indented further, which keeps the file's size linear.
const INDENTED_LEVELS: usize = 256;

#[derive(Default, Serialize)]
struct Entry {
    laps: u64,
    value: f64,
    accum: f64,
    repr_data: f64,
    repr_display: f64,
}

#[derive(Default, Serialize)]
struct Stats {
    sum: f64,
    count: u64,
    min: f64,
    max: f64,
    sqr: f64,
    mean: f64,
    stddev: f64,
}

#[derive(Default, Serialize)]
struct Measurement {
    entry: Entry,
    stats: Stats,
}

#[derive(Serialize)]
struct FlatRow {
    hash: u64,
    prefix: String,
    depth: u32,
    entry: Entry,
    stats: Stats,
    rolling_hash: u64,
}

#[derive(Default, Serialize)]
struct Node<'a> {
    hash: u64,
    prefix: &'a str,
    tid: [u32; 1],
    pid: [u32; 1],
    depth: u32,
    is_dummy: bool,
    incomplete: u64,
    inclusive: Measurement,
    exclusive: Measurement,
}

fn measurement(table: &Table, line: &Line, values: &Values) -> Measurement {
    let size = table.scale.size;
    let (sum, mean) = (values.sum / size, line.mean(values) / size);
    Measurement {
        entry: Entry {
            laps: line.calls,
            value: values.sum,
            accum: values.sum,
            repr_data: sum,
            repr_display: sum,
        },
        stats: Stats {
            sum,
            count: line.calls,
            min: values.min / size,
            max: values.max / size,
            sqr: values.spread / (size * size) + mean * mean * line.calls as f64,
            mean,
            stddev: values.variance().sqrt() / size,
        },
    }
}

/// Readers take 0 for "not a region".
fn hash(name: &str) -> u64 {
    FxBuildHasher.hash_one(name).max(1)
}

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
    let threads = table.lines.iter().map(|line| line.thread).collect::<BTreeSet<_>>().len().max(1);
    let members = json!({
        "properties": { "enum": table.metric.to_uppercase(), "id": table.metric, "ids": [table.metric] },
        "type": table.metric,
        "description": table.description,
        "unit_value": table.scale.size as u64,
        "unit_repr": table.scale.unit,
        "thread_scope_only": false,
        "thread_count": threads,
        "concurrency": threads,
        "mpi_size": ranks,
        "upcxx_size": 1,
        "process_count": ranks,
        "num_ranks": ranks,
    });
    format!("{}:{}", json!(table.metric), members.to_string().strip_suffix('}').unwrap_or_default())
}

fn comma(index: usize) -> &'static str {
    if index == 0 { "" } else { "," }
}

fn flat(out: &mut dyn Write, table: &Table, header: &Header) -> io::Result<()> {
    let (rank, size) = (header.rank.unwrap_or(0), table.lines.len());
    write!(out, "{{\"rank\":{rank},\"graph_size\":{size},\"graph\":[")?;
    let digits = table.thread_digits();
    let mut path: Vec<u64> = Vec::new();
    for (index, line) in table.lines.iter().enumerate() {
        path.truncate(line.depth as usize);
        let hash = hash(line.name);
        let rolling_hash = hash.wrapping_add(path.last().copied().unwrap_or(0));
        path.push(rolling_hash);
        let prefix = line.lead(header.rank, digits, INDENTED_LEVELS) + line.name;
        let Measurement { entry, stats } = measurement(table, line, &line.inclusive);
        writeln!(out, "{}", comma(index))?;
        to_writer(&mut *out, &FlatRow { hash, prefix, depth: line.depth, entry, stats, rolling_hash })?;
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
    let pid = [header.pid];
    open(out, &Node { prefix: "unknown-hash=0", pid, is_dummy: true, ..Node::default() })?;
    let mut levels = 0;
    for line in &table.lines {
        let closed = levels - line.depth as usize;
        write!(out, "{}{}", "]}".repeat(closed), comma(closed))?;
        let node = Node {
            hash: hash(line.name),
            prefix: line.name,
            tid: [line.thread.unwrap_or(0)],
            pid,
            depth: line.depth + 1,
            is_dummy: false,
            incomplete: line.incomplete,
            inclusive: measurement(table, line, &line.inclusive),
            exclusive: measurement(table, line, &line.exclusive),
        };
        open(out, &node)?;
        levels = node.depth as usize;
    }
    write!(out, "{}]", "]}".repeat(levels + 1))
}
