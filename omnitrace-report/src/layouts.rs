//! The content of timemory's two layouts of a table, whether they are written as JSON or as XML.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use omnitrace_journal::format::header::Header;
use omnitrace_journal::replay::Values;
use rustc_hash::FxBuildHasher;
use serde::Serialize;
use serde_json::{Value, json};

use crate::table::{Line, Table};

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
    /// If the sum is an estimate, half the width of its 95% confidence interval.
    #[serde(skip_serializing_if = "Option::is_none")]
    sum_error: Option<f64>,
}

#[derive(Default, Serialize)]
struct Measurement {
    entry: Entry,
    stats: Stats,
}

#[derive(Serialize)]
pub struct FlatRow {
    hash: u64,
    prefix: String,
    depth: u32,
    entry: Entry,
    stats: Stats,
    rolling_hash: u64,
}

#[derive(Default, Serialize)]
pub struct Node<'a> {
    hash: u64,
    prefix: &'a str,
    tid: [u32; 1],
    pid: [u32; 1],
    pub depth: u32,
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
            sum_error: line.estimate.map(|it| it.error_ns() / size),
        },
    }
}

/// Readers take 0 for "not a region".
fn hash(name: &str) -> u64 {
    FxBuildHasher.hash_one(name).max(1)
}

/// What stands before the layouts.
pub fn about(table: &Table, ranks: usize) -> Value {
    let threads = table.lines.iter().map(|line| line.thread).collect::<BTreeSet<_>>().len().max(1);
    json!({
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
    })
}

pub fn flat(table: &Table, header: &Header) -> impl Iterator<Item = FlatRow> {
    let (digits, mut path) = (table.thread_digits(), Vec::<u64>::new());
    table.lines.iter().map(move |line| {
        path.truncate(line.depth as usize);
        let hash = hash(line.name);
        let rolling_hash = hash.wrapping_add(path.last().copied().unwrap_or(0));
        path.push(rolling_hash);
        let prefix = line.lead(header.rank, digits, INDENTED_LEVELS) + line.name;
        let Measurement { entry, stats } = measurement(table, line, &line.inclusive);
        FlatRow { hash, prefix, depth: line.depth, entry, stats, rolling_hash }
    })
}

/// The root at depth 0, and then each node before its children.
pub fn tree<'a>(table: &'a Table, header: &Header) -> impl Iterator<Item = Node<'a>> {
    let pid = [header.pid];
    let nodes = table.lines.iter().map(move |line| Node {
        hash: hash(line.name),
        prefix: line.name,
        tid: [line.thread.unwrap_or(0)],
        pid,
        depth: line.depth + 1,
        is_dummy: false,
        incomplete: line.incomplete,
        inclusive: measurement(table, line, &line.inclusive),
        exclusive: measurement(table, line, &line.exclusive),
    });
    [Node { prefix: "unknown-hash=0", pid, is_dummy: true, ..Node::default() }].into_iter().chain(nodes)
}
